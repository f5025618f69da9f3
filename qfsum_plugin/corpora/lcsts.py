"""LCSTS: the original files, which only look like XML, and headerless TSV copies."""

import re
from collections.abc import Iterable, Iterator

from qfsum_plugin.corpora.record import MAX_DOCUMENT_LENGTH, NOT_UTF8, Row
from qfsum_plugin.corpora.textfile import at_line

DOC_START = re.compile(r"\s*<doc id=\"?([^>\"]*)\"?>")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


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


def read_pairs(lines: Iterable[str], path: str) -> Iterator[Row]:
    """`summary<TAB>text`, with the rating as an optional third cell."""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        cells = [cell.strip() for cell in line.rstrip().split("\t")]
        where = at_line(path, number)
        if len(cells) == 2 or (len(cells) == 3 and cells[2].isdigit()):
            yield Row(dict(zip(("summary", "document", "rating"), cells, strict=False)), where)
        else:
            problem = f"expected summary<TAB>text, or a header row, but found {len(cells)} cell(s)"
            yield Row(where=where, problem=NOT_UTF8 if "\0" in line else problem)
