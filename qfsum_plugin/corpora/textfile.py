"""Lines of text from a file, a compressed file or standard input."""

import itertools
import lzma
import sys
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from typing import IO

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.files import is_compressed, opener

MAX_LINE_LENGTH = 16_000_000
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError)


def read_lines(path: str) -> Iterator[str]:
    """Bad bytes become surrogates, so that they spoil one record and not the file.

    A line over the limit is cut just past it, and the rest is never held in memory.
    """
    with open_text(path) as file:
        while line := file.readline(MAX_LINE_LENGTH + 1):
            yield line
            while len(line) > MAX_LINE_LENGTH and not line.endswith("\n"):
                line = file.readline(MAX_LINE_LENGTH + 1)


@contextmanager
def open_text(path: str) -> Iterator[IO[str]]:
    decoding = {"encoding": "utf-8-sig", "errors": "surrogateescape"}
    source, options = (sys.stdin.fileno(), {"closefd": False}) if path == "-" else (path, {})
    with opener(path)(source, "rt", **decoding, **options) as file:
        try:
            yield file
        except DAMAGE as error:
            if not is_compressed(path):
                raise
            problem = f"{path} is damaged, or is not compressed as its name says ({error})"
            raise QfsumError(problem) from error


class Lines(Iterator[str]):
    """Lines that can be looked at first. A pipe is read only as far as one looks."""

    def __init__(self, lines: Iterator[str]) -> None:
        (self._lines,) = itertools.tee(lines, 1)

    def __next__(self) -> str:
        return next(self._lines)

    def ahead(self) -> Iterator[str]:
        """The coming lines, which stay unread."""
        return itertools.tee(self._lines, 1)[0]

    def filled(self, count: int) -> Iterator[str]:
        """The next `count` of them that are not blank."""
        return itertools.islice(filter(str.strip, itertools.islice(self.ahead(), 1000)), count)


def shown(path: str) -> str:
    return "standard input" if path == "-" else path


def at_line(path: str, number: int) -> str:
    return f"{shown(path)}, line {number}"
