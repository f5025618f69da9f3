"""Chooses the documents that validate a run which was given no validation data."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable

from more_itertools import always_iterable

from qfsum_plugin.corpora.row import Row

SHARE = 0.05
MOST_RECORDS = 300


def text_key(text: object) -> bytes:
    """The same in every process, and for a text however it is spaced or split into sentences."""
    joined = "".join("".join(map(str, always_iterable(text))).split())
    return hashlib.blake2b(joined.encode(errors="surrogatepass"), digest_size=8).digest()


def document_key(row: Row) -> bytes:
    return text_key(row.get("document") or row.get("documents"))


def held_out_documents(rows: Iterable[Row]) -> frozenset[bytes]:
    """The keys of whole documents with about `SHARE` of the records. Row order does not matter."""
    counts = Counter(document_key(row) for row in rows if row.get("document") and not row.problem)
    if len(counts) < 2:
        return frozenset()
    room = min(math.ceil(SHARE * counts.total()), MOST_RECORDS)
    chosen = []
    for key in sorted(counts):
        if counts[key] <= room:
            chosen.append(key)
            room -= counts[key]
    return frozenset(chosen or [min(sorted(counts), key=counts.__getitem__)])
