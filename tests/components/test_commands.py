"""`allennlp train`, `predict` and `evaluate`, as users run them."""

import gzip
import json
import os
import shutil
import subprocess
import sys

import pytest
from allennlp.commands.evaluate import evaluate_from_archive
from allennlp.predictors import Predictor
from conftest import FIXTURES, ROOT, allennlp_command, read_jsonl, write_jsonl
from rouge_score.rouge_scorer import RougeScorer

from qfsum_compat.commands import default_run_folder
from qfsum_plugin import components  # noqa: F401

STORED = ROOT / "tests/stored/v1/model.tar.gz"
TEST = read_jsonl(FIXTURES / "news.test.jsonl")


def allennlp(line, folder, **environment):
    command = [sys.executable, "-m", "allennlp", *line.split(), "--include-package", "qfsum_plugin"]
    return subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )


def test_train_then_predict_elsewhere_without_the_encoder(settings_for, encoder, tmp_path):
    for name in ("training_configs", "fixtures"):
        shutil.copytree(ROOT / name, tmp_path / name)
    own_encoder = shutil.copytree(encoder, tmp_path / "encoder")
    settings = {"QFSUM_SETTINGS": settings_for(), "QFSUM_ENCODER": str(own_encoder)}
    trained = allennlp("train training_configs/dtm_title.jsonnet", tmp_path, **settings)
    assert "Using fixtures/news.train.jsonl: 8 examples" in trained.stdout
    shutil.rmtree(own_encoder)

    chinese = {"id": 5, "document": "地铁通车。票价六元。", "num_sentences": 1}
    lines = [json.dumps(TEST[0]), "", '{"id": "a2", "document": ""}', "\udcff", json.dumps(chinese)]
    (tmp_path / "in.jsonl").write_text("\n".join(lines), errors="surrogateescape")
    line = "predict runs/dtm_title/model.tar.gz in.jsonl --output-file out.jsonl --silent"
    ascii_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    predicted = allennlp(line, tmp_path, HF_HOME=str(tmp_path / "empty"), **ascii_locale)
    assert predicted.returncode == 1
    assert predicted.stderr.endswith("error: 2 of 4 records failed\n")

    good, empty, broken, last = read_jsonl(tmp_path / "out.jsonl")
    assert empty == {"id": "a2", "error": "record 2: 'document' is empty (in.jsonl, line 3)"}
    assert "line 4" in broken["error"]
    assert last["summary"] in (tmp_path / "out.jsonl").read_text(encoding="utf-8")
    chosen = [sentence["text"] for sentence in good["sentences"] if sentence["selected"]]
    assert (len(chosen), good["summary"]) == (3, " ".join(chosen))
    for sentence in good["sentences"]:
        assert TEST[0]["document"][sentence["start"] : sentence["end"]] == sentence["text"]
        assert (sentence["relevance"], sentence["score"]) == (None, sentence["salience"])

    missing = allennlp("evaluate runs/dtm_title/model.tar.gz nowhere.jsonl", tmp_path)
    assert missing.stderr.endswith("error: nowhere.jsonl does not exist\n")
    assert "Traceback" not in missing.stderr


def test_evaluate_scores_what_predict_chooses(dtm_run, tmp_path):
    archive, output = dtm_run / "model.tar.gz", tmp_path / "predictions.jsonl"
    data = str(FIXTURES / "news.test.jsonl")
    metrics = evaluate_from_archive(archive, data, predictions_output_file=str(output))
    predictions = Predictor.from_path(archive).predict_batch_json(TEST)
    assert [p["summary"] for p in read_jsonl(output)[0]["prediction"]] == [
        p["summary"] for p in predictions
    ]
    stock = RougeScorer(["rougeLsum"], use_stemmer=True)
    for key, reference in (
        ("rougeL", lambda r: "\n".join(r["summary"])),
        ("query_rougeL", lambda r: r["title"]),
    ):
        scores = [
            stock.score(reference(r), "\n".join(s["text"] for s in p["sentences"] if s["selected"]))
            for r, p in zip(TEST, predictions, strict=True)
        ]
        assert metrics[key] == pytest.approx(100 * sum(s["rougeLsum"].fmeasure for s in scores) / 3)
    assert len(metrics) == 2 * 9 + 3 + 1


def test_untrained_heads_are_null(gtm_run):
    def first_sentence(archive):
        return Predictor.from_path(gtm_run / archive).predict_json(TEST[0])["sentences"][0]

    teacher, final = first_sentence("stage1.tar.gz"), first_sentence("model.tar.gz")
    assert (teacher["salience"], teacher["score"]) == (None, teacher["relevance"])
    assert final["score"] == final["salience"] != final["relevance"] is not None


def test_the_predictor_takes_a_default_length(dtm_run):
    predictor = Predictor.from_path(dtm_run / "model.tar.gz", ratio=0.34)
    results = predictor.predict_batch_json([TEST[0], TEST[0] | {"num_sentences": 5}])
    assert [sum(s["selected"] for s in each["sentences"]) for each in results] == [2, 5]


def predict(archive, data, output, *options):
    allennlp_command("predict", archive, data, "--output-file", output, *options)


def test_predict_writes_over_neither_its_input_nor_its_model(tmp_path):
    archive, data = shutil.copy(STORED, tmp_path), write_jsonl(tmp_path / "a.jsonl", TEST)
    for output in (data, archive):
        with pytest.raises(SystemExit, match="would overwrite"):
            predict(archive, f"{FIXTURES / 'article.txt'},{data}", output)
    assert read_jsonl(data) == TEST


@pytest.mark.parametrize("option", ["--output-file", "--predictions-output-file"])
def test_evaluate_writes_over_neither_its_input_nor_its_model(tmp_path, option):
    archive, data = shutil.copy(STORED, tmp_path), write_jsonl(tmp_path / "a.jsonl", TEST)
    other = write_jsonl(tmp_path / "b.jsonl", TEST)
    for given, output in [
        (data, data),
        (data, archive),
        (f"{other},{data}", f"{data},{tmp_path / 'new'}"),
        (json.dumps({"path": str(other), "titles": str(data)}), data),
    ]:
        with pytest.raises(SystemExit, match="would overwrite"):
            allennlp_command("evaluate", archive, given, option, output)
    assert read_jsonl(data) == TEST
    allennlp_command("evaluate", archive, data, option, other)
    assert "loss" in other.read_text()


def test_predict_takes_sources_files_and_a_least_relevance(tmp_path):
    data = write_jsonl(tmp_path / "a.jsonl", [{"documents": ["Rain fell.", "Snow came."]}])
    (tmp_path / "b.md").write_text("**Rain** fell.")
    predict(STORED, tmp_path, tmp_path / "out.gz", "--silent")
    together, markdown = map(
        json.loads, gzip.decompress((tmp_path / "out.gz").read_bytes()).splitlines()
    )
    assert [sentence["source"] for sentence in together["sentences"]] == [0, 1]
    assert markdown["document"] == "Rain fell."
    write_jsonl(data, [{"document": "Rain fell.", "query": "who pays?"}])
    predict(STORED, data, tmp_path / "out", "--predictor-args", '{"min_relevance": 1}')
    assert read_jsonl(tmp_path / "out")[0]["summary"] == ""


def test_default_folders_never_overwrite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert default_run_folder("c/basic.jsonnet", reuse_latest=False) == "runs/basic"
    for name in ("basic", "basic-2"):
        (tmp_path / "runs" / name).mkdir(parents=True)
    assert default_run_folder("c/basic.jsonnet", reuse_latest=False) == "runs/basic-3"
    assert default_run_folder("c/basic.jsonnet", reuse_latest=True) == "runs/basic-2"
    assert default_run_folder("c/paper/basic.jsonnet", reuse_latest=True) == "runs/paper_basic"
