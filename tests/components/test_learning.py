"""Each strategy learns a planted task, up to the scores at which its loss is least.

Of a document's six sentences, the one with "storm" is the summary, and the one with "ferry"
answers the query. They stand anywhere, so an untrained model finds either one time in six.
"""

import json
import random

import numpy as np
import pytest
from conftest import write_jsonl

from qfsum_plugin import Summarizer

FILLER = ["school", "bakery", "train", "water", "night", "hotels", "staff", "spring", "month"]
QUICK = {
    "pool_tokens": True,
    "encoder_dropout": 0,
    "sentence_layers": 0,
    "passes": 8,
    "accumulation": 1,
    "batch_tokens": 300,
    "validations": 1,
    "decay": "linear",
    "warmup": 0.1,
    "learning_rate": 0.01,
    "head_learning_rate": 0.03,
}


def planted(count, seed):
    rng = random.Random(seed)
    for _ in range(count):
        keys = rng.sample(["storm", "ferry", *rng.sample(FILLER, 4)], 6)
        document = [f"{key} {rng.choice(FILLER)}" for key in keys]
        yield {"document": document, "summary": "storm", "query": "ferry"}


@pytest.fixture(scope="module")
def learn(train, tmp_path_factory):
    data = write_jsonl(tmp_path_factory.mktemp("planted") / "train.jsonl", planted(80, seed=0))
    return lambda config, **settings: train(config, train=str(data), **QUICK | settings)


@pytest.fixture(scope="module")
def guided(learn):
    return learn("gtm_title", teacher_weight=0.3)


def mean_scores(archive, head):
    """On new documents: for the salient sentence, the relevant one and the rest."""
    found = {"storm": [], "ferry": [], "": []}
    for summary in Summarizer.load(archive).summarize_many(planted(20, seed=1)):
        for sentence in summary.sentences:
            found.get(sentence.text[:5], found[""]).append(getattr(sentence, head))
    return pytest.approx(list(map(np.mean, found.values())), abs=0.07)


def test_basic_learns_salience_alone(learn):
    assert mean_scores(learn("basic"), "salience") == [1, 0, 0]


def test_stage_1_learns_relevance_alone(guided):
    assert mean_scores(guided / "stage1.tar.gz", "relevance") == [0, 1, 0]


def test_gtm_blends_the_label_and_the_teacher(guided):
    # 0.7 CE(Y, P) + 0.3 CE(l, P) is least at P = 0.7 Y + 0.3 l.
    assert mean_scores(guided, "salience") == [0.7, 0.3, 0]


def test_dtm_pulls_salience_towards_the_teacher(learn, guided):
    # -0.4 ln P + 0.6 P² is least at P = √(1/3), and the relevant sentence mirrors that.
    run = learn("dtm_title", teacher_weight=0.6, teacher=str(guided / "stage1.tar.gz"))
    assert mean_scores(run, "salience") == [0.577, 0.423, 0]


def test_span_masking_learns_to_fill_a_gap_from_its_context(train, tmp_path):
    # No position gives a word away: each sentence is one of nine words, four times over.
    records = [{"document": " ".join([word] * 4)} for word in FILLER]
    data = str(write_jsonl(tmp_path / "a.jsonl", records * 10))
    settings = {k: v for k, v in QUICK.items() if k not in ("pool_tokens", "sentence_layers")}
    settings |= {"passes": 25, "batch_tokens": 120, "validations": 5, "head_learning_rate": 0.01}
    run = train("lcsts_pretrain", train=data, word_tokens=0, **settings)
    assert json.loads((run / "metrics.json").read_text())["training_accuracy"] > 0.8
