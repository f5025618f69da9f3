"""How much of a file is read, and what is said when it cannot be."""

from pathlib import Path
from typing import IO

from qfsum_plugin.errors import QfsumError

MB = 1_000_000
MAX_TEXT_LENGTH = 2_000_000  # The longest document that can be summarized.


def check_limit(what: str, amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise QfsumError(f"{what} is over the limit of {limit:,} {unit}")


def check_text_length(length: int) -> None:
    check_limit("the text", length, MAX_TEXT_LENGTH, "characters; split the file")


def read_at_most(file: IO[bytes], megabytes: int, what: str) -> bytes:
    """In pieces, because one large read would reserve the whole limit for a small file."""
    pieces = []
    while piece := file.read(MB):
        pieces.append(piece)
        check_limit(what, len(pieces), megabytes, "MB")
    return b"".join(pieces)


def read_bytes(path: Path, megabytes: int) -> bytes:
    check_limit("the file", path.stat().st_size / MB, megabytes, "MB")
    with path.open("rb") as file:
        data = read_at_most(file, megabytes, "the file")
    if not data:
        raise QfsumError("the file is empty")
    return data


def explain(error: Exception) -> str:
    if isinstance(error, QfsumError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return str(error.strerror).lower()
    if isinstance(error, MemoryError):
        return "there is not enough memory to read it"
    return f"it is damaged, or is not what its name says ({error})"
