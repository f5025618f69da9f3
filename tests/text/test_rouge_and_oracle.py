import random
from collections import Counter
from fractions import Fraction
from itertools import pairwise

import pytest
from rouge_score.rouge_scorer import RougeScorer

from qfsum_plugin.text.oracle import greedy_oracle
from qfsum_plugin.text.rouge import Rouge

WORDS = ["cats", "cat", "running", "runs", "the", "a", "dog", "Dog,", "12", "sat", "ponies", "on"]


def test_english_equals_stock_rouge_score():
    rng = random.Random(0)
    stock, ours = RougeScorer(["rouge1", "rouge2", "rougeLsum"], use_stemmer=True), Rouge()
    for _ in range(1500):
        candidate, reference = (
            [" ".join(rng.choices(pool, k=rng.randint(0, 12))) for _ in range(rng.randint(1, 4))]
            for pool in (rng.sample(WORDS, 7), rng.sample(WORDS, 7))
        )
        scores = stock.score("\n".join(reference), "\n".join(candidate)).values()
        expected = [100 * value for s in scores for value in (s.fmeasure, s.recall, s.precision)]
        assert list(ours.score(candidate, reference).values()) == expected


def test_chinese_by_character_and_by_word():
    by_character = Rouge().score(["我们喜欢，", "北京。"], ["我们热爱北京"])
    assert by_character["rouge1"] == pytest.approx(100 * 4 / 6)
    assert by_character["rouge2"] == pytest.approx(100 * 2 / 5)
    by_word = Rouge("word").score(["我们去北京"], ["我们热爱美丽北京"])
    assert by_word["rouge1_precision"] == pytest.approx(100 * 2 / 3)
    assert by_word["rouge1_recall"] == pytest.approx(100 * 2 / 4)


def plain_search(sentences, reference, objective, limit):
    def measure(choice, ngrams):
        found = Counter(gram for index in choice for gram in ngrams(sentences[index]))
        wanted = Counter(ngrams(reference))
        hits = (found & wanted).total()
        if not hits:
            return 0, 0
        return Fraction(2 * hits, found.total() + wanted.total()), Fraction(hits, wanted.total())

    def score(choice):
        (f1, _), (f2, recall2) = measure(choice, list), measure(choice, pairwise)
        return (recall2 + f2 if objective == "paper" else f1 + f2), f1

    chosen = []
    while len(chosen) != limit and (rest := [i for i in range(len(sentences)) if i not in chosen]):
        best = max(rest, key=lambda index: score([*chosen, index]))
        if score([*chosen, best]) <= score(chosen):
            break
        chosen.append(best)
    return sorted(chosen)


@pytest.mark.parametrize(("objective", "limit"), [("paper", None), ("bertsum", 3)])
def test_oracle_equals_a_plain_search(objective, limit):
    rng = random.Random(1)
    for _ in range(400):
        reference, *sentences = (
            rng.choices("abcdefg", k=rng.randint(0, 9)) for _ in range(rng.randint(2, 9))
        )
        expected = plain_search(sentences, reference, objective, limit)
        assert greedy_oracle(sentences, reference, objective, limit) == expected


def test_unigrams_decide_when_no_bigram_matches():
    sentences = [["rain", "fell"], ["the", "state", "pays"], ["end"]]
    assert greedy_oracle(sentences, ["who", "pays"]) == [1]
    assert greedy_oracle(sentences, ["nothing"]) == []
