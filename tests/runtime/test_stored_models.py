"""Exports, stored formats, and models from strangers."""

import importlib.util
import io
import json
import os
import pickle
import shutil
from pathlib import Path

import pytest
import torch
from conftest import FIXTURES, read_jsonl, repacked

from qfsum_plugin import QfsumError, Summarizer
from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.corpora.record import Record, Row
from qfsum_plugin.extraction.manifest import FORMAT_VERSION
from qfsum_plugin.runtime import export

STORED = Path(__file__).parent.with_name("stored")
VERSIONS = [STORED / f"v{version}" for version in range(1, FORMAT_VERSION + 1)]
ARTICLE = (FIXTURES / "article.txt").read_text(encoding="utf-8")


def scores(model, document=ARTICLE):
    summary = Summarizer.load(model).summarize(document, "who pays?")
    return [score for s in summary.sentences for score in (s.salience, s.relevance)]


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda path: path.name)
def test_every_released_format_still_gives_its_scores(folder):
    expected = json.loads((folder / "scores.json").read_text())
    assert scores(folder / "model.tar.gz") == pytest.approx(expected, abs=1e-4)
    assert scores(folder / "export") == pytest.approx(expected, abs=0.02)
    record = Record.parse(next(read_rows(str(folder / "labelled.jsonl"))))
    assert record.salience_labels == read_jsonl(folder / "labelled.jsonl")[0]["salience_labels"]


def test_an_export_keeps_the_token_head(train, qfsum, tmp_path):
    run = train("lcsts_small", target_words=60)
    assert qfsum("export", run, tmp_path / "export")[0] == 0
    pipelines = [Summarizer.load(path).pipeline for path in (run, tmp_path / "export")]
    windows = pipelines[0].prepare(Record.parse(Row({"document": ARTICLE * 5}))).windows
    original, exported = (pipeline.score([windows])[0].tokens for pipeline in pipelines)
    assert len(windows.lengths) > 1
    assert original.shape == (sum(windows.lengths),)
    assert exported == pytest.approx(original, abs=0.1)


def test_a_failed_export_leaves_nothing(dtm_run, qfsum, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "MAX_MEAN_DIFFERENCE", 0)
    code, _, errors = qfsum("export", dtm_run, tmp_path / "export")
    assert (code, os.listdir(tmp_path)) == (1, [])
    assert "int8 changes" in errors


def test_missing_allennlp_prints_the_pip_line(qfsum, dtm_run, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    errors = qfsum("summarize", FIXTURES / "article.txt", "--model", dtm_run)[2]
    assert "pip install --no-deps allennlp==2.10.1 allennlp-models==2.10.1" in errors


def flip_a_byte(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def newer(data):
    return json.dumps(json.loads(data) | {"format_version": FORMAT_VERSION + 1}).encode()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("export/windows.onnx", flip_a_byte, "damaged"),
        ("export/qfsum.json", lambda data: data[:50], "damaged"),
        ("export/qfsum.json", newer, "upgrade qfsum"),
        ("model.tar.gz", flip_a_byte, "damaged"),
        ("model.tar.gz", lambda data: data[:9000], "damaged"),
        ("model.tar.gz", lambda data: b"hello", "not a model archive"),
    ],
)
def test_damage_is_named(tmp_path, name, change, message):
    path = shutil.copytree(VERSIONS[-1], tmp_path / "copy") / name
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(QfsumError, match=message):
        Summarizer.load(tmp_path / "copy" / name.partition("/")[0])


def test_a_strangers_archive_runs_nothing_and_writes_nowhere(tmp_path):
    marker = tmp_path / "marker"

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(marker),)

    def weights(_):
        torch.save(Payload(), buffer := io.BytesIO(), pickle_protocol=pickle.DEFAULT_PROTOCOL)
        return buffer.getvalue()

    def config(data):
        reader = {"type": "logging.FileHandler", "filename": str(marker)}
        return json.dumps(json.loads(data) | {"dataset_reader": reader}).encode()

    for name, change, message in [
        (f"../../../..{marker}", lambda _: b"x", "damaged"),
        ("weights.th", weights, "damaged"),
        ("config.json", config, "is not a DatasetReader"),
        ("encoder/qfsum.json", newer, "upgrade qfsum"),
    ]:
        with pytest.raises(QfsumError, match=message):
            Summarizer.load(repacked(VERSIONS[-1] / "model.tar.gz", tmp_path, name, change))
        assert not marker.exists()
