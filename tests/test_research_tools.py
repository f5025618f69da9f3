"""`qfsum compare`, `label`, `plot positions` and `init`."""

import json
import statistics

import numpy as np
import pytest
from allennlp.commands.evaluate import evaluate_from_archive
from conftest import FIXTURES, read_jsonl, write_jsonl

from qfsum_plugin.evaluation.significance import interval, p_value
from qfsum_plugin.evaluation.tables import format_table
from qfsum_plugin.modules.pretrained import archived_weights

TRAIN, TEST = FIXTURES / "news.train.jsonl", FIXTURES / "news.test.jsonl"


def test_each_baseline_picks_its_own_sentence(qfsum, tmp_path):
    document = [
        "Cold snow fell.",
        "Farm tax bills rose.",
        "Snow hit farm roads.",
        "Roads shut early.",
    ]
    record = {"document": document, "query": "tax", "summary": "farm roads shut early"}
    data = write_jsonl(tmp_path / "a.jsonl", [record])
    report = json.loads(qfsum("compare", data, "-n", 1, "--format", "json")[1])
    assert {name: figures["rouge1"] for name, figures in report.items()} == pytest.approx(
        {"lead": 0, "textrank": 50, "bm25": 25, "oracle": 600 / 7}
    )
    assert report["bm25"]["query_rouge1_recall"] == 100
    assert "bm25" not in qfsum("compare", FIXTURES / "lcsts.val.txt")[1]


def test_a_run_scores_the_mean_of_its_best_checkpoints(qfsum, train):
    run = train("basic", validations=4, head_learning_rate=0.02, min_updates=4, num_sentences=2)
    arguments = ("compare", TRAIN, run, "bundled", "--against", run.name, "--format", "json")
    output = qfsum(*arguments)[1]
    each = [
        evaluate_from_archive(run / "model.tar.gz", str(TRAIN), weights_file=str(weights))
        for weights in (run / "best_checkpoints").iterdir()
    ]
    figures = json.loads(output)[run.name]
    assert len(each) == figures["checkpoints"] == 3
    for key in each[0].keys() - {"loss"}:
        assert figures[key] == pytest.approx(statistics.mean(metrics[key] for metrics in each))
        assert figures[f"{key}_interval"][0] <= figures[key] <= figures[f"{key}_interval"][1]
    assert 0 < json.loads(output)["bundled"]["rouge1_p"] <= 1
    assert qfsum(*arguments)[1] == output


def test_a_model_with_a_target_length_keeps_it(qfsum, train, tmp_path):
    archive = train("lcsts_small", target_words=60) / "model.tar.gz"
    data = str(FIXTURES / "lcsts.val.txt")
    qfsum("compare", data, archive, "--save", tmp_path / "scores.json")
    report = json.loads((tmp_path / "scores.json").read_text())
    expected = evaluate_from_archive(archive, data)["rouge1"]
    assert report[archive.parent.name]["rouge1"] == pytest.approx(expected)


def test_focus_reaches_the_models(qfsum, tmp_path):
    article = (FIXTURES / "article.txt").read_text(encoding="utf-8")
    answer = (
        "Conservation groups fear that the gates will block salmon on their way upstream and dry "
        "out the marsh where wading birds nest."
    )
    record = {"document": article, "query": "salmon", "summary": answer}
    arguments = ("compare", write_jsonl(tmp_path / "a.jsonl", [record]), "bundled", "-n", 1)
    ignored, followed = (
        json.loads(qfsum(*arguments, "--focus", focus, "--format", "json")[1])["bundled"]["rouge2"]
        for focus in (0, 1)
    )
    assert ignored < 20
    assert followed == 100
    assert "'focus' must be" in qfsum(*arguments, "--focus", 2)[2]


def test_statistics_against_theory():
    values = np.tile([0.0, 20.0], 200)  # The standard error is 10 / sqrt(400).
    assert interval(values, seed=0) == pytest.approx([10 - 0.98, 10 + 0.98], abs=0.1)
    assert p_value(np.arange(1.0, 6.0), seed=0) == pytest.approx(2 / 32)
    assert p_value(values - 10, seed=0) > 0.9


def test_names_stay_text_in_tables():
    table = format_table([["System", "R"], ["a|<b>\n\x1b", "1"]], markdown=True)
    assert table.splitlines()[2] == "| a\\|\\<b\\> \ufffd | 1 |"


def test_labelled_records_train_the_same_model(qfsum, train, dtm_run, tmp_path):
    code, output, _ = qfsum("label", TRAIN, tmp_path / "labelled.jsonl")
    first = read_jsonl(tmp_path / "labelled.jsonl")[0]
    assert (code, first["salience_labels"]) == (0, [1, 0, 0, 1, 0, 0])
    assert first["relevance_labels"] == [1, 0, 0, 0, 0, 0]
    assert "Sentences a document 6.00" in " ".join(output.split())
    settings = {"validation": str(FIXTURES / "news.val.jsonl"), "validations": 2}
    run = train("dtm_title", train=str(tmp_path / "labelled.jsonl"), **settings)
    ours, theirs = (archived_weights(each / "model.tar.gz") for each in (run, dtm_run))
    assert all(ours[key].equal(theirs[key]) for key in ours)


def test_a_failed_label_run_leaves_no_file(qfsum, tmp_path):
    data = write_jsonl(tmp_path / "a.jsonl", [*read_jsonl(TRAIN), {"document": "No summary."}])
    assert "line 9" in qfsum("label", data, tmp_path / "out.jsonl")[2]
    assert [path.name for path in tmp_path.iterdir()] == ["a.jsonl"]


def test_the_positions_figure_draws(qfsum, tmp_path):
    qfsum("plot", "positions", TRAIN, tmp_path / "positions.svg")
    assert "First caption" in (tmp_path / "positions.svg").read_text()


def test_init_copies_the_starter_files_once(qfsum, tmp_path):
    assert qfsum("init", tmp_path)[0] == 0
    assert (tmp_path / "training_configs" / "qfsum.libsonnet").exists()
    assert (tmp_path / "fixtures" / "article.txt").exists()
    assert "already exists" in qfsum("init", tmp_path)[2]
