"""Builds the text of a document, block by block."""

import re
from collections.abc import Iterable

from qfsum_plugin.documents.converted import Converted
from qfsum_plugin.documents.limits import check_text_length
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.text.lines import blocks
from qfsum_plugin.text.words import HAN, is_chinese

_UNSPACED = re.compile(f"[{HAN}\u3001-\u303f\uff01-\uff5e]")
_FINISHED = re.compile(r"[.!?。！？…][\"'”’)\]」』）]{0,3}$")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\ufeff\ufffc\ufffe\uffff]")


def is_finished(text: str) -> bool:
    return bool(_FINISHED.search(text[-4:]))


def gap_between(before: str, after: str) -> str:
    """What replaces a line break inside a paragraph: a space, except in Chinese or after a dash."""
    if before[-1:] in "-–—" and before[-2:-1].isalnum():
        return ""
    ends = before[-1:] + after[:1]
    wide = 0 if ends.isascii() else len(_UNSPACED.findall(ends))
    return "" if wide == 2 or (wide and is_chinese(before[-30:] + after[:30])) else " "


def one_line(text: str) -> str:
    if text.isprintable():
        return " ".join(text.split()) if "  " in text else text.strip()
    parts: list[str] = []
    for line in _INVISIBLE.sub("", text).split("\n"):
        if line := " ".join(line.split()):
            parts += (gap_between(parts[-1], line), line) if parts else (line,)
    return "".join(parts)


def table_row(cells: Iterable[str]) -> str:
    filled = [text for cell in cells if (text := one_line(cell))]
    marked = (
        text + ("" if is_finished(text) or text[-1] in ":：" else ";") for text in filled[:-1]
    )
    return " ".join([*marked, *filled[-1:]])


class Writer:
    def __init__(self) -> None:
        self.document = Converted("")
        self._parts: list[str] = []
        self._length = 0

    def write(self, text: str, gap: str = "\n\n") -> int:
        """Append one clean line, by default as a new block, and return its offset."""
        gap = gap if self._parts else ""
        self._parts += gap, text
        self._length += len(gap) + len(text)
        check_text_length(self._length)
        return self._length - len(text)

    def paragraph(self, text: str) -> None:
        """A line break in `text` ends a block, unless it only wraps a sentence."""
        for start, end in blocks(text) if "\n" in text else [(0, len(text))]:
            if line := one_line(text[start:end]):
                self.write(line)

    def heading(self, text: str) -> None:
        if line := one_line(text):
            start = self.write(line)
            self.document.headings.append((start, start + len(line)))

    def finish(self, title: str = "", if_empty: str = "there is no text in it") -> Converted:
        """Without a `title`, a heading that opens the document is its title."""
        document = self.document
        document.text = "".join(self._parts)
        if not document.text:
            raise QfsumError(if_empty)
        if not title and document.headings and document.headings[0][0] == 0:
            title = document.text[: document.headings[0][1]]
        document.title = one_line(title)
        return document
