"""Salience and relevance labels for a document's units."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qfsum_plugin.corpora.record import Record
from qfsum_plugin.errors import check_choice
from qfsum_plugin.extraction.documents import Document, Preparer
from qfsum_plugin.extraction.lexical import NUM_DOCUMENT_FEATURES
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.settings import Settings
from qfsum_plugin.text.oracle import OBJECTIVES, greedy_oracle, single_scores
from qfsum_plugin.text.rouge import check_script, stemmed_tokens


@dataclass(frozen=True)
class Labeller(Settings):
    """
    # Parameters

    objective : `paper` (ROUGE-2 recall + F1) or `bertsum` (ROUGE-1 F1 + ROUGE-2 F1).
    max_sentences : The most units that the oracle takes.
    graded : The share of each label that comes from the unit's own ROUGE, beside the best
        unit's. It credits near misses, which helps on small data. 0 gives the papers' labels.
    """

    objective: str = "paper"
    max_sentences: int | None = None
    graded: float = 0.0

    def __post_init__(self) -> None:
        check_choice("objective", self.objective, OBJECTIVES)
        self.check_range("graded", most=1)
        self.check_range("max_sentences")

    def against(self, units: Sequence[Sequence[str]], reference: str) -> np.ndarray:
        """One label for each tokenized unit."""
        wanted = stemmed_tokens(reference)
        labels = np.zeros(len(units), dtype=np.float32)
        labels[greedy_oracle(units, wanted, self.objective, self.max_sentences)] = 1
        if self.graded:
            scores = np.array(single_scores(units, wanted))
            labels += self.graded * ((scores / (scores.max() + 1e-9)) ** 2 - labels)
        return labels

    def label(
        self, record: Record, units: Sequence[str], query: str
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Both labels for `units`, the record's first ones. Labels in the record come first."""
        record.check_has_target()
        check_script("summary", " ".join(record.summary))
        tokens = list(map(stemmed_tokens, units))
        salience = relevance = None
        if record.salience_labels:
            salience = np.array(record.salience_labels[: len(units)], dtype=np.float32)
        elif record.summary:
            salience = self.against(tokens, " ".join(record.summary))
        if query:
            relevance = given_relevance(record, len(units))
            if relevance is None:
                relevance = self.against(tokens, query)
        elif record.annotations:  # With no query, people's choices are a summary.
            salience = _votes(record, len(units))
        return salience, relevance


def given_relevance(record: Record, count: int) -> np.ndarray | None:
    """For the first `count` units: the record's own labels, or else its annotators' votes."""
    if record.relevance_labels:
        return np.array(record.relevance_labels[:count], dtype=np.float32)
    return _votes(record, count) if record.annotations else None


def _votes(record: Record, count: int) -> np.ndarray:
    votes = [np.isin(range(count), choice) for choice in record.annotations]
    return np.array(votes, dtype=np.float32).mean(axis=0)


def unit_labels(document: Document) -> np.ndarray:
    """The columns are salience, relevance and stage 1's score, with NaN for what is not known."""
    labels = np.full((len(document.windows.spans), 3), np.nan, dtype=np.float32)
    for column, values in enumerate((document.salience, document.relevance, document.teacher)):
        if values is not None and len(values):
            labels[:, column] = values
    return labels


def token_labels(documents: Sequence[Document], subwords: Subwords) -> np.ndarray:
    """Half for a token that the summary uses, and half more if it is in a shared bigram.

    NaN for the markers and the query, and for everything when there is no summary.
    """
    summaries = subwords.encode([" ".join(each.record.summary) for each in documents])
    special = list(subwords.special.values())
    labels = []
    for document, summary in zip(documents, summaries, strict=True):
        windows = document.windows
        own = np.full(sum(windows.lengths), np.nan, dtype=np.float32)
        if summary:
            ids, wanted = windows.tokens[0].astype(np.int64), np.array(summary, dtype=np.int64)
            # A window ends in [SEP], so no bigram runs from one into the next.
            pairs, wanted_pairs = (each[:-1] * subwords.size + each[1:] for each in (ids, wanted))
            starts_bigram = np.isin(pairs, wanted_pairs)
            in_bigram = np.append(starts_bigram, False) | np.append(False, starts_bigram)
            query_end = windows.spans[0, 0]
            positions = np.concatenate([np.arange(length) for length in windows.lengths])
            is_text = ~np.isin(ids, special) & (positions >= query_end)
            own[is_text] = (0.5 * np.isin(ids, wanted) + 0.5 * in_bigram)[is_text]
        labels.append(own)
    return np.concatenate(labels)


@dataclass(frozen=True)
class ExampleMaker:
    prepare: Preparer
    labeller: Labeller
    sampled_windows: int | None = None

    def __call__(self, record: Record) -> list[tuple[int, Document]]:
        document = self.prepare(record)
        read = document.units[: len(document.windows.spans)]
        document.salience, document.relevance = self.labeller.label(record, read, document.query)
        if self.sampled_windows and document.relevance is not None:
            _sample_windows(document, document.relevance, self.sampled_windows)
        return [(sum(document.windows.lengths), document)]


def _sample_windows(document: Document, relevance: np.ndarray, count: int) -> None:
    """Keeps up to `count` windows with an answer, and as many without, or at least one.

    Of those without, the best match to the query's words is usually taken first: it teaches most.
    """
    windows, rng = list(document.windows), random.Random(document.query)
    labels = np.split(relevance, np.cumsum(document.windows.unit_counts)[:-1])
    order = rng.sample(range(len(windows)), len(windows))
    answering = [index for index in order if labels[index].max() >= 0.5]
    others = [index for index in order if index not in answering]
    if others and rng.random() < 0.6:
        hardest = max(others, key=lambda i: windows[i].features[:, NUM_DOCUMENT_FEATURES].max())
        others.sort(key=lambda index: index != hardest)
    kept = answering[:count] + others[: max(1, len(answering[:count]))]
    document.windows = document.windows.only(kept)
    document.relevance, document.salience = np.concatenate([labels[i] for i in kept]), None
