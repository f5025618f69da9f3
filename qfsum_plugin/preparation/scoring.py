"""Scores one summary, for `allennlp evaluate` and `qfsum compare` alike."""

import statistics
from collections.abc import Collection, Sequence

from qfsum_plugin.corpora.record import Record
from qfsum_plugin.text.rouge import Rouge


def has_answer(record: Record) -> bool:
    """False only if there are annotators, and none of them chose a sentence."""
    return not record.annotations or any(record.annotations)


def score_choice(
    rouge: Rouge, record: Record, query: str, units: Sequence[str], chosen: Collection[int]
) -> dict[str, float]:
    return score_summary(rouge, record, query, [units[index] for index in sorted(chosen)], chosen)


def score_summary(
    rouge: Rouge,
    record: Record,
    query: str,
    sentences: Sequence[str],
    chosen: Collection[int] | None,
) -> dict[str, float]:
    """The figures that the record allows, from 0 to 100. `chosen` is None for an abstract."""
    scores = rouge.score(sentences, record.summary) if record.summary else {}
    if query:
        scores |= {f"query_{key}": value for key, value in rouge.score(sentences, [query]).items()}
    if chosen is not None and any(record.annotations):
        scores["choice_f1"] = statistics.fmean(
            200 * len(set(choice).intersection(chosen)) / max(1, len(choice) + len(chosen))
            for choice in record.annotations
        )
    return scores
