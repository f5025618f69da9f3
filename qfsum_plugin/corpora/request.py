"""What a record or a caller asks of a summary, and the checks on its numbers."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from qfsum_plugin.corpora.row import is_given
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.text.words import normalize

_LENGTHS = ("num_sentences", "max_words", "ratio")


@dataclass(frozen=True)
class Request:
    """How long a summary should be, and how much the query counts. None means the default."""

    num_sentences: int | None = None
    max_words: int | None = None
    ratio: float | None = None
    focus: float | None = None
    min_relevance: float | None = None

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Request:
        lengths = [name for name in _LENGTHS if is_given(fields.get(name))]
        if len(lengths) > 1:
            raise QfsumError(f"give one length, not {' and '.join(map(repr, lengths))}")
        return cls(
            _count(fields, "num_sentences"),
            _count(fields, "max_words"),
            _fraction(fields, "ratio", allow_zero=False),
            _fraction(fields, "focus", allow_zero=True),
            _fraction(fields, "min_relevance", allow_zero=True),
        )

    @classmethod
    def of(cls, *values: float | None) -> Request:
        """Checked values, in the order of the fields."""
        return cls.parse(dict(zip(cls.__dataclass_fields__, values, strict=False)))

    @property
    def has_length(self) -> bool:
        return bool(self.num_sentences or self.max_words or self.ratio)

    def over(self, default: Request) -> Request:
        length = self if self.has_length else default
        return Request(
            length.num_sentences,
            length.max_words,
            length.ratio,
            default.focus if self.focus is None else self.focus,
            default.min_relevance if self.min_relevance is None else self.min_relevance,
        )


def wrong(name: str, expected: str, value: object) -> QfsumError:
    return QfsumError(f"'{name}' must be {expected}, not {value!r:.60}")


def number(fields: Mapping[str, Any], name: str) -> float:
    """NaN, which fails every range check, for anything that is not a number."""
    value = fields[name]
    if isinstance(value, str):  # Many spreadsheets write a half as 0,5.
        value = re.sub(r"^0,", "0.", normalize(value))
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except TypeError, ValueError, OverflowError:
        return math.nan


def _count(fields: Mapping[str, Any], name: str) -> int | None:
    if not is_given(fields.get(name)):
        return None
    value = number(fields, name)
    if not (value >= 1 and value.is_integer()):
        raise wrong(name, "a whole number, 1 or more", fields[name])
    return int(value)


def _fraction(fields: Mapping[str, Any], name: str, allow_zero: bool) -> float | None:
    if not is_given(fields.get(name)):
        return None
    value = number(fields, name)
    if not (0 < value <= 1 or (allow_zero and value == 0)):
        raise wrong(name, f"{'from 0' if allow_zero else 'above 0 and up'} to 1", fields[name])
    return value
