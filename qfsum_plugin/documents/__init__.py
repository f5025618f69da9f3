"""One file a format, each turning a file into text."""

import importlib
from collections.abc import Iterator
from pathlib import Path

from qfsum_plugin.documents.converted import Converted
from qfsum_plugin.documents.limits import explain
from qfsum_plugin.errors import QfsumError

__all__ = ["Converted", "is_document", "read_documents", "refuse_unread_format"]


def _by_suffix(table: dict[str, str]) -> dict[str, str]:
    return {suffix: value for value, suffixes in table.items() for suffix in suffixes.split()}


# Modules by name, so that a library is imported only when its format is met.
_READERS = _by_suffix(
    {
        "webpage": ".html .htm .xhtml",
        "pdf": ".pdf",
        "word": ".docx .docm",
        "rtf": ".rtf",
        "markdown": ".md .markdown",
        "subtitles": ".srt .vtt",
        "mail": ".eml .mbox",
    }
)
_ADVICE = _by_suffix(
    {
        "save it as .docx or PDF": ".doc .dot .dotx .odt .pages .wps .wpd .one",
        "save it as CSV": ".xls .xlsx .xlsm .xlsb .ods .numbers",
        "save it as PDF": ".ppt .pptx .pps .ppsx .odp .key .ps .xps .ofd .caj .tex",
        "convert it to PDF or text": ".epub .mobi .azw .azw3 .djvu .chm",
        "save it as HTML": ".mht .mhtml .webarchive .ipynb",
        "save it as .eml or .mbox": ".msg .emlx .pst .ost",
        "convert it to .srt or .vtt": ".ass .ssa .sub .sbv .ttml",
        "run OCR on it first": ".png .jpg .jpeg .gif .bmp .tif .tiff .webp .heic .avif .svg",
        "transcribe it first": ".mp3 .wav .m4a .flac .ogg .mp4 .mov .mkv .avi .webm",
        "unpack it first": ".rar .7z",
    }
)


def is_document(path: Path) -> bool:
    return path.suffix.lower() in _READERS


def refuse_unread_format(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in _ADVICE:
        raise QfsumError(f"{path}: qfsum does not read {suffix} files; {_ADVICE[suffix]}")


def read_documents(path: Path) -> Iterator[Converted]:
    """One document for a file, or one for each message of a mailbox."""
    reader = importlib.import_module(f"{__name__}.{_READERS[path.suffix.lower()]}")
    try:
        yield from reader.read(path)
    except Exception as error:  # Parsers meet a damaged file with errors of every type.
        raise QfsumError(f"{path}: {explain(error)}") from error
