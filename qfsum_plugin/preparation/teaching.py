"""Lets a stronger model label the records that lack labels. Its labels are model-labelled."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.preparation.drafts import Draft, Reading, drafts
from qfsum_plugin.preparation.labels import Labeller
from qfsum_plugin.preparation.store import NumberedRows
from qfsum_plugin.text.rouge import stemmed_tokens
from qfsum_plugin.text.words import is_chinese

_ORACLE = Labeller("bertsum", max_sentences=3, graded=0.5)


class Probe(Protocol):
    def fit(self, examples: Sequence[tuple[Sequence[str], np.ndarray]]) -> None: ...
    def salience(self, units: Sequence[str]) -> np.ndarray: ...


def teach_relevance(
    read: Reading, unit: str, judge: Callable[[str, Sequence[str]], np.ndarray]
) -> NumberedRows:
    """Labels the records that have a query, but neither annotations nor relevance labels."""
    for number, row, draft in drafts(read(), unit):
        if draft and draft.record.query and draft.answers is None:
            draft.update(relevance_labels=_as_labels(judge(draft.record.query, draft.units)))
        yield number, row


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
    taught = 0
    for number, row, draft in drafts(read(), unit):
        if draft and is_wanted(draft) and taught != max_records:
            labels, share = _oracle(draft), trust if draft.record.summary else 1
            own = probe.salience(draft.units)
            labels[: len(own)] += share * (own - labels[: len(own)])
            draft.update(salience_labels=_as_labels(labels))
            taught += 1
        yield number, row


def _oracle(draft: Draft) -> np.ndarray:
    return _ORACLE.against(list(map(stemmed_tokens, draft.units)), " ".join(draft.record.summary))


def _as_labels(values: np.ndarray) -> list[float]:
    return values.astype(float).clip(0, 1).round(4).tolist()
