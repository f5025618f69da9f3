"""The data set that `compare`, `label` and `plot` read."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

from qfsum_plugin.corpora.corpus import Corpus
from qfsum_plugin.corpora.record import Record, Row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.documents import split_record, unit_texts


@dataclass(frozen=True)
class Item:
    number: int
    row: Row
    record: Record
    units: list[str]
    query: str


def read_items(args: argparse.Namespace) -> Iterator[Item]:
    """Stops at the first bad record, since figures over part of a data set would mislead."""
    number = 0
    for number, row in Corpus(args.data, args.titles, args.min_rating, lcsts_custom=True).rows():
        try:
            record = Record.parse(row)
            record.check_has_target()
            units = unit_texts(record, split_record(record, args.unit))
        except QfsumError as error:
            raise QfsumError(row.explain(number, error)) from error
        yield Item(number, row, record, units, record.query_from(args.query_source))
    if not number:
        raise QfsumError(f"{args.data} has no records")
