"""Lets a stronger model label the records. Its labels are model-labelled."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np
from more_itertools import chunked

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.preparation.drafts import Draft, Reading, drafts
from qfsum_plugin.preparation.labels import Labeller, given_relevance
from qfsum_plugin.preparation.store import NumberedRows
from qfsum_plugin.text.rouge import stemmed_tokens
from qfsum_plugin.text.words import is_chinese

Question = tuple[str, Sequence[str]]  # A query, and a document's units.
Judge = Callable[[Sequence[Question]], list[np.ndarray]]

_ORACLE = Labeller("bertsum", max_sentences=3, graded=0.5)
_RECORDS_AT_ONCE = 256
# Judging every turn of a meeting that already has labels would take most of the time.
_MAX_BLENDED_UNITS = 80


class Probe(Protocol):
    def fit(self, examples: Sequence[tuple[Sequence[str], np.ndarray]]) -> None: ...
    def salience(self, documents: Sequence[Sequence[str]]) -> list[np.ndarray]: ...


def teach_relevance(read: Reading, unit: str, judge: Judge, trust: float = 0) -> NumberedRows:
    """Labels the records that have a query. `trust` is the judge's share of labels that exist."""

    def is_wanted(draft: Draft) -> bool:
        is_blended = trust > 0 and len(draft.units) <= _MAX_BLENDED_UNITS
        return bool(draft.record.query) and (draft.answers is None or is_blended)

    for chunk in chunked(drafts(read(), unit), _RECORDS_AT_ONCE):
        wanted = [draft for _, _, draft in chunk if draft and is_wanted(draft)]
        judged = judge([(draft.record.query or "", draft.units) for draft in wanted])
        for draft, labels in zip(wanted, judged, strict=True):
            if (known := given_relevance(draft.record, len(labels))) is not None:
                labels = known + trust * (labels - known)
            draft.update(relevance_labels=_as_labels(labels))
        yield from ((number, row) for number, row, _ in chunk)


def by_language(english: Judge, other: Judge) -> Judge:
    def judge(questions: Sequence[Question]) -> list[np.ndarray]:
        judges = [
            other if is_chinese(query) or is_chinese(" ".join(units)) else english
            for query, units in questions
        ]
        judged = {
            each: iter(each([q for q, own in zip(questions, judges, strict=True) if own is each]))
            for each in (english, other)
        }
        return [next(judged[each]) for each in judges]

    return judge


def teach_salience(
    read: Reading, unit: str, probe: Probe, fit_records: int, max_records: int | None, trust: float
) -> NumberedRows:
    """Fits `probe` to the oracle on the first records, and labels English ones with it."""

    def is_wanted(draft: Draft) -> bool:
        return not (draft.record.salience_labels or is_chinese(" ".join(draft.units)))

    def wanted() -> Iterator[Draft]:
        return (draft for _, _, draft in drafts(read(), unit) if draft and is_wanted(draft))

    with_summary = itertools.islice((each for each in wanted() if each.record.summary), fit_records)
    examples = [(draft.units, _oracle(draft)) for draft in with_summary]
    if not examples:
        raise QfsumError("the salience teacher learns from English summaries, and found none")
    probe.fit(examples)
    left = max_records
    for chunk in chunked(drafts(read(), unit), _RECORDS_AT_ONCE):
        taught = [draft for _, _, draft in chunk if draft and is_wanted(draft)][:left]
        left = left and left - len(taught)
        for draft, own in zip(taught, probe.salience([d.units for d in taught]), strict=True):
            labels, share = _oracle(draft), trust if draft.record.summary else 1
            labels[: len(own)] += share * (own - labels[: len(own)])
            draft.update(salience_labels=_as_labels(labels))
        yield from ((number, row) for number, row, _ in chunk)


def _oracle(draft: Draft) -> np.ndarray:
    return _ORACLE.against(list(map(stemmed_tokens, draft.units)), " ".join(draft.record.summary))


def _as_labels(values: np.ndarray) -> list[float]:
    return values.astype(float).clip(0, 1).round(4).tolist()
