"""LCSTS: the original files, which only look like XML, and headerless TSV copies."""

import re
from collections.abc import Iterable, Iterator

from qfsum_plugin.corpora.record import MAX_DOCUMENT_LENGTH, NOT_UTF8
from qfsum_plugin.corpora.row import Row
from qfsum_plugin.corpora.textfile import Lines, at_line
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.text.words import count_words, is_chinese

DOC_START = re.compile(r"\s*<doc id=\"?([^>\"]*)\"?>")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
# Raw copies have bare quotation marks, which a CSV reader would run across lines.
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')
_SAMPLE_LINES = 20
MIN_RATING = 3  # By custom, the pairs that annotators rated lower are not used.


def is_lcsts(row: Row) -> bool:
    """Whether a rated row is from LCSTS or a copy of it. Other data's ratings mean other things."""
    its_names = {"human_label", "short_text"} & set(map(str, row.names.values()))
    return len(its_names) + is_chinese(str(row.get("document"))) >= 2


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


def looks_like_pairs(lines: Lines) -> bool:
    """Tabs in prose only indent, or follow a bullet, a number or a speaker's name."""
    if not all("\t" in line.strip() for line in lines.filled(2)):
        return False
    rows = list(map(_cells, lines.filled(_SAMPLE_LINES)))
    firsts = [cells[0] for cells in rows if len(cells) > 1]
    phrases = sum(count_words(cell) > 2 for cell in firsts)
    are_ids = len(set(firsts)) == len(firsts) and all(cell[-1:].isalnum() for cell in firsts)
    return len(firsts) >= max(2, 0.8 * len(rows)) and (are_ids or phrases > len(firsts) / 2)


def check_column_order(lines: Lines, path: str) -> None:
    """A few bodies may be shorter than their headlines, so the sample decides as a whole."""
    pairs = [cells for cells in map(_cells, lines.filled(_SAMPLE_LINES)) if len(cells) > 1]
    excess = [len(summary) - len(text) for summary, text, *_ in pairs]
    if sum(excess) > 0 or sum(each > 0 for each in excess) > len(excess) / 2:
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
            names = ("summary", "document", "human_label")
            yield Row(dict(zip(names, cells, strict=False)), where)
        else:
            problem = f"expected summary<TAB>text, or a header row, but found {len(cells)} cell(s)"
            yield Row(where=where, problem=NOT_UTF8 if "\0" in line else problem)
