"""LCSTS: the original files, which only look like XML, and headerless TSV copies."""

import re
from collections.abc import Iterable, Iterator, Sequence

from qfsum_plugin.corpora.record import MAX_DOCUMENT_LENGTH, NOT_UTF8, Row
from qfsum_plugin.corpora.textfile import at_line
from qfsum_plugin.errors import QfsumError

DOC_START = re.compile(r"\s*<doc id=\"?([^>\"]*)\"?>")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
# Raw copies have bare quotation marks, which a CSV reader would run across lines.
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')


def read_lcsts(lines: Iterable[str], path: str) -> Iterator[Row]:
    body: list[str] = []
    where, length = "", 0
    for number, line in enumerate(lines, 1):
        if body and DOC_START.match(line):
            yield _parse_doc("".join(body), where)
            body = []
        if not body:
            where, length = at_line(path, number), 0
        length += len(line)
        if line.strip() and (not body or length <= MAX_DOCUMENT_LENGTH):
            body.append(line)
        if line.rstrip().endswith("</doc>"):
            yield _parse_doc("".join(body), where)
            body = []
    if body:
        yield _parse_doc("".join(body), where)


def _parse_doc(text: str, where: str) -> Row:
    start = DOC_START.match(text)
    if start is None:
        return Row(where=where, problem="expected <doc id=...>")
    fields = {"id": start[1]}
    for tag in ("human_label", "summary", "short_text"):
        _, opened, rest = text.partition(f"<{tag}>")
        content, closed, _ = rest.partition(f"</{tag}>")
        if closed:
            fields[tag] = _BREAK.sub("\n", content).strip()
        elif opened or tag != "human_label":
            return Row(fields, where, f"<{'/' if opened else ''}{tag}> is missing")
    return Row(fields, where, "" if text.rstrip().endswith("</doc>") else "</doc> is missing")


def _cells(line: str) -> list[str]:
    cells = [cell.strip() for cell in line.rstrip().split("\t")]
    return [m[1].replace('""', '"') if (m := _QUOTED_CELL.fullmatch(c)) else c for c in cells]


def check_column_order(head: Sequence[str], path: str) -> None:
    pairs = [cells for cells in map(_cells, head) if len(cells) > 1]
    if len(pairs) > 1 and all(len(summary) > len(text) for summary, text, *_ in pairs):
        raise QfsumError(
            f"{at_line(path, 1)}: expected summary<TAB>text, but the first column is the longer; "
            "add a header row that names the columns, such as document<TAB>summary"
        )


def read_pairs(lines: Iterable[str], path: str) -> Iterator[Row]:
    """`summary<TAB>text`, with the rating as an optional third cell."""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        cells = _cells(line)
        where = at_line(path, number)
        if len(cells) == 2 or (len(cells) == 3 and cells[2].isdigit()):
            yield Row(dict(zip(("summary", "document", "rating"), cells, strict=False)), where)
        else:
            problem = f"expected summary<TAB>text, or a header row, but found {len(cells)} cell(s)"
            yield Row(where=where, problem=NOT_UTF8 if "\0" in line else problem)
