"""The record that every format yields, and the checks on it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from qfsum_plugin.corpora.request import Request, number, wrong
from qfsum_plugin.corpora.row import SURROGATE, Id, Row, as_row, is_given
from qfsum_plugin.documents import Converted
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.text import units, words

FORMAT_VERSION = 1  # Of the records that `qfsum label` writes.
MAX_DOCUMENT_LENGTH = 2_000_000
MAX_TOTAL_LENGTH = 20_000_000  # Of the documents that share one summary.
MAX_SENTENCES = 50_000
MAX_QUERY_LENGTH = 10_000
MAX_SUMMARY_LENGTH = 50_000
NOT_UTF8 = "the text is not UTF-8; save the file as UTF-8 (in a spreadsheet, as 'CSV UTF-8')"
QUERY_SOURCES = ("query", "title", "caption")


@dataclass(frozen=True)
class Record:
    id: Id
    document: str | list[str]
    query: str | None
    title: str
    captions: list[str]
    summary: list[str]
    request: Request
    annotations: list[list[int]]
    salience_labels: list[float]
    relevance_labels: list[float]
    converted: Converted | None = None

    @classmethod
    def parse(cls, row: Row) -> Record:
        if row.problem:
            raise QfsumError(row.problem)
        version = number(row, "format_version") if is_given(row.get("format_version")) else 0
        if not version <= FORMAT_VERSION:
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
            converted=row.converted,
        )

    def check_has_target(self) -> None:
        has_answer = self.query and self.relevance_labels
        if not (self.summary or self.annotations or self.salience_labels or has_answer):
            raise QfsumError("'summary' is missing or empty; training and evaluation need it")

    def query_from(self, source: str) -> str:
        """`query` when there is one, or else the title or the first caption, as `source` says."""
        fallbacks = {"title": self.title, "caption": self.captions[0] if self.captions else ""}
        return self.query or fallbacks.get(source, "")


@dataclass(frozen=True)
class Bundle:
    """A record with `documents`, which share one summary. Each is checked later, on its own."""

    id: Id
    sources: list[Row]
    query: str
    request: Request

    @classmethod
    def parse(cls, row: Row, query_source: str = "query") -> Bundle:
        if is_given(row.get("document")):
            raise QfsumError("give 'document' or 'documents', not both")
        shared = Record.parse(Row({**row, "document": "-"}, problem=row.problem))
        query = shared.query_from(query_source)
        sources = list(_sources(row["documents"], query))
        if not sources:
            raise QfsumError("'documents' is empty")
        return cls(row.id, sources, query, shared.request)


def _sources(documents: object, query: str) -> Iterator[Row]:
    """Only a source's id and text count: one query and one length hold for them all."""
    if isinstance(documents, str | bytes | Mapping) or not isinstance(documents, Iterable):
        raise wrong("documents", "a list of texts or records", documents)
    length = 0
    for row in map(as_row, documents):
        source = Row({"id": row.id, "query": query}, row.where, row.problem)
        source.converted = row.converted
        if "document" in row:
            text = source["document"] = row["document"]
            parts = text if isinstance(text, list | tuple) else [text]
            length += sum(len(part) for part in parts if isinstance(part, str))
        else:
            source.problem = source.problem or _no_document(row)
        if length > MAX_TOTAL_LENGTH:
            raise QfsumError(f"'documents' is over the limit of {MAX_TOTAL_LENGTH:,} characters")
        yield source


def _texts(row: Row, name: str, limit: int) -> str | list[str]:
    value = "" if row.get(name) is None else row[name]
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in items):
        raise wrong(name, "text or a list of texts", value)
    if (length := sum(map(len, items))) > limit:
        raise QfsumError(f"'{name}' has {length:,} characters; the limit is {limit:,}")
    if any("\0" in item or SURROGATE.search(item) for item in items):
        raise QfsumError(f"in '{name}', {NOT_UTF8}")
    return value if isinstance(value, str) else list(value)


def _text(row: Row, name: str) -> str:
    if type(row.get(name)) is int:  # A year as a query, typed without quotes.
        return str(row[name])
    value = _texts(row, name, MAX_QUERY_LENGTH)
    return (value if isinstance(value, str) else ", ".join(value)).strip()


def _no_document(row: Row) -> str:
    found = ", ".join(repr(row.names.get(name, name)) for name in list(row)[:8])
    return f"'document' is missing; the record has {found or 'nothing'}"


def _document(row: Row) -> str | list[str]:
    if "document" not in row:
        raise QfsumError(_no_document(row))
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
        raise wrong(name, "a list", value)
    if value and count is None:
        raise QfsumError(f"with '{name}', 'document' must be a list of sentences")
    return value


def _annotations(row: Row, count: int | None) -> list[list[int]]:
    value = _list_for_sentences(row, "annotations", count)
    for choice in value:
        if not isinstance(choice, list) or not all(
            type(index) is int and index in range(count or 0) for index in choice
        ):
            raise wrong("annotations", f"lists of sentence indexes below {count}", choice)
    return value


def _labels(row: Row, name: str, count: int | None) -> list[float]:
    value = _list_for_sentences(row, name, count)
    in_range = all(isinstance(label, int | float) and 0 <= label <= 1 for label in value)
    if value and (len(value) != count or not in_range):
        raise wrong(name, f"{count} numbers from 0 to 1, one a sentence", value)
    return value
