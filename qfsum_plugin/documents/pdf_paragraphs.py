"""Joins the lines of a PDF into paragraphs, across columns and pages."""

import functools
import itertools
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass, field

from qfsum_plugin.documents.pdf_layout import LARGER, SMALLER, Column
from qfsum_plugin.documents.pdf_lines import Line
from qfsum_plugin.documents.writer import Writer, gap_between, is_finished
from qfsum_plugin.text import hyphens
from qfsum_plugin.text.lines import width

_BULLET = re.compile(r"[•▪◦●■□○‣·]\s*|[-–*o] (?=[A-Z])")
_ITEM_NUMBER = re.compile(r"[(\[（]?(?:\d{1,2}|[a-z]|[一二三四五六七八九十]+)(?:[.)\]] |[、）])")
_CAPTION = re.compile(r"(?:Figure|Fig\.|Table|图|圖|表) ?\d")
_FIGURES = re.compile(r"\d%? [-+$£€]?[\d.,]*\d%?$")
_MAX_INTERRUPTIONS = 30


@dataclass(slots=True)
class _Paragraph:
    lines: list[tuple[int, Line]] = field(default_factory=list)  # Each with its page.
    ends_at_margin: bool = False

    @property
    def last(self) -> Line:
        return self.lines[-1][1]


def write_paragraphs(pages: list[list[Column]], size: float, writer: Writer) -> None:
    paragraphs = _paragraphs(pages, size)
    words, marked = _Words(paragraphs), writer.document.pages
    for paragraph, following in itertools.zip_longest(paragraphs, paragraphs[1:]):
        first = paragraph.lines[0][1]
        if bullet := _BULLET.match(first.text):
            first.text = first.text[bullet.end() :]
        previous, start, end = None, None, 0
        for page, group in itertools.groupby(paragraph.lines, key=lambda pair: pair[0]):
            parts: list[str] = []
            for _, line in group:
                parts += words.gap(previous, line) if previous else "\n\n", line.text
                previous = line
            if not (text := "".join(parts[1:])):
                continue
            offset = writer.write(text, "\n\n" if start is None else parts[0])
            start, end = offset if start is None else start, offset + len(text)
            if not marked or marked[-1][1] != page:
                marked.append((offset, page))
        if start is not None and not bullet and _is_heading(paragraph, following, size):
            writer.document.headings.append((start, end))


def _paragraphs(pages: list[list[Column]], size: float) -> list[_Paragraph]:
    leading = _usual_leading(pages)
    paragraphs: list[_Paragraph] = []
    for number, page in enumerate(pages, 1):
        for column in page:
            above, margin = None, _right_margin(column)
            for line in column:
                if above is None:
                    home = _interrupted(paragraphs, line)
                elif home:
                    home.ends_at_margin = _is_full(above, line, margin)
                    is_spaced = above.y - line.y > 1.3 * leading * max(above.size, size)
                    home = home if _continues(home, line, is_spaced) else None
                    if home is None and line.text[0].islower():
                        home = _interrupted(paragraphs, line)
                if home is None:
                    paragraphs.append(home := _Paragraph())
                home.lines.append((number, line))
                above = line
            if home and above:
                is_long = len(column) > 1 or above.right - above.left > 22 * above.size
                home.ends_at_margin = is_long and _is_full(above, above, margin)
    return paragraphs


def _usual_leading(pages: list[list[Column]]) -> float:
    """The distance between the lines of a paragraph, in type sizes."""

    def distances() -> Iterator[float]:
        for column in itertools.chain.from_iterable(pages[:: len(pages) // 10 + 1]):
            for above, below in itertools.pairwise(column):
                if not is_finished(above.text):
                    yield (above.y - below.y) / below.size

    found = sorted(distances())
    return found[len(found) // 3] if found else 1.2


def _right_margin(column: Column) -> float:
    """Not quite the furthest line, which may be a wider title or abstract."""
    return sorted([line.right for line in column])[len(column) * 3 // 4]


def _is_full(line: Line, following: Line, margin: float) -> bool:
    """Whether `line` is prose that ended only because the next word did not fit."""
    length, text = line.right - line.left, line.text
    if length < 7 * line.size or (text[-1] in "0123456789%" and _FIGURES.search(text[-30:])):
        return False
    if line.right < margin - 0.15 * length:
        word = following.text.find(" ", 0, 20) + 1
        if line.right + word * line.size / 2 < margin - 0.15 * length:
            return False
    return length < 0.62 * line.size * width(text)  # A table's row is mostly space.


def _continues(paragraph: _Paragraph, line: Line, is_spaced: bool) -> bool:
    last = paragraph.last
    if _BULLET.match(line.text):
        return False
    if last.is_hyphenated:
        return True
    if not _same_size(last, line) and (
        is_spaced or not paragraph.ends_at_margin or last.text.isascii()
    ):
        return False
    if is_finished(last.text) or last.text[-1] in ":;：；":
        is_indented = line.left - last.left > line.size / 2
        is_apart = is_spaced or is_indented or _ITEM_NUMBER.match(line.text)
        return paragraph.ends_at_margin and not is_apart
    if line.text[0].islower() or last.text[-1] in ",，、":
        return not _ITEM_NUMBER.match(line.text)
    is_next_item = _ITEM_NUMBER.match(line.text) and _ITEM_NUMBER.match(paragraph.lines[0][1].text)
    return paragraph.ends_at_margin and not is_spaced and not is_next_item


def _interrupted(paragraphs: list[_Paragraph], line: Line) -> _Paragraph | None:
    """The unfinished paragraph that `line` takes up again, past any footnotes and captions."""
    if _CAPTION.match(line.text):
        return None
    for paragraph in paragraphs[: -_MAX_INTERRUPTIONS - 1 : -1]:
        last = paragraph.last
        if _same_size(last, line) and not _CAPTION.match(paragraph.lines[0][1].text):
            is_open = not is_finished(last.text) and _continues(paragraph, line, False)
            return paragraph if is_open else None
        if last.size > line.size:
            break
    return None


def _same_size(first: Line, second: Line) -> bool:
    return SMALLER < first.size / second.size < 1 / SMALLER


def _is_heading(paragraph: _Paragraph, following: _Paragraph | None, size: float) -> bool:
    """Larger than the body, or a few words alone above a paragraph."""
    last = paragraph.last
    if len(paragraph.lines) > 3 or not following or last.text[-1:] in ".。,，;；:：":
        return False
    if last.size > LARGER * size:
        return True
    first = last.text[0]
    is_short = len(paragraph.lines) == 1 and len(last.text.encode()) < 60
    is_label = is_short and not is_finished(last.text) and not last.text[-1].isdigit()
    return is_label and first.isalnum() and not first.islower() and len(following.lines) > 1


class _Words:
    """The document's own words, which tell "self-locking" from "loca-tion" at a line's end."""

    def __init__(self, paragraphs: list[_Paragraph]) -> None:
        self._paragraphs = paragraphs

    @functools.cached_property
    def _known(self) -> set[str]:
        lines = (line for paragraph in self._paragraphs for _, line in paragraph.lines)
        text = "".join([line.text + ("\0" if line.is_hyphenated else " ") for line in lines])
        return {word.strip(string.punctuation) for word in set(text.lower().split())}

    def gap(self, above: Line, below: Line) -> str:
        if not above.is_hyphenated:
            return gap_between(above.text, below.text)
        start = above.text.rpartition(" ")[2].lstrip(string.punctuation).lower()
        end = below.text.partition(" ")[0].rstrip(string.punctuation).lower()
        if start + end in self._known:
            return ""
        are_words = min(len(start), len(end)) > 3 and {start, end} <= self._known
        is_compound = are_words or f"{start}-{end}" in self._known
        return hyphens.mend(above.text, below.text) or "-" * is_compound
