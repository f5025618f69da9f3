"""Bytes to text."""

import chardet

from qfsum_plugin.errors import QfsumError


def decode(data: bytes) -> str:
    """By the byte-order mark or the declared encoding, or else by the bytes themselves."""
    encoding = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        prefer_superset=True,
    )["encoding"]
    if not encoding:
        raise QfsumError("it is not text, though its name says so")
    return data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")
