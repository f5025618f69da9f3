"""One file a format, each turning a file into text."""

import importlib
from collections.abc import Iterator
from pathlib import Path

from qfsum_plugin.documents.converted import Converted
from qfsum_plugin.errors import QfsumError

__all__ = ["Converted", "is_document", "read_documents", "refuse_unread_format"]

# Modules by name, so that a library is imported only when its format is met.
_READERS = {
    "webpage": ".html .htm .xhtml",
    "pdf": ".pdf",
    "word": ".docx",
    "rtf": ".rtf",
    "markdown": ".md .markdown",
    "subtitles": ".srt .vtt",
    "mail": ".eml .mbox",
}
_UNREAD = {
    "an old Word file; save it as .docx or PDF": ".doc .dot",
    "a spreadsheet; save it as CSV": ".xls .xlsx .xlsm .ods .numbers",
    "a presentation; save it as PDF": ".ppt .pptx .pps .ppsx .odp .key",
    "an e-book; convert it to PDF or text": ".epub .mobi .azw3 .djvu",
    "an image; run OCR on it first": ".png .jpg .jpeg .gif .bmp .tif .tiff .webp .heic .svg",
}


def _by_suffix(table: dict[str, str], path: Path) -> str | None:
    return next((key for key, ends in table.items() if path.suffix.lower() in ends.split()), None)


def is_document(path: Path) -> bool:
    return _by_suffix(_READERS, path) is not None


def refuse_unread_format(path: Path) -> None:
    if kind := _by_suffix(_UNREAD, path):
        raise QfsumError(
            f"{path}: qfsum does not read {path.suffix.lower()} files, as it is {kind}"
        )


def read_documents(path: Path) -> Iterator[Converted]:
    """One document for a file, or one for each message of a mailbox."""
    yield from importlib.import_module(f"{__name__}.{_by_suffix(_READERS, path)}").read(path)
