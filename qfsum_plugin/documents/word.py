"""Word files, as they read with tracked changes accepted."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

import docx
from docx.oxml.ns import qn
from lxml import etree

from qfsum_plugin.documents.converted import Converted
from qfsum_plugin.documents.limits import MB, check_limit, read_at_most, read_bytes
from qfsum_plugin.documents.markup import Element
from qfsum_plugin.documents.writer import Writer, table_row
from qfsum_plugin.errors import QfsumError

MAX_MEGABYTES = 500
MAX_UNPACKED_MEGABYTES = 100
MAX_TAGS = 5_000_000
MAX_PARTS = 20_000

_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
# Macro-enabled and "strict" files differ only in these names, which python-docx does not know.
_PLAIN_NAMES = {
    b"ms-word.document.macroEnabled": b"openxmlformats-officedocument.wordprocessingml.document",
    b"purl.oclc.org/ooxml/wordprocessingml": b"schemas.openxmlformats.org/wordprocessingml/2006",
    b"purl.oclc.org/ooxml/officeDocument": b"schemas.openxmlformats.org/officeDocument/2006",
}
_PARAGRAPH, _TABLE, _ROW, _CELL, _TEXT = map(qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:t"))
_STYLE, _VALUE = f"{qn('w:pPr')}/{qn('w:pStyle')}", qn("w:val")
_CHARACTERS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# Deleted and moved text, pinyin above characters, and the second copy of each text box.
_UNREAD = (qn("w:del"), qn("w:moveFrom"), qn("w:rt"), "{*}Fallback")
_HIDDEN_RUNS = ".//w:vanish[not(@w:val='0' or @w:val='false')]/../parent::w:r"


def read(path: Path) -> Iterator[Converted]:
    document = docx.Document(_without_media(read_bytes(path, MAX_MEGABYTES)))
    body = document.element.body
    for run in body.xpath(_HIDDEN_RUNS):
        run.clear()
    etree.strip_elements(body, *_UNREAD)
    for box in reversed(list(body.iter(qn("w:txbxContent")))):
        # A text box is anchored inside a paragraph, often in the middle of a sentence.
        for anchor in list(box.iterancestors(_PARAGRAPH))[:1]:
            anchor.addnext(box)
    styles = {s.styleId: (s.name_val or "").lower() for s in document.styles.element.style_lst}
    writer = Writer()
    _write(body, styles, writer)
    yield writer.finish()


def _without_media(data: bytes) -> io.BytesIO:
    """A copy of checked size, as python-docx unpacks every part and trusts the stated sizes."""
    if data.startswith(_OLD_CONTAINER):
        raise QfsumError("it needs a password, or is an old .doc file; save a plain .docx copy")
    copy, tags, what = io.BytesIO(), 0, "its unpacked text"
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(copy, "w") as target:
        parts = {part.filename: part for part in source.infolist()}
        check_limit("the file", len(parts), MAX_PARTS, "parts")
        wanted = {name for name in parts if name.lower().endswith((".xml", ".rels"))}
        size = sum(parts[name].file_size for name in wanted)
        check_limit(what, size / MB, MAX_UNPACKED_MEGABYTES, "MB")
        for name in parts:
            content = b""
            if name in wanted:
                with source.open(name) as part:
                    content = read_at_most(part, MAX_UNPACKED_MEGABYTES, what)
                tags += content.count(b"<")
                check_limit(what, tags, MAX_TAGS, "tags")
            head = content[:20_000]
            for unknown, plain in _PLAIN_NAMES.items():
                head = head.replace(b"/" + unknown, b"/" + plain)
            target.writestr(name, head + content[20_000:])
    return copy


def _write(parent: Element, styles: dict[str, str], writer: Writer) -> None:
    for child in parent:
        if child.tag == _PARAGRAPH:
            style = child.find(_STYLE)
            name = "" if style is None else styles.get(style.get(_VALUE), "")
            if name.startswith(("heading", "title", "subtitle")):
                writer.heading(_text(child))
            elif not name.startswith(("toc ", "table of figures")):
                writer.paragraph(_text(child))
        elif child.tag == _ROW and (cells := _one_line_cells(child)):
            writer.paragraph(table_row(cells))
        else:
            _write(child, styles, writer)


def _one_line_cells(row: Element) -> list[str]:
    """Empty where a cell has several paragraphs, which are then read one by one."""
    cells = [[t for p in c.iter(_PARAGRAPH) if (t := _text(p))] for c in row.iter(_CELL)]
    if len(cells) == 1 or row.find(f".//{_TABLE}") is not None:
        return []
    return [] if any(len(cell) > 1 for cell in cells) else ["".join(cell) for cell in cells]


def _text(paragraph: Element) -> str:
    """Unlike python-docx's `text`, this includes insertions, fields and content controls."""
    parts = paragraph.iter(_TEXT, qn("m:t"), *_CHARACTERS)
    return "".join([_CHARACTERS.get(part.tag) or part.text or "" for part in parts])
