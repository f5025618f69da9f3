"""The record that every format yields, and the checks on it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.text import units, words

FORMAT_VERSION = 1  # Of the records that `qfsum label` writes.
MAX_DOCUMENT_LENGTH = 2_000_000
MAX_SENTENCES = 50_000
MAX_QUERY_LENGTH = 10_000
MAX_SUMMARY_LENGTH = 50_000
NOT_UTF8 = "the text is not UTF-8; save the file as UTF-8 (in a spreadsheet, as 'CSV UTF-8')"
QUERY_SOURCES = ("query", "title", "caption")

# The names that public copies of CNN/DailyMail and LCSTS use.
ALIASES = {
    **dict.fromkeys(("article", "text", "content", "short_text"), "document"),
    "highlights": "summary",
    "caption": "captions",
    "human_label": "rating",
}
_SURROGATE = re.compile("[\ud800-\udfff]")


class Row(dict[str, Any]):
    """A record's fields as read, with its place in a file and any problem in reading it."""

    def __init__(
        self, fields: Mapping[str, Any] | None = None, where: str = "", problem: str = ""
    ) -> None:
        super().__init__()
        self.where = where
        self.problem = problem
        for name, value in (fields or {}).items():
            key = str(name).strip().lower()
            if key not in ALIASES:
                self[key] = value
            elif self.get(ALIASES[key]) is None:
                self[ALIASES[key]] = value

    def explain(self, number: int, problem: object) -> str:
        return f"record {number}: {problem}" + (f" ({self.where})" if self.where else "")

    @property
    def id(self) -> str | int | float | None:
        value = self.get("id")
        if isinstance(value, float):
            return value if math.isfinite(value) else None
        if value is None or isinstance(value, int):
            return value
        return _SURROGATE.sub("\ufffd", str(value))


class PlainText(Row):
    """A whole file taken as one document."""


@dataclass(frozen=True)
class Request:
    """How long a summary should be, and how much the query counts. None means the default."""

    num_sentences: int | None = None
    max_words: int | None = None
    ratio: float | None = None
    focus: float | None = None

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Request:
        lengths = [name for name in ("num_sentences", "max_words", "ratio") if _given(fields, name)]
        if len(lengths) > 1:
            raise QfsumError(f"give one length, not {' and '.join(map(repr, lengths))}")
        return cls(
            _count(fields, "num_sentences"),
            _count(fields, "max_words"),
            _fraction(fields, "ratio", allow_zero=False),
            _fraction(fields, "focus", allow_zero=True),
        )

    @classmethod
    def of(cls, *values: float | None) -> Request:
        """Checked values, in the order of the fields."""
        return cls.parse(dict(zip(cls.__dataclass_fields__, values, strict=True)))

    @property
    def has_length(self) -> bool:
        return bool(self.num_sentences or self.max_words or self.ratio)

    def over(self, default: Request) -> Request:
        length = self if self.has_length else default
        focus = default.focus if self.focus is None else self.focus
        return Request(length.num_sentences, length.max_words, length.ratio, focus)


@dataclass(frozen=True)
class Record:
    id: str | int | float | None
    document: str | list[str]
    query: str | None
    title: str
    captions: list[str]
    summary: list[str]
    request: Request
    annotations: list[list[int]]
    salience_labels: list[float]
    relevance_labels: list[float]

    @classmethod
    def parse(cls, row: Row) -> Record:
        if row.problem:
            raise QfsumError(row.problem)
        if _given(row, "format_version") and not number(row, "format_version") <= FORMAT_VERSION:
            raise QfsumError(f"the record's format is newer than {FORMAT_VERSION}; upgrade qfsum")
        document = _document(row)
        count = len(document) if isinstance(document, list) else None
        return cls(
            id=row.id,
            document=document,
            query=_text(row, "query") or None,
            title=_text(row, "title"),
            captions=_captions(row),
            summary=_summary(row),
            request=Request.parse(row),
            annotations=_annotations(row, count),
            salience_labels=_labels(row, "salience_labels", count),
            relevance_labels=_labels(row, "relevance_labels", count),
        )

    def check_has_target(self) -> None:
        has_answer = self.query and self.relevance_labels
        if not (self.summary or self.annotations or self.salience_labels or has_answer):
            raise QfsumError("'summary' is missing or empty; training and evaluation need it")

    def query_from(self, source: str) -> str:
        """`query` when there is one, or else the title or the first caption, as `source` says."""
        fallbacks = {"title": self.title, "caption": self.captions[0] if self.captions else ""}
        return self.query or fallbacks.get(source, "")


def _given(fields: Mapping[str, Any], name: str) -> bool:
    return fields.get(name) is not None and fields[name] != ""


def _wrong(name: str, expected: str, value: object) -> QfsumError:
    return QfsumError(f"'{name}' must be {expected}, not {value!r:.60}")


def number(fields: Mapping[str, Any], name: str) -> float:
    """NaN, which fails every range check, for anything that is not a number."""
    try:
        return math.nan if isinstance(fields[name], bool) else float(fields[name])
    except TypeError, ValueError, OverflowError:
        return math.nan


def _count(fields: Mapping[str, Any], name: str) -> int | None:
    if not _given(fields, name):
        return None
    value = number(fields, name)
    if not (value >= 1 and value.is_integer()):
        raise _wrong(name, "a whole number, 1 or more", fields[name])
    return int(value)


def _fraction(fields: Mapping[str, Any], name: str, allow_zero: bool) -> float | None:
    if not _given(fields, name):
        return None
    value = number(fields, name)
    if not (0 < value <= 1 or (allow_zero and value == 0)):
        raise _wrong(name, f"{'from 0' if allow_zero else 'above 0 and up'} to 1", fields[name])
    return value


def _texts(row: Row, name: str, limit: int) -> str | list[str]:
    value = "" if row.get(name) is None else row[name]
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in items):
        raise _wrong(name, "text or a list of texts", value)
    if (length := sum(map(len, items))) > limit:
        raise QfsumError(f"'{name}' has {length:,} characters; the limit is {limit:,}")
    if any("\0" in item or _SURROGATE.search(item) for item in items):
        raise QfsumError(f"in '{name}', {NOT_UTF8}")
    return value if isinstance(value, str) else list(value)


def _text(row: Row, name: str) -> str:
    if type(row.get(name)) is int:  # A year as a query, typed without quotes.
        return str(row[name])
    value = _texts(row, name, MAX_QUERY_LENGTH)
    return (value if isinstance(value, str) else ", ".join(value)).strip()


def _document(row: Row) -> str | list[str]:
    if "document" not in row:
        found = ", ".join(map(repr, list(row)[:8])) or "nothing"
        raise QfsumError(f"'document' is missing; the record has {found}")
    document = _texts(row, "document", MAX_DOCUMENT_LENGTH)
    if not "".join(document).strip():
        raise QfsumError("'document' is empty")
    return document


def _captions(row: Row) -> list[str]:
    value = _texts(row, "captions", MAX_SUMMARY_LENGTH)
    lines = value.splitlines() if isinstance(value, str) else value
    return [line.strip() for line in lines if line.strip()]


def _summary(row: Row) -> list[str]:
    value = _texts(row, "summary", MAX_SUMMARY_LENGTH)
    if isinstance(value, str):
        lines = value.splitlines()
        if len(lines) == 1 and not words.is_chinese(value):
            lines = [value[start:end] for start, end in units.split(value)]
        value = lines
    return [line.strip() for line in value if line.strip()]


def _list_for_sentences(row: Row, name: str, count: int | None) -> list[Any]:
    value = row.get(name) or []
    if not isinstance(value, list):
        raise _wrong(name, "a list", value)
    if value and count is None:
        raise QfsumError(f"with '{name}', 'document' must be a list of sentences")
    return value


def _annotations(row: Row, count: int | None) -> list[list[int]]:
    value = _list_for_sentences(row, "annotations", count)
    for choice in value:
        if not isinstance(choice, list) or not all(
            type(index) is int and index in range(count or 0) for index in choice
        ):
            raise _wrong("annotations", f"lists of sentence indexes below {count}", choice)
    return value


def _labels(row: Row, name: str, count: int | None) -> list[float]:
    value = _list_for_sentences(row, name, count)
    in_range = all(isinstance(label, int | float) and 0 <= label <= 1 for label in value)
    if value and (len(value) != count or not in_range):
        raise _wrong(name, f"{count} numbers from 0 to 1, one a sentence", value)
    return value
