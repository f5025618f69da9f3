"""CSV as spreadsheets save it, and Parquet."""

import csv
import dataclasses
import itertools
from collections.abc import Iterable, Iterator

from qfsum_plugin.corpora.record import ALIASES, NOT_UTF8, Request, Row
from qfsum_plugin.corpora.textfile import MAX_LINE_LENGTH, at_line
from qfsum_plugin.errors import QfsumError, printable

COLUMNS = (
    *("id", "document", "query", "title", "captions", "summary", "rating"),
    *(field.name for field in dataclasses.fields(Request)),
)
HEADER_SEARCH_LINES = 10


def _column(cell: str) -> str:
    name = "_".join(cell.lower().split())
    return ALIASES.get(name, name)


def find_header(head: list[str], required: str) -> tuple[int, str] | None:
    """The header's line index and delimiter. A title or `sep=;` may stand above it."""
    for index, line in enumerate(head):
        parsed = {d: next(csv.reader([line[:10_000]], delimiter=d), []) for d in ",;\t|"}
        for delimiter, cells in parsed.items():
            if required in map(_column, cells):
                return index, delimiter
    return None


def read_csv(lines: Iterable[str], path: str, required: str = "document") -> Iterator[Row]:
    lines = iter(lines)
    head = list(itertools.islice(lines, HEADER_SEARCH_LINES))
    header = find_header(head, required)
    if header is None:
        first = "".join(head[:1]).strip()
        if "\0" in first:
            raise QfsumError(f"{path}: {NOT_UTF8}")
        raise QfsumError(
            f"{at_line(path, 1)}: the first row must name the columns, one of them "
            f"'{required}', but it is {printable(first)[:80]!r}"
        )
    skipped, delimiter = header
    csv.field_size_limit(MAX_LINE_LENGTH)
    reader = csv.reader(
        itertools.chain(head[skipped:], lines),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    columns: list[str] = []
    while True:
        where = at_line(path, skipped + reader.line_num + 1)
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield Row(where=where, problem=f"not valid CSV ({error}); check the quotation marks")
            continue
        if not columns:
            columns = _check_columns(cells, where)
        elif any(map(str.strip, cells)) and list(map(_column, cells)) != columns:
            yield _row(columns, cells, where)


def _check_columns(cells: list[str], where: str) -> list[str]:
    columns = list(map(_column, cells))
    for cell, name in zip(cells, columns, strict=True):
        if name and not name.startswith("_") and name not in COLUMNS:
            raise QfsumError(
                f"{where}: unknown column {cell!r}; rename it to one of {', '.join(COLUMNS)}, "
                "or start its name with _ to have it ignored"
            )
        if name and columns.count(name) > 1:
            raise QfsumError(f"{where}: two columns stand for '{name}'; remove one")
    return columns


def _row(columns: list[str], cells: list[str], where: str) -> Row:
    fields = {name: cell.strip() for name, cell in zip(columns, cells, strict=False) if name}
    named = max(index for index, name in enumerate(columns) if name) + 1
    if any(map(str.strip, cells[named:])):
        problem = "the row has more cells than the header; quote text that holds the delimiter"
        return Row(fields, where, problem)
    return Row(fields, where)


def read_parquet(path: str) -> Iterator[Row]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            batches = file.iter_batches(batch_size=256)
            for number, fields in enumerate((f for b in batches for f in b.to_pylist()), 1):
                yield Row(fields, f"{path}, row {number}")
    except pyarrow.ArrowInvalid as error:
        raise QfsumError(f"{path} is damaged or is not Parquet ({error})") from error
