"""PDF files: the limits, and the steps from pages to paragraphs."""

import contextlib
import re
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path

import pypdfium2
import pypdfium2.raw as pdfium

from qfsum_plugin.documents.converted import Converted
from qfsum_plugin.documents.limits import MB, check_limit, check_text_length, read_bytes
from qfsum_plugin.documents.pdf_layout import body_size, in_reading_order, without_running_heads
from qfsum_plugin.documents.pdf_lines import Line, read_lines
from qfsum_plugin.documents.pdf_paragraphs import write_paragraphs
from qfsum_plugin.documents.writer import Writer
from qfsum_plugin.errors import QfsumError

MAX_MEGABYTES = 500
MAX_PAGES = 5000
MAX_UNPACKED_MEGABYTES = 50  # Of one page's drawing commands.

_NO_TEXT = "the PDF has no text, so it may be a scan; run OCR on it first"
_STREAM = re.compile(rb"stream(?<!endstream)\r?\n")
# Pictures, attachments, fonts and colour profiles.
_NEVER_PARSED = re.compile(rb"/Subtype\s*/Image|/Type\s*/EmbeddedFile|/Length1|/N [134]\b")
_BEST_COMPRESSION = 1032
_LOCK = threading.Lock()  # PDFium crashes if two threads use it, even on different files.


def read(path: Path) -> Iterator[Converted]:
    data = read_bytes(path, MAX_MEGABYTES)
    _check_unpacked_size(data)
    with _LOCK, contextlib.closing(_open(data)) as document:
        check_limit("the PDF", len(document), MAX_PAGES, "pages")
        pages = list(_read_pages(document))
    if not any(pages):
        raise QfsumError(_NO_TEXT)
    size, writer = body_size(pages), Writer()
    write_paragraphs(list(map(in_reading_order, without_running_heads(pages, size))), size, writer)
    yield writer.finish(if_empty=_NO_TEXT)


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise QfsumError("the PDF needs a password; save a copy without one") from error
        raise


def _read_pages(document: pypdfium2.PdfDocument) -> Iterator[list[Line]]:
    length = 0
    for index in range(len(document)):
        with contextlib.closing(document[index]) as page:
            text_page = page.get_textpage()
            length += text_page.count_chars()
            check_text_length(length * 9 // 10)  # A tenth may be line ends and running heads.
            yield read_lines(text_page)


def _check_unpacked_size(data: bytes) -> None:
    """PDFium unpacks a stream whole, and a megabyte can unpack to a gigabyte."""
    limit, end = MAX_UNPACKED_MEGABYTES * MB, 0
    while (stream := _STREAM.search(data, end)) and (
        end := data.find(b"endstream", stream.end())
    ) > 0:
        header = data[max(0, stream.start() - 1000) : stream.start()].rpartition(b" obj")[2]
        if (end - stream.end()) * _BEST_COMPRESSION > limit and not _NEVER_PARSED.search(header):
            with contextlib.suppress(zlib.error):
                size = len(zlib.decompressobj().decompress(data[stream.end() : end], limit + 1))
                check_limit("an unpacked page", size / MB, MAX_UNPACKED_MEGABYTES, "MB")
