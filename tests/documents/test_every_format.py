import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from reading_files import convert

from qfsum_plugin import QfsumError
from qfsum_plugin.corpora.record import MAX_DOCUMENT_LENGTH
from qfsum_plugin.documents import is_document, limits, refuse_unread_format

SUFFIXES = [".html", ".pdf", ".docx", ".rtf", ".md", ".srt", ".vtt", ".eml", ".mbox"]


def test_formats_go_by_suffix_in_any_case():
    assert is_document(Path("a.b.DocX")) and not is_document(Path("a.pdf.txt"))
    refuse_unread_format(Path("a.txt"))
    with pytest.raises(QfsumError, match=r"a\.DOC: qfsum does not read \.doc files; save it as"):
        refuse_unread_format(Path("a.DOC"))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "content", [None, b"", random.Random(0).randbytes(3000)], ids=["missing", "empty", "noise"]
)
def test_a_bad_file_is_refused_by_name(tmp_path, suffix, content):
    path = tmp_path / f"bad{suffix}"
    with pytest.raises(QfsumError, match=f"^{re.escape(str(path))}: "):
        convert(path, content)


@pytest.mark.parametrize("suffix", SUFFIXES[:-1])
def test_a_huge_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"huge{suffix}"
    with path.open("wb") as file:
        file.truncate(501 * limits.MB)
    with pytest.raises(QfsumError, match=r"file is over the limit of \d+ MB"):
        convert(path)


def test_text_too_long_to_summarize_is_refused(tmp_path):
    assert limits.MAX_TEXT_LENGTH == MAX_DOCUMENT_LENGTH
    with pytest.raises(QfsumError, match="limit of 2,000,000 characters"):
        convert(tmp_path / "a.md", "word " * 1_000_000)


def test_libraries_load_on_demand_and_reading_touches_nothing_else(tmp_path):
    other, home = tmp_path / "other.txt", tmp_path / "home"
    other.write_text("private")
    home.mkdir()
    (tmp_path / "a.html").write_text(
        f'<!DOCTYPE html [<!ENTITY e SYSTEM "{other.as_uri()}">]><html><body><p>It rained. &e;</p>'
        f'<iframe src="{other.as_uri()}"></iframe><img src="{other.as_uri()}"></body></html>'
    )
    program = """
import json, pathlib, sys
from qfsum_plugin.documents import read_documents
early = sorted({"lxml", "trafilatura", "pypdfium2", "docx", "chardet"} & set(sys.modules))
import qfsum_plugin.documents.webpage
sockets = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and sockets.append(event))
print(json.dumps([early, next(read_documents(pathlib.Path("a.html"))).text, sockets]))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env={"HOME": home}, capture_output=True
    )
    assert done.stderr == b""
    early, text, sockets = json.loads(done.stdout)
    assert "It rained." in text and "private" not in text
    assert early == sockets == list(home.iterdir()) == []
