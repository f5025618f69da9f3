"""What `qfsum summarize` and `Summarizer` read, and what they do to the files that they write."""

import gzip
import json
import pickle
import shutil
import subprocess
import sys
from compression import zstd
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import FIXTURES, read_jsonl, write_jsonl

from qfsum_plugin import Failure, QfsumError, Summarizer
from qfsum_plugin.extraction import pipeline

TEXT = "The ferry runs daily."
RECORDS = [{"id": 1, "document": TEXT}, {"id": 2, "document": "Rain fell."}]
SUBTITLES = "1\n00:01:05,000 --> 00:01:09,000\nA wall would stop the floods.\n"
COMMAND = [sys.executable, "-c", "from qfsum_plugin.cli.main import main; exit(main())"]


@pytest.fixture(autouse=True)
def in_a_folder_with_inputs(tmp_path, monkeypatch, bundled):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Summarizer, "load", lambda *_, **__: bundled)
    write_jsonl(tmp_path / "a.jsonl", RECORDS)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/b.txt").write_text(TEXT)
    (tmp_path / "notes/a.srt").write_text(SUBTITLES)


@pytest.mark.parametrize(
    ("inputs", "output"),
    [
        (["notes/b.txt,a.jsonl"], "a.jsonl"),
        (["notes"], "notes/b.txt"),
        (["a.jsonl"], "link.jsonl"),
        (["stories.zip!cnn"], "zip.txt"),
        (["a.jsonl", "--model", "model"], "model/qfsum.json"),
    ],
)
def test_no_file_that_is_read_is_written_over(qfsum, tmp_path, inputs, output):
    (tmp_path / "link.jsonl").hardlink_to("a.jsonl")
    (tmp_path / "zip.txt").symlink_to(shutil.make_archive("stories", "zip", "notes"))
    (tmp_path / "model").mkdir()
    (tmp_path / "model/qfsum.json").write_text("{}")
    before = (tmp_path / output).read_bytes()
    assert "would overwrite" in qfsum("summarize", *inputs, "-o", output)[2]
    assert (tmp_path / output).read_bytes() == before


def test_an_earlier_output_survives_a_failed_run_and_keeps_its_mode(qfsum, tmp_path):
    (output := tmp_path / "out.txt").write_text("earlier")
    output.chmod(0o600)
    code, _, errors = qfsum("summarize", write_jsonl(tmp_path / "b.jsonl", [{}]), "-o", output)
    assert (code, output.read_text(), "left as it was" in errors) == (1, "earlier", True)
    assert qfsum("summarize", "notes/b.txt", "-o", output)[0] == 0
    assert (output.read_text(), output.stat().st_mode & 0o777) == (TEXT + "\n", 0o600)


def test_a_log_that_the_shell_appends_to_is_kept(tmp_path):
    (log := tmp_path / "log").write_text("before\n")
    with log.open("a") as file:
        subprocess.run([*COMMAND, "summarize", "notes/b.txt", "-o", "/dev/stdout"], stdout=file)
    assert log.read_text() == f"before\n{TEXT}\n"


def test_ctrl_c_keeps_the_finished_results_and_the_earlier_output(qfsum, tmp_path, monkeypatch):
    stream = pipeline.Pipeline.stream

    def interrupted(*arguments):
        yield next(stream(*arguments))
        raise KeyboardInterrupt

    monkeypatch.setattr(pipeline.Pipeline, "stream", interrupted)
    (tmp_path / "out.json").write_text("earlier")
    for kept in ("out.partial.json", "out.partial-2.json"):
        code, _, errors = qfsum("summarize", "a.jsonl", "-o", "out.json")
        assert (code, kept in errors) == (130, True)
        assert [each["summary"] for each in json.loads((tmp_path / kept).read_text())] == [TEXT]
    assert (tmp_path / "out.json").read_text() == "earlier"


@pytest.mark.parametrize(
    ("source", "name", "read"),
    [
        ("notes/b.txt", "o.jsonl.gz", lambda data: json.loads(gzip.decompress(data))["summary"]),
        ("notes/b.txt", "o.JSONL.zst", lambda data: json.loads(zstd.decompress(data))["summary"]),
        ("a.jsonl", "o.json", lambda data: json.loads(data)[0]["summary"]),
        ("a.jsonl", "o.txt", lambda data: data.decode().splitlines()[1]),
    ],
)
def test_a_files_content_matches_its_name(qfsum, tmp_path, source, name, read):
    qfsum("summarize", source, "-o", name)
    assert read((tmp_path / name).read_bytes()) == TEXT


@pytest.mark.parametrize("options", [["o.csv"], ["o.pdf"], ["o.json", "--format", "text"]])
def test_a_name_that_cannot_match_is_refused(qfsum, tmp_path, options):
    assert qfsum("summarize", "a.jsonl", "-o", *options)[0] == 1
    assert not (tmp_path / options[0]).exists()


@pytest.mark.parametrize(
    "lines", [list(map(json.dumps, RECORDS)), [f"id,text\n1,{TEXT}", "2,Rain fell."]]
)
def test_a_pipe_is_answered_as_records_arrive(lines):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        ThreadPoolExecutor() as reader,
        subprocess.Popen([*COMMAND, "summarize"], **pipes) as child,
    ):
        for line, record in zip(lines, RECORDS, strict=True):
            print(line, file=child.stdin, flush=True)
            answer = reader.submit(child.stdout.readline).result(timeout=120)
            assert json.loads(answer)["summary"] == record["document"]
    assert child.returncode == 0


def test_a_folder_gives_its_readable_files_in_order(qfsum, tmp_path, caplog):
    for name in ("a.pdf", "photo.png", "program", ".hidden.txt", "z.txt"):
        (tmp_path / "notes" / name).write_bytes(b"\x00\x01 not text")
    code, _, errors = qfsum("summarize", "notes", "-o", "out.jsonl")
    damaged, subtitles, text, binary = read_jsonl(tmp_path / "out.jsonl")
    assert (code, errors.splitlines()[-1]) == (1, "error: 2 of 4 records failed")
    assert "Skipped 2 of the 6 files" in caplog.text
    assert (damaged["id"], text["summary"]) == ("notes/a.pdf", TEXT)
    assert "binary" in binary["error"]
    (sentence,) = subtitles["sentences"]
    assert (sentence["time"], sentence["text"]) == (65, subtitles["document"])


def test_together_cites_each_source(qfsum):
    code, output, errors = qfsum("summarize", "notes", "gone.txt", "--together")
    assert output == f"A wall would stop the floods. [notes/a.srt, 1:05]\n{TEXT} [notes/b.txt]\n"
    assert (code, "gone.txt does not exist" in errors) == (1, True)


def test_an_empty_summary_is_a_result(qfsum):
    outcome = qfsum("summarize", "notes/b.txt", "-q", "Who won the cup?", "--min-relevance", 1)
    assert outcome == (0, "", "Nothing answers the query.\n")


def test_in_python_only_a_path_is_a_file(bundled, tmp_path):
    path = tmp_path / "notes/b.txt"
    assert bundled.summarize(path).summary == TEXT
    assert bundled.summarize("notes/b.txt").summary == "notes/b.txt"
    with pytest.raises(QfsumError, match="many documents"):
        bundled.summarize(path.parent)
    results = bundled.summarize_many([tmp_path / "gone.pdf", path.parent, "Rain."])
    assert [isinstance(each, Failure) for each in results] == [True, False, False, False]
    together = bundled.summarize_together([path.with_name("a.srt"), "Rain."])
    assert [s.source for s in together.selected] == [str(path.with_name("a.srt")), 1]
    assert list(together.documents.values()) == ["A wall would stop the floods."]


def test_a_process_loads_a_pickled_model_once_until_it_changes(monkeypatch, tmp_path):
    monkeypatch.undo()
    folder = shutil.copytree(FIXTURES.parent / "tests/stored/v1/export", tmp_path / "model")
    data = pickle.dumps(Summarizer.load(folder))
    first = pickle.loads(data)
    assert pickle.loads(data) is first
    (folder / "qfsum.json").touch()
    assert pickle.loads(data) is not first
