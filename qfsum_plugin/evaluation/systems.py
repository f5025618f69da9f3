"""What every kind of system gives to a comparison: a baseline, a model or a file of summaries."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Output:
    """One system's summary of one record.

    # Parameters

    chosen : The indexes of `sentences` among the record's units. None if they are not extracted.
    confidence : The chance that the document answers the query, if the system gives one.
    """

    sentences: list[str]
    chosen: Collection[int] | None = None
    confidence: float | None = None

    @classmethod
    def extract(
        cls, units: Sequence[str], chosen: Collection[int], relevance: Iterable[float | None] = ()
    ) -> Output:
        confidence = max((value for value in relevance if value is not None), default=None)
        return cls([units[index] for index in sorted(chosen)], chosen, confidence)


# A training run's outputs, for each of its checkpoints. Any other system has just one list.
Run = dict[str, list[Output]]


@dataclass(frozen=True)
class System:
    """A row of the table. It has several `runs` when they differ only in their seed."""

    runs: list[Run]
    facts: dict[str, Any] = field(default_factory=dict)
