"""Turns a record into a document that a model can score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qfsum_plugin.corpora.record import MAX_SENTENCES, QUERY_SOURCES, Record
from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.extraction.windows import Layout, Windows, lay_out
from qfsum_plugin.text import units
from qfsum_plugin.text.lines import Span, unwrap


@dataclass
class Document:
    """A record with its units, and their labels when it is a training example."""

    record: Record
    query: str
    spans: list[Span] | None
    windows: Windows
    salience: np.ndarray | None = None
    relevance: np.ndarray | None = None
    teacher: np.ndarray | None = None

    @property
    def units(self) -> list[str]:
        return unit_texts(self.record, self.spans)

    def unlabelled(self) -> Document:
        return Document(self.record, self.query, self.spans, self.windows)

    def to_json(self) -> dict[str, Any]:
        """What `allennlp evaluate --predictions-output-file` shows of its input."""
        return {"id": self.record.id, "query": self.query}


def split_record(record: Record, unit: str) -> list[Span] | None:
    """None for a document that came as a list, which is taken as already split."""
    spans = units.split(record.document, unit) if isinstance(record.document, str) else None
    count = len(record.document if spans is None else spans)
    if count > MAX_SENTENCES:
        raise QfsumError(f"'document' has {count:,} {unit}s; the limit is {MAX_SENTENCES:,}")
    if count == 0:
        raise QfsumError("'document' is empty")
    return spans


def unit_texts(record: Record, spans: list[Span] | None) -> list[str]:
    """The units as a reader takes them: words that a line break cut in two are whole."""
    if isinstance(record.document, list):
        return record.document
    return [unwrap(record.document[start:end]) for start, end in spans or []]


@dataclass(frozen=True)
class Preparer:
    """The one path from text to model input, for training and prediction alike."""

    subwords: Subwords
    layout: Layout
    unit: str = "sentence"
    query_source: str = "query"

    def __post_init__(self) -> None:
        check_choice("unit", self.unit, units.UNIT_KINDS)
        check_choice("query_source", self.query_source, QUERY_SOURCES)
        if self.layout.window_tokens > self.subwords.max_length:
            raise QfsumError(
                f"'window_tokens' is {self.layout.window_tokens}, "
                f"but the encoder reads at most {self.subwords.max_length} tokens"
            )

    def __call__(self, record: Record) -> Document:
        spans = split_record(record, self.unit)
        query = record.query_from(self.query_source)
        windows = lay_out(unit_texts(record, spans), query, self.layout, self.subwords)
        return Document(record, query, spans, windows)
