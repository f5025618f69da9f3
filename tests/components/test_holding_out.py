"""A run with no validation data validates on some of its own, and says how it went."""

import json
import random
from collections import Counter

import pytest
from conftest import FIXTURES, ROOT, allennlp_command, read_jsonl, write_jsonl

from qfsum_plugin import QfsumError
from qfsum_plugin.corpora.corpus import Corpus

NEWS = read_jsonl(FIXTURES / "news.train.jsonl")


def parts(path, records):
    write_jsonl(path, records)
    return [
        [row["id"] for _, row in Corpus(str(path), part=part).rows()]
        for part in ("kept", "held_out")
    ]


@pytest.mark.parametrize(("count", "held"), [(2, 1), (20, 1), (60, 3), (1000, 50), (7000, 300)])
def test_a_twentieth_is_held_out_in_any_order(tmp_path, count, held):
    records = [{"id": n, "document": f"Story {n}."} for n in range(count)]
    kept, held_out = parts(tmp_path / "a.jsonl", records)
    assert len(held_out) == held
    assert sorted(kept + held_out) == list(range(count))
    random.Random(0).shuffle(records)
    assert sorted(parts(tmp_path / "a.jsonl", records)[1]) == held_out


@pytest.mark.parametrize(("count", "held"), [(3, 1), (100, 5)])
def test_copies_and_other_questions_go_with_their_document(tmp_path, count, held):
    forms = ("Story {}. It ends.", "Story  {}.\nIt ends.")
    records = [{"id": n, "document": f.format(n), "query": f} for n in range(count) for f in forms]
    records += [{"id": n, "document": [f"Story {n}.", "It ends."]} for n in range(count)]
    assert list(Counter(parts(tmp_path / "a.jsonl", records)[1]).values()) == [3] * held


def test_one_document_cannot_be_split(tmp_path):
    with pytest.raises(QfsumError, match=r"too few documents.*'hold_out' to false"):
        parts(tmp_path / "a.jsonl", NEWS[:1] * 5)


def test_the_command_ends_with_the_model_beside_lead(settings_for, tmp_path, monkeypatch, capsys):
    # The first sentence has 2 of the summary's 4 words and 1 of its 3 bigrams, among its own 4.
    record = {"summary": "rain fell on boats", "title": "rain"}
    records = [record | {"document": ["rain fell all day", f"story {n}"]} for n in range(40)]
    monkeypatch.setenv("QFSUM_TRAIN", str(write_jsonl(tmp_path / "a.jsonl", records)))
    settings = settings_for(num_sentences=1, batch_tokens=1, passes=1, validations=2)
    monkeypatch.setenv("QFSUM_SETTINGS", settings)
    allennlp_command("train", ROOT / "training_configs/dtm_title.jsonnet", "-s", tmp_path / "run")
    output = capsys.readouterr().out
    assert "Training takes 57 updates (19 of them in stage 1), on 38 examples" in output
    assert output.count("Training will end in ") == 1
    last = output.splitlines()[-1]
    assert last.startswith("ROUGE-1/2/L on 2 held-out records, at 1 sentence: the model ")
    assert "lead 50.00 / 33.33 / 50.00." in last


def test_held_out_records_get_the_queries_and_labels_that_training_makes(train, tmp_path):
    data = write_jsonl(tmp_path / "a.jsonl", [{"document": each["document"]} for each in NEWS])
    made = {"generated_queries": {"topic": 0}, "teachers": ["similar_passage"]}
    weights = {"salience_weight": 0, "relevance_weight": 1, "sampled_windows": 1}
    run = train("basic", train=str(data), validations=1, **made, **weights)
    assert json.loads((run / "metrics.json").read_text())["best_validation_loss"] > 0
