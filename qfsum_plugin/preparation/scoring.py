"""Scores one summary, for `allennlp evaluate` and `qfsum compare` alike."""

import statistics
from collections.abc import Collection, Sequence

from qfsum_plugin.corpora.record import Record
from qfsum_plugin.text.rouge import Rouge


def score_choice(
    rouge: Rouge, record: Record, query: str, units: Sequence[str], chosen: Collection[int]
) -> dict[str, float]:
    """The figures that the record allows, from 0 to 100."""
    candidate = [units[index] for index in sorted(chosen)]
    scores = rouge.score(candidate, record.summary) if record.summary else {}
    if query:
        scores |= {f"query_{key}": value for key, value in rouge.score(candidate, [query]).items()}
    if record.annotations:
        scores["choice_f1"] = statistics.fmean(
            200 * len(set(choice).intersection(chosen)) / (len(choice) + len(chosen))
            for choice in record.annotations
        )
    return scores
