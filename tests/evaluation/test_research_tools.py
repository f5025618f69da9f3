"""`qfsum compare`, `label`, `plot positions` and `init`."""

import json
import shutil
import statistics

import pytest
import transformers
from allennlp.commands.evaluate import evaluate_from_archive
from conftest import FIXTURES, read_jsonl, write_jsonl

from qfsum_plugin.evaluation import compare
from qfsum_plugin.evaluation.our_models import group_seeds
from qfsum_plugin.modules.stored import archived_weights

TRAIN, TEST = FIXTURES / "news.train.jsonl", FIXTURES / "news.test.jsonl"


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
    for key in each[0].keys() - {"loss", "lead_rouge1", "lead_rouge2", "lead_rougeL"}:
        assert figures[key] == pytest.approx(statistics.mean(metrics[key] for metrics in each))
        assert figures[f"{key}_interval"][0] <= figures[key] <= figures[f"{key}_interval"][1]
    assert 0 < json.loads(output)["bundled"]["rouge1_p"] <= 1
    assert qfsum(*arguments)[1] == output


def test_runs_that_differ_only_in_their_seed_make_one_row(train, gtm_run, tmp_path):
    dtm_run = train("dtm_title", teacher_weight=None)
    runs = [
        shutil.copytree(dtm_run, tmp_path / "dtm_s13"),
        train("dtm_title", tmp_path / "dtm_s1", seed=1, teacher_weight=None),
    ]
    options = {"baselines": [], "num_sentences": 1}
    pooled = compare(TRAIN, [*runs, gtm_run], against="dtm_s1", **options)
    apart = compare(TRAIN, runs, pool_seeds=False, **options).figures
    figures = pooled.figures
    assert list(figures) == ["dtm", gtm_run.name]
    assert figures["dtm"]["rouge1"] == pytest.approx(
        statistics.mean(apart[run.name]["rouge1"] for run in runs)
    )
    assert "dtm (2 seeds)" in pooled.format()
    # Neither run states its λ.
    assert [each["teacher_weight"] for each in figures.values()] == [0.3, 0.1]
    assert apart["dtm_s1"]["rouge1_p_holm"] >= apart["dtm_s1"]["rouge1_p"]
    archives = [run / name for name in ("model.tar.gz", "stage1.tar.gz") for run in runs]
    assert group_seeds(archives) == [archives[:2], archives[2:]]
    assert group_seeds([dtm_run, runs[0]]) == [[dtm_run], [runs[0]]]


def test_a_cross_encoder_ranks_by_its_own_scores(qfsum, encoder, tmp_path):
    kind, folder = transformers.AutoModelForSequenceClassification, tmp_path / "reranker"
    model = kind.from_pretrained(encoder, num_labels=1).eval()
    model.classifier.weight.data *= 1000  # An untrained model's scores nearly tie.
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    document = ["The bridge is shut.", "It will open in May.", "The council pays.", "Work starts."]
    scores = [
        model(**tokenizer("who pays", s, return_tensors="pt")).logits.item() for s in document
    ]
    record = {
        "document": document,
        "query": "who pays",
        "annotations": [[scores.index(max(scores))]],
    }
    data = write_jsonl(tmp_path / "a.jsonl", [record, record | {"annotations": [[]]}])
    options = ("--cross-encoder", folder, "-n", 1, "--precision", "fp32", "--format", "json")
    figures = json.loads(qfsum("compare", data, *options)[1])["reranker"]
    assert (figures["choice_f1"], figures["answer_auc"]) == (100, 50)
    assert "needs queries" in qfsum("compare", FIXTURES / "lcsts.val.txt", *options)[2]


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


def test_labelled_records_train_the_same_model(qfsum, train, tmp_path):
    code, output, _ = qfsum("label", TRAIN, tmp_path / "labelled.jsonl")
    first = read_jsonl(tmp_path / "labelled.jsonl")[0]
    assert (code, first["salience_labels"]) == (0, [1, 0, 0, 1, 0, 0])
    assert first["relevance_labels"] == [1, 0, 0, 0, 0, 0]
    assert "Sentences a document 6.00" in " ".join(output.split())
    settings = {"validation": str(FIXTURES / "news.val.jsonl"), "validations": 2}
    settings["stage_1_share"] = None  # As on the sample data.
    run = train("dtm_title", train=str(tmp_path / "labelled.jsonl"), **settings)
    unlabelled = train("dtm_title", oracle="paper", oracle_sentences=None, graded_labels=0)
    ours, theirs = (archived_weights(each / "model.tar.gz") for each in (run, unlabelled))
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
