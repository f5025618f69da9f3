"""Rich Text files, as they read with tracked changes accepted."""

import re
from collections.abc import Iterator
from pathlib import Path

from striprtf.striprtf import font_table_group, rtf_to_text

from qfsum_plugin.documents.converted import Converted
from qfsum_plugin.documents.limits import MB, check_limit, read_bytes
from qfsum_plugin.documents.writer import Writer, table_row
from qfsum_plugin.errors import QfsumError

MAX_MEGABYTES = 200
MAX_MEGABYTES_WITHOUT_PICTURES = 30

# Stand-ins that survive striprtf, whose own output does not tell these from ordinary text.
_CELL, _LINE, _HEADING = "\ufdd0", "\ufdd1", "\ufdd2"
_STAND_INS = {"cell": _CELL, "nestcell": _CELL, "line": _LINE, "nestrow": r"\par "}
_UNSEEN_STYLES = ("deleted", "v", "mvfmf")
_UNSEEN_GROUPS = ("pict", "objdata", "themedata", "datastore", "fldinst", "listtext")
_WORDS = "|".join((*_STAND_INS, *_UNSEEN_STYLES, *_UNSEEN_GROUPS, "outlinelevel", "plain", "bin"))
_TOKEN = re.compile(rf"\\[\\{{}}]|\{{|\}}|\\({_WORDS})(?![a-zA-Z])(\d{{1,10}})? ?")
_FONT_CHARSET = re.compile(r"(\\f\d+)[^;]{0,100}?(\\fcharset\d+)")
_RAW_BYTE = re.compile("[\x80-\xff]")


def read(path: Path) -> Iterator[Converted]:
    source = read_bytes(path, MAX_MEGABYTES).removeprefix(b"\xef\xbb\xbf").decode("latin-1")
    if not source.lstrip().startswith(r"{\rtf"):
        raise QfsumError("it is not an RTF file, though its name says so")
    source = "".join(_visible(source))
    check_limit("its text", len(source) / MB, MAX_MEGABYTES_WITHOUT_PICTURES, "MB")
    if table := font_table_group(source):
        # striprtf gives a font that names no character set the next one's, after a slow search.
        fonts = "".join(f"{font}{charset} A;" for font, charset in _FONT_CHARSET.findall(table))
        source = source.replace(table, rf"{{\fonttbl{fonts}}}", 1)
    # striprtf applies the file's code page only to escaped bytes.
    source = _RAW_BYTE.sub(lambda byte: rf"\'{ord(byte[0]):x}", source)
    text = rtf_to_text(source, errors="replace")
    # RTF spells an emoji or a rare Chinese character as two UTF-16 halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    writer = Writer()
    for block in text.replace(_LINE, "\v").replace("\r", "\n").split("\n"):
        line = block.replace(_HEADING, "").replace("\v", "\n")
        if _CELL in line:
            writer.paragraph(table_row(line.split(_CELL)))
        else:
            (writer.heading if _HEADING in block else writer.paragraph)(line)
    yield writer.finish()


def _visible(source: str) -> Iterator[str]:
    """The source without deleted or hidden text and link addresses, which striprtf would keep,
    and without pictures, which it would read slowly."""
    hidden_by: frozenset[str] = frozenset()
    outer: list[frozenset[str]] = []
    position = 0
    while token := _TOKEN.search(source, position):
        if not hidden_by:
            yield source[position : token.start()]
        position = token.end()
        word, number = token.groups()
        if token[0] == "{":
            outer.append(hidden_by)
            yield "{"
        elif token[0] == "}":
            hidden_by = outer.pop()
            yield "}"
            if not outer:
                return
        elif word == "bin":
            position += int(number or 0)
        elif word == "plain":
            hidden_by = hidden_by.difference(_UNSEEN_STYLES)
        elif word in _UNSEEN_STYLES or word in _UNSEEN_GROUPS:
            hidden_by = hidden_by - {word} if number == "0" else hidden_by | {word}
        elif word == "outlinelevel":
            yield _HEADING if number != "9" and not hidden_by else ""  # Level 9 is body text.
        elif not hidden_by:
            yield _STAND_INS.get(word, token[0])
        if word:
            yield r"\qfsum "  # Ends the control word before, which would run into the text after.
    raise QfsumError("it is damaged: it ends in the middle")
