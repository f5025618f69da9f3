"""Comparing systems that need no training, and the statistics."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from conftest import FIXTURES, read_jsonl, write_jsonl
from scipy import stats

from qfsum_plugin import QfsumError
from qfsum_plugin.evaluation import Dataset, compare
from qfsum_plugin.evaluation.measures import answerability
from qfsum_plugin.evaluation.our_models import pooled_name
from qfsum_plugin.evaluation.significance import describe, holm, interval, p_value
from qfsum_plugin.evaluation.tables import format_table
from qfsum_plugin.text.rouge import Rouge

SENTENCES = ["Cold snow fell.", "Farm tax bills rose.", "Snow hit farm roads.", "Roads shut early."]
RECORD = {"document": SENTENCES, "query": "tax", "summary": "farm roads shut early"}


@pytest.fixture
def data(tmp_path):
    records = [RECORD | {"id": key, "annotations": [[3], [2, 3]]} for key in (7, "=1+1")]
    return write_jsonl(tmp_path / "data.jsonl", records)


def test_each_baseline_picks_its_own_sentence(data):
    figures = compare(data, num_sentences=1).figures
    del figures["lexrank"]
    assert {name: each["rouge1"] for name, each in figures.items()} == pytest.approx(
        {"lead": 0, "textrank": 50, "bm25": 25, "oracle": 600 / 7}
    )
    assert figures["bm25"]["query_rouge1_recall"] == 100
    assert (figures["lead"]["words"], figures["bm25"]["words"]) == (3, 4)
    assert "bm25" not in compare(FIXTURES / "lcsts.val.txt").figures


def test_lexrank_picks_the_sentence_that_the_others_resemble(tmp_path):
    hub = "Rain, wind and frost came."
    documents = [["Cats sleep.", "Rain fell.", "Wind blew.", hub, "Frost bit."], ["One.", "Two."]]
    records = [{"document": each, "summary": hub} for each in documents]
    result = compare(write_jsonl(tmp_path / "a.jsonl", records), num_sentences=1)
    (trial,) = (each for each in result.trials if each.system == "lexrank")
    assert [output.sentences for output in trial.outputs] == [[hub], ["One."]]


def test_other_systems_summaries_are_joined_by_id(qfsum, data, tmp_path):
    abstracts = [{"id": "=1+1", "summary": ""}, {"id": "7", "summary": "Farm roads froze solid"}]
    theirs = write_jsonl(tmp_path / "theirs.jsonl", [*abstracts, {"id": 9, "summary": "Extra."}])
    extracts = tmp_path / "extracts.csv"
    extracts.write_text(
        "id,summary\n7,Roads shut early. Snow hit farm roads.\n=1+1,Cold snow fell."
    )
    options = ("--outputs", theirs, "--outputs", extracts, "--against", "theirs")
    report = json.loads(qfsum("compare", data, *options, "--format", "json")[1])
    assert (report["theirs"]["rouge1"], report["theirs"]["words"]) == (25, 2)
    assert "choice_f1" not in report["theirs"]
    assert report["extracts"]["choice_f1"] == pytest.approx((200 / 3 + 100) / 4)
    assert report["extracts"]["rouge1_difference"] == pytest.approx(800 / 11 / 2 - 25)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"id": 7, "summary": "A."}], "no summary for 1 of the 2 records, such as id '=1+1'"),
        ([{"id": 7, "summary": "A."}, {"id": "7", "summary": "B."}], "id '7' repeats record 1's"),
        ([{"summary": "A."}], "'id' is missing"),
        ([{"id": 7, "summary": "A."}, {"id": "=1+1", "error": "no memory"}], "said: no memory"),
        ([{"id": 7, "summary": "A."}, {"id": "=1+1", "summary": 3}], "theirs.jsonl, line 2"),
    ],
)
def test_summaries_that_do_not_match_the_records_are_refused(qfsum, data, tmp_path, rows, message):
    theirs = write_jsonl(tmp_path / "theirs.jsonl", rows)
    assert message in qfsum("compare", data, "--outputs", theirs)[2]


def test_records_with_no_answer_count_only_towards_the_auc(tmp_path):
    cases = [([[1]], 0.9, True), ([[1], []], 0.4, False), ([[]], 0.4, True), ([[]], None, False)]
    records, predictions = [], []
    for key, (annotations, relevance, selected) in enumerate(cases):
        records.append({"id": key, "document": SENTENCES, "annotations": annotations})
        sentences = [{"text": text, "selected": False} for text in SENTENCES]
        sentences[1] |= {"relevance": relevance, "selected": selected}
        predictions.append({"id": key, "summary": "", "sentences": sentences})
    theirs = write_jsonl(tmp_path / "theirs.jsonl", predictions)
    result = compare(write_jsonl(tmp_path / "a.jsonl", records), outputs=[theirs])
    figures = result.figures["theirs"]
    assert figures["choice_f1"] == 50
    assert figures["answer_auc"] == pytest.approx(100 * 3.5 / 4)
    assert figures["answer_accuracy"] == pytest.approx(75)
    assert "answer_auc" not in result.figures["lead"]
    assert "Answer AUC" in result.format()


def test_the_aucs_standard_error_matches_its_spread_over_samples():
    rng, answered = np.random.default_rng(0), np.arange(200) < 60
    samples = np.array(
        [answerability(answered, rng.normal(answered))["answer_auc"] for _ in range(500)]
    )
    assert samples.mean() == pytest.approx(100 * stats.norm.cdf(0.5**0.5), abs=0.5)
    assert stats.sem(samples, axis=1).mean() == pytest.approx(samples.mean(axis=1).std(), rel=0.1)


def test_a_model_trained_on_plain_queries_gets_the_title_as_bm25_does(tmp_path):
    article = (FIXTURES / "article.txt").read_text(encoding="utf-8")
    record = {"document": article, "title": "salmon", "summary": "The gates may block salmon."}
    path = write_jsonl(tmp_path / "a.jsonl", [record])
    for source, has_salmon in (("title", True), ("query", False)):
        data = Dataset(path, query_source=source)
        result = compare(data, ["bundled"], baselines=[], num_sentences=1, focus=1)
        assert ("salmon" in result.trials[-1].outputs[0].sentences[0]) == has_salmon


def test_each_example_is_written_as_text(qfsum, data, tmp_path):
    summaries = [{"id": 7, "summary": '@farm, "roads"'}, {"id": "=1+1", "summary": "农场"}]
    theirs, each = write_jsonl(tmp_path / "-a.jsonl", summaries), tmp_path / "each.csv"
    output = qfsum("compare", data, "--outputs", theirs, "--per-example", each, "--baselines")[1]
    with each.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["system"], row["id"], row["summary"]) for row in rows[2:]] == [
        ("'-a", "7", '\'@farm, "roads"'),
        ("'-a", "'=1+1", "农场"),
    ]
    assert float(rows[2]["rouge1"]) == pytest.approx(200 / 3)
    assert "Chinese by character" in output
    assert "rouge-score 0." in output


@pytest.mark.parametrize("option", ["--save", "--per-example"])
def test_no_input_is_overwritten(qfsum, data, tmp_path, option):
    theirs = write_jsonl(tmp_path / "theirs.jsonl", read_jsonl(data))
    for path in (data, theirs):
        assert "overwrite" in qfsum("compare", data, "--outputs", theirs, option, path)[2]
        assert len(read_jsonl(path)) == 2


@pytest.mark.parametrize("field", ["document", "summary", "query"])
def test_other_scripts_are_refused_by_name(tmp_path, field):
    data = write_jsonl(tmp_path / "a.jsonl", [RECORD | {field: "Мост закрыт до осени."}])
    with pytest.raises(QfsumError, match=f"the {field} is in Cyrillic script.*line 1"):
        compare(data)


def test_rouge_refuses_a_reference_that_it_would_score_0_against_itself():
    with pytest.raises(QfsumError, match="Korean"):
        Rouge().score(["비가 옵니다"], ["비가 옵니다"])


def test_names_stay_text_in_tables():
    table = format_table([["System", "R"], ["a|<b>\n\x1b", "1"]], "markdown")
    assert table.splitlines()[2] == "| a\\|\\<b\\> \ufffd | 1 |"
    table = format_table([["System", "R"], [r"[a]_b--\input{x}&5%", "-1.00 ±0.50"]], "latex")
    assert table.splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"System & R \\",
        r"\midrule",
        r"{[}a{]}\_b-{}-\textbackslash{}input\{x\}\&5\% & $-$1.00 $\pm$0.50 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_statistics_against_theory():
    values = np.tile([0.0, 20.0], 200)  # The standard error is 10 / sqrt(400).
    assert interval(values, seed=0) == pytest.approx([10 - 0.98, 10 + 0.98], abs=0.1)
    assert p_value(np.arange(1.0, 6.0), seed=0) == pytest.approx(2 / 32)
    assert p_value(values - 10, seed=0) > 0.9
    assert holm([0.04, 0.01, 0.9, 0.03]) == pytest.approx([0.09, 0.04, 0.9, 0.09])


def test_with_only_seeds_varying_the_test_is_welchs():
    ours, theirs = [31.0, 33.0, 32.5], [30.0, 30.2]
    system, baseline = ({"f": np.repeat(np.array(x)[:, None], 9, axis=1)} for x in (ours, theirs))
    figures = describe(system, baseline, seed=0)
    expected = stats.ttest_ind(ours, theirs, equal_var=False)
    assert figures["f_p"] == pytest.approx(expected.pvalue)
    assert figures["f_difference_interval"] == pytest.approx(list(expected.confidence_interval()))


@pytest.mark.parametrize(("between_seeds", "between_documents"), [(2, 1), (0.05, 10)])
def test_equal_systems_are_seldom_found_to_differ(between_seeds, between_documents):
    rng = np.random.default_rng(0)

    def system():
        by_seed = rng.normal(0, between_seeds, (3, 1))
        return {"f": by_seed + rng.normal(0, between_documents, 50) + rng.normal(0, 1, (3, 50))}

    found = [describe(system(), system(), seed=0)["f_p"] < 0.05 for _ in range(300)]
    assert 0.01 < np.mean(found) < 0.08


@pytest.mark.parametrize(
    ("runs", "name"),
    [
        (["basic_s1", "basic_s2"], "basic"),
        (["lambda_0.3", "lambda_0.3_seed_2"], "lambda_0.3"),
        (["dtm-seed-1/model.tar.gz", "dtm-seed-2/model.tar.gz"], "dtm"),
        (["1/basic", "2/basic"], "basic"),
        (["first", "second"], "first+second"),
    ],
)
def test_a_pooled_row_takes_the_name_that_its_runs_share(tmp_path, runs, name):
    assert pooled_name([tmp_path / run for run in runs]) == name


def test_importing_the_library_loads_nothing_heavy():
    heavy = {"allennlp", "matplotlib", "nltk", "scipy", "sumy", "torch"}
    code = f"import sys, qfsum_plugin.evaluation; print(*{heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
