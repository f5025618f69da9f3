"""A row that is being rewritten for training, with its record and its units."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from qfsum_plugin.corpora.record import Record, Row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.documents import split_record, unit_texts
from qfsum_plugin.preparation.store import NumberedRows

# Gives the data set from its start, each time that it is called.
Reading = Callable[[], NumberedRows]


@dataclass
class Draft:
    row: Row
    record: Record
    units: list[str]

    @property
    def answers(self) -> list[int] | None:
        """The indexes of the units that answer the query, or None if that is not known."""
        if self.record.relevance_labels:
            return np.flatnonzero(np.array(self.record.relevance_labels) >= 0.5).tolist()
        if self.record.query and self.record.annotations:
            return sorted(set().union(*self.record.annotations))
        return None

    def update(self, **fields: Any) -> None:
        """Labels belong to these very units, so the document becomes their list."""
        self.row.update({"document": self.units} | fields)


def draft_of(row: Row, unit: str) -> Draft | None:
    """None for a bad record, which is reported later with the others."""
    try:
        record = Record.parse(row)
        return Draft(row, record, unit_texts(record, split_record(record, unit)))
    except QfsumError:
        return None


def drafts(rows: NumberedRows, unit: str) -> Iterator[tuple[int, Row, Draft | None]]:
    return ((number, row, draft_of(row, unit)) for number, row in rows)


def with_queries(read: Reading, source: str) -> NumberedRows:
    """Writes each record's title or caption as its query, where `source` says that it is one."""
    for number, row in read():
        with suppress(QfsumError):
            row["query"] = Record.parse(row).query_from(source)
        yield number, row
