"""The systems that need no training of ours."""

import functools
from collections.abc import Callable, Iterable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from qfsum_plugin.corpora.request import Request
from qfsum_plugin.evaluation.dataset import Item
from qfsum_plugin.evaluation.systems import Output
from qfsum_plugin.extraction.choosing import choose
from qfsum_plugin.extras import require_training
from qfsum_plugin.text.oracle import greedy_oracle
from qfsum_plugin.text.rouge import stemmed_tokens
from qfsum_plugin.text.words import STOP_WORDS, word_tokens

# Takes a record, and the number of units for one that states no length.
Baseline = Callable[[Item, int], Output]


def _best(item: Item, scores: Iterable[float], count: int, chances: Iterable[float] = ()) -> Output:
    ranking = np.argsort(np.negative(list(scores)), kind="stable").tolist()
    request = item.record.request.over(Request(num_sentences=count))
    return Output.extract(item.units, choose(item.units, ranking, request, max_overlap=1), chances)


def lead(item: Item, count: int) -> Output:
    return _best(item, [0] * len(item.units), count)


def textrank(item: Item, count: int) -> Output:
    from sumy.summarizers.text_rank import TextRankSummarizer

    return _best(item, _ratings(TextRankSummarizer, _content_words, tuple(item.units)), count)


def lexrank(item: Item, count: int) -> Output:
    from sumy.summarizers.lex_rank import LexRankSummarizer

    return _best(item, _ratings(LexRankSummarizer, word_tokens, tuple(item.units)), count)


def _content_words(text: str) -> list[str]:
    return stemmed_tokens(" ".join(w for w in word_tokens(text) if w not in STOP_WORDS), "word")


@functools.lru_cache(maxsize=64)  # It is quadratic, and a long document often has many queries.
def _ratings(
    summarizer: type, to_words: Callable[[str], list[str]], units: tuple[str, ...]
) -> np.ndarray:
    from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence

    ratings = np.zeros(len(units))

    def keep_ratings(rated: Sequence[Any]) -> list[Any]:
        for sentence in rated:
            ratings[sentence.order] = sentence.rating
        return []

    sentences = [Sentence(unit, SimpleNamespace(to_words=to_words)) for unit in units]
    with np.errstate(invalid="ignore"):  # LexRank divides 0 by 0 when no sentence has a neighbour.
        summarizer()(ObjectDocumentModel([Paragraph(sentences)]), keep_ratings)
    return np.nan_to_num(ratings)


def bm25(item: Item, count: int) -> Output:
    from rank_bm25 import BM25Plus

    # BM25+ keeps its weights positive when a short document has a term in most sentences.
    index = BM25Plus([stemmed_tokens(unit) or [""] for unit in item.units])
    return _best(item, index.get_scores(stemmed_tokens(item.query)), count)


def oracle(item: Item, count: int, objective: str = "bertsum") -> Output:
    record = item.record
    if not record.summary:
        votes = [sum(i in choice for choice in record.annotations) for i in range(len(item.units))]
        return _best(item, votes, count)
    tokens = list(map(stemmed_tokens, item.units))
    wanted = stemmed_tokens(" ".join(record.summary))
    limit = record.request.num_sentences or count
    return Output.extract(item.units, greedy_oracle(tokens, wanted, objective, limit))


def cross_encoder(name: str, precision: str = "auto") -> Baseline:
    """Ranks by a Hugging Face reranker. Like BM25, it takes the lead when there is no query."""
    require_training("torch", "transformers")
    from scipy.special import expit

    from qfsum_plugin.modules.teachers import CrossEncoder

    model = CrossEncoder(name, precision)

    def rank(item: Item, count: int) -> Output:
        if not item.query:
            return lead(item, count)
        logits = model.logits(item.query, item.units).astype(float)
        return _best(item, logits, count, expit(logits).tolist())

    return rank


BASELINES: dict[str, Baseline] = {
    each.__name__: each for each in (lead, textrank, lexrank, bm25, oracle)
}
