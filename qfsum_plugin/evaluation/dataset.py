"""A data set with references, split once for every system that is scored on it."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

from qfsum_plugin.corpora.corpus import Corpus
from qfsum_plugin.corpora.record import QUERY_SOURCES, Record
from qfsum_plugin.corpora.row import Row
from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.extraction.documents import split_record, unit_texts
from qfsum_plugin.text.rouge import check_script
from qfsum_plugin.text.units import UNIT_KINDS

PathLike = str | os.PathLike[str]
# Wraps a pass over the data, given its name and length, as `tqdm` does.
Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]


def no_progress(items: Iterable[Any], name: str, total: int | None) -> Iterable[Any]:
    return items


@dataclass(frozen=True)
class Item:
    """A record, with its number in the data set, its units and the query that it is scored by."""

    number: int
    row: Row
    record: Record
    units: list[str]
    query: str


@dataclass(frozen=True)
class Dataset:
    """Iterating stops at the first bad record, since figures over part of the data would mislead.

    # Parameters

    path : Any data that training reads.
    titles : A table of `id`, `title` and `captions`, joined to the records by id.
    min_rating : Leave out records rated lower. The default is 3 for LCSTS, and else none.
    unit : `sentence` or `clause`.
    query_source : What stands in for a missing query: `title`, `caption`, or `query` for nothing.
    """

    path: PathLike
    _: KW_ONLY
    titles: str | None = None
    min_rating: float | None = None
    unit: str = "sentence"
    query_source: str = "title"

    def __post_init__(self) -> None:
        check_choice("unit", self.unit, UNIT_KINDS)
        check_choice("query_source", self.query_source, QUERY_SOURCES)

    def rows(self) -> Iterator[tuple[int, Row]]:
        return Corpus(os.fspath(self.path), self.titles, self.min_rating, lcsts_custom=True).rows()

    def __iter__(self) -> Iterator[Item]:
        return self.items(self.rows())

    def items(self, rows: Iterable[tuple[int, Row]]) -> Iterator[Item]:
        """`rows` are this data set's, perhaps rewritten."""
        number = 0
        for number, row in rows:
            try:
                item = self._parse(number, row)
            except QfsumError as error:
                raise QfsumError(row.explain(number, error)) from error
            yield item
        if not number:
            raise QfsumError(f"{self.path} has no records")

    def _parse(self, number: int, row: Row) -> Item:
        record = Record.parse(row)
        record.check_has_target()
        units = unit_texts(record, split_record(record, self.unit))
        query = record.query_from(self.query_source)
        for name, texts in (("document", units), ("summary", record.summary), ("query", [query])):
            check_script(name, " ".join(texts))
        return Item(number, row, record, units, query)
