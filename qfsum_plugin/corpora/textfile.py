"""Lines of text from a file, a gzipped file or standard input."""

import gzip
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from qfsum_plugin.errors import QfsumError

MAX_LINE_LENGTH = 16_000_000


def read_lines(path: str) -> Iterator[str]:
    """Bad bytes become surrogates, so that they spoil one record and not the file.

    A line over the limit is cut just past it, and the rest is never held in memory.
    """
    opener = gzip.open if path.lower().endswith(".gz") else open
    try:
        with (
            _standard_input()
            if path == "-"
            else opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape")
        ) as file:
            while line := file.readline(MAX_LINE_LENGTH + 1):
                yield line
                while len(line) > MAX_LINE_LENGTH and not line.endswith("\n"):
                    line = file.readline(MAX_LINE_LENGTH + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise QfsumError(f"{path} is damaged or is not gzipped ({error})") from error


def _standard_input() -> IO[str]:
    return open(sys.stdin.fileno(), encoding="utf-8-sig", errors="surrogateescape", closefd=False)


def suffix(path: str) -> str:
    return Path(path.lower().removesuffix(".gz")).suffix


def at_line(path: str, number: int) -> str:
    return f"{'standard input' if path == '-' else path}, line {number}"
