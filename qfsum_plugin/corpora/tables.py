"""CSV as spreadsheets save it, and Parquet."""

import csv
import dataclasses
import difflib
import itertools
import re
from collections.abc import Iterable, Iterator

from qfsum_plugin.corpora.record import NOT_UTF8
from qfsum_plugin.corpora.request import Request
from qfsum_plugin.corpora.row import ALIASES, Row
from qfsum_plugin.corpora.textfile import MAX_LINE_LENGTH, Lines, at_line, shown
from qfsum_plugin.errors import QfsumError, printable
from qfsum_plugin.extras import require_training

_REQUESTS = [field.name for field in dataclasses.fields(Request)]
COLUMNS = ("id", "document", "query", "title", "captions", "summary", "rating", *_REQUESTS)
# Ignoring one of these, for a slip in its name, would change the result without a word.
_SPELLINGS = {name: name for name in ("query", "title", "captions", "summary", *_REQUESTS)} | {
    "question": "query",
    "queries": "query",
    "highlights": "summary",
    "sentences": "num_sentences",
}
_HEADER_SEARCH_LINES = 10
_DELIMITERS = ",;\t|"
_NAME = re.compile(r"(?:[^\W\d][\w:#/()-]{0,30}(?: [\w()]{1,20}){0,2})?")


def _name(cell: str) -> str:
    return "_".join(cell.lower().split())


def _column(cell: str) -> str:
    return ALIASES.get(_name(cell), _name(cell))


def _split(lines: Iterable[str], delimiter: str) -> list[str]:
    """The cells of the first record."""
    csv.field_size_limit(MAX_LINE_LENGTH)
    try:
        return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def find_header(lines: Lines, required: str) -> tuple[int, str] | None:
    """The header's line index and delimiter. A title or `sep=;` may stand above it."""
    widest = dict.fromkeys(_DELIMITERS, 0)
    for index, line in enumerate(itertools.islice(lines.ahead(), _HEADER_SEARCH_LINES)):
        for delimiter in _DELIMITERS:
            columns = list(filter(None, map(_column, _split([line[:10_000]], delimiter))))
            # Under a row as wide as itself, a cell such as "article" is only a value.
            is_header = len(columns) > widest[delimiter] or set(columns) <= set(COLUMNS)
            if required in columns and is_header:
                return index, delimiter
            widest[delimiter] = max(widest[delimiter], len(columns))
    return None


def looks_like_table(lines: Lines, required: str) -> bool:
    """For text with no telling suffix: a row of names, and then a row of as many cells."""
    header = find_header(lines, required)
    skipped = header[0] if header else 0
    for delimiter in header[1] if header else _DELIMITERS[:3]:
        rest = filter(str.strip, itertools.islice(lines.ahead(), skipped, 1000))
        line = next(rest, "")[:10_000]
        names = [cell.strip() for cell in _split([line], delimiter)]
        known = sum(_column(name) in COLUMNS for name in names)
        if not all(map(_NAME.fullmatch, names)):
            continue
        if len(names) == 1:  # Capitalized, or below other lines, it would be a heading.
            if header and not skipped and line.islower():
                return True
        # Prose has a space after each comma, and a transcript a colon before each tab.
        elif known > 1 or (line.isascii() and not re.search(r"[,;|] |:\t", line)):
            if known == len(names):
                return True
            records = (_split(rest, delimiter) for _ in range(1 if header else 5))
            widths = {len(cells) for cells in records if cells}
            if widths == {len(names)} or (known > 1 and not widths):
                return True
    return False


def read_csv(lines: Lines, path: str, required: str = "document") -> Iterator[Row]:
    header = find_header(lines, required)
    if header is None:
        first = next(lines, "").strip()
        if "\0" in first:
            raise QfsumError(f"{shown(path)}: {NOT_UTF8}")
        raise QfsumError(
            f"{at_line(path, 1)}: the first row must name the columns, one of them "
            f"'{required}', but it is {printable(first)[:80]!r}"
        )
    skipped, delimiter = header
    reader = csv.reader(
        itertools.islice(lines, skipped, None),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    columns: list[str] = []
    while True:
        first_line = skipped + reader.line_num + 1
        where = at_line(path, first_line)
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            problem = f"not valid CSV ({error}); check the quotation marks"
            if (last_line := skipped + reader.line_num) > first_line:
                problem += f". The records on lines {first_line} to {last_line} were not read"
            if not columns:
                raise QfsumError(f"{where}: {problem}") from error
            yield Row(where=where, problem=problem)
            continue
        if not columns:
            columns = _check_columns(cells, where)
        elif any(map(str.strip, cells)) and list(map(_name, cells)) != columns:
            yield _row(columns, cells, where)


def _check_columns(cells: list[str], where: str) -> list[str]:
    """Other columns are ignored, as other JSON fields are. `Row` deals with a field's aliases."""
    names, columns = list(map(_name, cells)), set(map(_column, cells))
    for cell, name in zip(cells, names, strict=True):
        if _column(cell) in COLUMNS:
            if names.count(name) > 1:
                raise QfsumError(f"{where}: two columns are named '{name}'; remove one")
            continue
        missing = [
            spelling
            for spelling, field in _SPELLINGS.items()
            if field not in columns and name[:1] == spelling[0] and len(name) <= len(spelling) + 2
        ]
        for spelling in difflib.get_close_matches(name, missing, n=1, cutoff=0.8):
            raise QfsumError(
                f"{where}: unknown column {cell!r}; rename it to '{_SPELLINGS[spelling]}', "
                "or start its name with _ to have it ignored"
            )
    return names


def _row(columns: list[str], cells: list[str], where: str) -> Row:
    fields = {name: cell.strip() for name, cell in zip(columns, cells, strict=False) if name}
    named = max(index for index, name in enumerate(columns) if name) + 1
    if any(map(str.strip, cells[named:])):
        problem = "the row has more cells than the header; quote text that holds the delimiter"
        return Row(fields, where, problem)
    return Row(fields, where)


def read_parquet(path: str) -> Iterator[Row]:
    require_training("pyarrow")
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            batches = file.iter_batches(batch_size=256)
            for number, fields in enumerate((f for b in batches for f in b.to_pylist()), 1):
                yield Row(fields, f"{path}, row {number}")
    except pyarrow.ArrowInvalid as error:
        raise QfsumError(f"{path} is damaged or is not Parquet ({error})") from error
