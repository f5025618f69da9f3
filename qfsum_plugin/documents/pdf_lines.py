"""The lines of a PDF page, with their places on it."""

import bisect
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import pypdfium2
import pypdfium2.raw as pdfium

from qfsum_plugin.documents.writer import is_finished, one_line
from qfsum_plugin.text.lines import Span

BREAK_HYPHEN = "\ufffe"  # PDFium's mark for a hyphen that ends a line.
# Ligatures, and the look-alike radicals that some programs write for Chinese characters.
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufb06\u2e80-\u2fdf]")
_SYMBOL_FONT = re.compile("[\uf020-\uf0ff]")  # Word's bullets.
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_MIN_COLUMN_LINES = 4

type Box = tuple[float, float, float, float]  # Left, right, bottom and top.


@dataclass(slots=True)
class Line:
    """Lengths are in points, and `y` grows upwards. `size` is the height of the type."""

    text: str
    left: float
    right: float
    y: float
    size: float
    is_hyphenated: bool
    is_near_edge: bool


class _Page:
    """A page's text, with the box of each character as seen with the text upright."""

    def __init__(self, text_page: pypdfium2.PdfTextPage) -> None:
        self._handle, self._rectangle = text_page.raw, pdfium.FS_RECTF()
        self.text = text_page.get_text_range()
        self._is_aligned = len(self.text) == text_page.count_chars()
        self._astral = [] if self._is_aligned else [m.start() for m in _ASTRAL.finditer(self.text)]
        self.turns = sorted(self.turns_at(len(self.text) * n // 6) for n in range(1, 6))[2]
        left, bottom, right, top = text_page.page.get_bbox()
        _, _, bottom, top = self._upright((left, right, bottom, top))
        self._foot, self._head = bottom + 0.2 * (top - bottom), top - 0.17 * (top - bottom)

    def _upright(self, box: Box) -> Box:
        for _ in range(self.turns):
            box = -box[3], -box[2], box[0], box[1]
        return box

    def _index(self, offset: int) -> int:
        """PDFium counts in UTF-16, and counts some characters that it leaves out of the text."""
        offset += bisect.bisect_left(self._astral, offset)
        return pdfium.FPDFText_GetCharIndexFromTextIndex(self._handle, offset)

    def turns_at(self, offset: int) -> int:
        while offset and self.text[offset].isspace():  # Spaces that PDFium adds have no angle.
            offset -= 1
        angle = pdfium.FPDFText_GetCharAngle(self._handle, self._index(offset))
        return round(max(angle, 0) / (math.pi / 2)) % 4

    def box(self, offset: int) -> Box:
        found = self._rectangle
        index = offset if self._is_aligned else self._index(offset)
        pdfium.FPDFText_GetLooseCharBox(self._handle, index, found)
        box = found.left, found.right, found.bottom, found.top
        return self._upright(box) if self.turns else box

    def line(self, start: int, end: int) -> Line | None:
        raw = self.text[start:end]
        text = raw.strip()
        if not text:
            return None
        start += raw.index(text[0])
        last = start + len(text) - 1
        left, _, bottom, top = self.box(start)
        _, right, last_bottom, last_top = self.box(last)
        size = top - bottom
        if abs(last_bottom - bottom) > 3 * size and self.turns_at(start) != self.turns:
            return None  # A stamp up the margin, or a watermark.
        # The ends may be a bullet or a footnote's mark, and Chinese glyphs may differ in height.
        if abs(last_top - last_bottom - size) > 0.1 * size or text[0] > "\u2e80":
            offsets = (start + len(text) * n // 6 for n in range(1, 6))
            boxes = sorted((self.box(n - self.text[n].isspace()) for n in offsets), key=_height)
            size, bottom = _height(boxes[3]) or size, boxes[3][2]
        is_hyphenated = text[-1] in "\ufffe\u00ad"
        if not text.isascii():
            text = _PRESENTATION_FORMS.sub(_plain_form, _SYMBOL_FONT.sub("•", text))
        text = one_line(text)
        is_near_edge = not self._foot < bottom < self._head
        return (
            Line(text, left, right, bottom, size or 1, is_hyphenated, is_near_edge)
            if text
            else None
        )


def _height(box: Box) -> float:
    return box[3] - box[2]


def _plain_form(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


def read_lines(text_page: pypdfium2.PdfTextPage) -> list[Line]:
    """In the order in which the file draws them."""
    if not text_page.count_chars() or not (page := _Page(text_page)).text:
        return []
    spans, start = [], 0
    for piece in page.text.replace(BREAK_HYPHEN, "\n").split("\n"):
        spans.append((start, start + len(piece) + 1))
        start += len(piece) + 1
    lines: list[Line] = []
    for span in _split_columns(page, spans):
        if not (line := page.line(*span)):
            continue
        last = lines[-1] if lines else None
        # PDFium ends a line at a superscript.
        if last and abs(line.left - last.right) < last.size > 1.5 * abs(line.y - last.y):
            last.text += " " * (line.left - last.right > last.size / 6) + line.text
            last.right, last.is_hyphenated = line.right, line.is_hyphenated
        else:
            lines.append(line)
    return lines


def _split_columns(page: _Page, spans: list[Span]) -> list[Span]:
    """Where a file draws two columns row by row, PDFium joins each pair of lines into one."""
    start, end = sorted(spans, key=lambda span: span[0] - span[1])[len(spans) // 4]
    third = (end - start) // 3
    gutter = next(_wide_spaces(page, start + third, end - third), None)
    if gutter is None:
        return spans
    edge = page.box(gutter + 1)[0] - 2
    cuts = [
        next((at for at in _wide_spaces(page, *span) if page.box(at + 1)[0] > edge), span[1])
        for span in spans
    ]
    left = [(start, cut) for (start, _), cut in zip(spans, cuts, strict=True)]
    right = [(cut, end) for (_, end), cut in zip(spans, cuts, strict=True) if cut < end]
    # A table has gutters too, but its cells seldom run on into the row below.
    running_on = sum(
        len(above.encode()) > 24 and not is_finished(above) and not below[:1].isupper()
        for above, below in itertools.pairwise(page.text[slice(*span)].strip() for span in right)
        if below[:1].isalpha()
    )
    if len(right) < _MIN_COLUMN_LINES or 2 * running_on < len(right) - 1:
        return spans
    count = sum(start < right[-1][0] for start, _ in left)
    return left[:count] + right + left[count:]


def _wide_spaces(page: _Page, start: int, end: int) -> Iterator[int]:
    while (start := page.text.find(" ", start + 1, end - 2)) > 0:
        _, right, bottom, top = page.box(start - 1)
        if top > bottom and page.box(start + 1)[0] - right > 1.2 * (top - bottom):
            yield start
