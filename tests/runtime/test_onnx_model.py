import os
import shutil
import subprocess
import sys

import pytest
from conftest import FIXTURES

from qfsum_plugin import QfsumError, Summarizer
from qfsum_plugin.extraction.manifest import BUNDLED
from qfsum_plugin.runtime import onnx_model
from qfsum_plugin.runtime.cores import usable_cores


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "9000000 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_threads_follow_a_containers_quota(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert usable_cores(tmp_path) == expected


def test_summarizing_writes_nothing_under_the_home_folder(tmp_path):
    # ONNX Runtime also turns its telemetry off when it finds a variable such as CI.
    environment = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PATH": os.environ["PATH"]}
    code = "import sys; from qfsum_plugin.cli.main import main; sys.exit(main(sys.argv[1:]))"
    inputs = [FIXTURES / "article.txt", FIXTURES / "lcsts.val.txt"]
    command = [sys.executable, "-c", code, "summarize", *inputs, "--query", "who pays?"]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    assert list(tmp_path.iterdir()) == []


def test_a_changed_setting_in_an_export_is_noticed(tmp_path):
    manifest = shutil.copytree(BUNDLED, tmp_path / "copy") / "qfsum.json"
    text = manifest.read_text(encoding="utf-8")
    manifest.write_text(text.replace('"num_sentences": 3', '"num_sentences": 4'), "utf-8")
    with pytest.raises(QfsumError, match=r"qfsum\.json does not match its checksum"):
        Summarizer.load(manifest.parent)


@pytest.mark.parametrize("error", [MemoryError, AttributeError])
@pytest.mark.parametrize(
    "place", ["runtime.onnx_model.import_onnxruntime", "extraction.subwords.Tokenizer"]
)
def test_a_librarys_failure_is_not_called_damage(monkeypatch, place, error):
    def fail(*_):
        raise error

    fail.from_str = fail
    monkeypatch.setattr(f"qfsum_plugin.{place}", fail)
    with pytest.raises(error):
        Summarizer.load()


def test_windows_that_are_off_the_query_skip_the_last_layers(bundled, monkeypatch):
    finished = []
    screen, finish = bundled.pipeline.score._relevance_branch
    branch = screen, lambda inputs: finished.append(1) or finish(inputs)
    monkeypatch.setitem(vars(bundled.pipeline.score), "_relevance_branch", branch)
    assert isinstance(finish, onnx_model.Graph)
    filler = [f"The bakery sold {number} loaves of rye bread that day." for number in range(200)]
    answer = "The harbour master keeps the lighthouse key."
    result = bundled.summarize([*filler, answer], "Who has the lighthouse key?", num_sentences=1)
    assert result.summary == answer
    assert len(finished) == 1
