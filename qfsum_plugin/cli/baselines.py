"""The systems that need no training. Each gives the indexes of its chosen units."""

from collections.abc import Collection, Sequence
from types import SimpleNamespace

import numpy as np
from rank_bm25 import BM25Plus
from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
from sumy.summarizers.text_rank import TextRankSummarizer

from qfsum_plugin.cli.dataset import Item
from qfsum_plugin.corpora.record import Request
from qfsum_plugin.extraction.selection import choose
from qfsum_plugin.text.oracle import greedy_oracle
from qfsum_plugin.text.rouge import stemmed_tokens
from qfsum_plugin.text.words import STOP_WORDS, word_tokens


def _best(item: Item, scores: Sequence[float], count: int) -> Collection[int]:
    ranking = np.argsort(np.negative(scores), kind="stable").tolist()
    request = item.record.request.over(Request(num_sentences=count))
    return choose(item.units, ranking, request, max_overlap=1)


def lead(item: Item, count: int) -> Collection[int]:
    return _best(item, [0] * len(item.units), count)


def textrank(item: Item, count: int) -> Collection[int]:
    def content_words(text: str) -> list[str]:
        return stemmed_tokens(" ".join(w for w in word_tokens(text) if w not in STOP_WORDS), "word")

    tokenizer = SimpleNamespace(to_words=content_words)
    sentences = [Sentence(unit, tokenizer) for unit in item.units]
    ratings = TextRankSummarizer().rate_sentences(ObjectDocumentModel([Paragraph(sentences)]))
    return _best(item, [ratings[sentence] for sentence in sentences], count)


def bm25(item: Item, count: int) -> Collection[int]:
    # BM25+ keeps its weights positive when a short document has a term in most sentences.
    index = BM25Plus([stemmed_tokens(unit) or [""] for unit in item.units])
    return _best(item, index.get_scores(stemmed_tokens(item.query)), count)


def oracle(item: Item, count: int, objective: str) -> Collection[int]:
    record = item.record
    if not record.summary:
        votes = [sum(i in choice for choice in record.annotations) for i in range(len(item.units))]
        return _best(item, votes, count)
    tokens = list(map(stemmed_tokens, item.units))
    limit = record.request.num_sentences or count
    return greedy_oracle(tokens, stemmed_tokens(" ".join(record.summary)), objective, limit)
