"""Splits text into the units that a summary is made of: sentences or clauses."""

import itertools
import re
from collections.abc import Iterable, Iterator

from qfsum_plugin.text.lines import Span, blocks
from qfsum_plugin.text.stops import CLOSERS, sentence_ends
from qfsum_plugin.text.words import INVISIBLE, count_han

UNIT_KINDS = ("sentence", "clause")

# Sizes are in characters, with three for a Chinese one: 500 is about 85 English words.
MAX_UNIT_SIZE = 500
_RUN_ON_SIZE = 160
_MAX_UNPUNCTUATED_SIZE = 300

_CLOSERS = f"[{CLOSERS}]{{0,3}}"
_BLANK = re.compile(rf"[^\S ]|[{INVISIBLE}]")
_STOP = re.compile(
    rf"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St))(?<!\bMrs)[.!?]{_CLOSERS} |[。！？](?![。！？]){_CLOSERS}"
)
_PAUSE = re.compile(
    rf"[，；：](?!\d\d\d)(?![，；：]){_CLOSERS}|[,;:]{_CLOSERS}(?: |(?=[^\x00-\u2fff]))"
)
_LETTER = re.compile(r"[^\W_]")


def split(text: str, unit: str = "sentence") -> list[Span]:
    """The start and end of each unit. Together they cover all visible text."""
    flat = _BLANK.sub(" ", text)
    spans: list[Span] = []
    for block in blocks(text):
        pieces: Iterable[Span] = _sentences(flat, block)
        if unit == "clause":
            pieces = [
                c for s in pieces for p in _cut(flat, s, _STOP) for c in _cut(flat, p, _PAUSE)
            ]
        capped = (part for piece in _attach_scraps(flat, pieces) for part in _cap(flat, piece))
        spans.extend(filter(None, (_trim(flat, span) for span in capped)))
    return spans


def _sentences(text: str, block: Span) -> Iterator[Span]:
    start, stop = block
    ends = (start + end for end in sentence_ends(text[start:stop]))
    return itertools.pairwise([start, *ends, stop])


def _cut(text: str, span: Span, boundary: re.Pattern[str]) -> list[Span]:
    ends = [match.end() for match in boundary.finditer(text, *span) if match.end() < span[1]]
    return list(itertools.pairwise([span[0], *ends, span[1]]))


def _attach_scraps(text: str, spans: Iterable[Span]) -> list[Span]:
    """Join stray punctuation and emoji to a neighbour."""
    joined: list[Span] = []
    seen_letter = False
    for start, end in spans:
        has_letter = bool(_LETTER.search(text, start, end))
        if joined and not (has_letter and seen_letter):
            start = joined.pop()[0]
        joined.append((start, end))
        seen_letter |= has_letter
    return joined


def _size(text: str, span: Span) -> int:
    return span[1] - span[0] + 2 * count_han(text[span[0] : span[1]])


def _cap(text: str, span: Span) -> Iterator[Span]:
    """Break up an overlong unit at stops, then at pauses, then at spaces."""
    size = _size(text, span)
    if size <= _MAX_UNPUNCTUATED_SIZE or (size <= MAX_UNIT_SIZE and _PAUSE.search(text, *span)):
        yield span
        return
    for sentence in _attach_scraps(text, _cut(text, span, _STOP)):
        is_punctuated = _STOP.search(text[sentence[0] : sentence[1]] + " ")
        if is_punctuated and _size(text, sentence) <= MAX_UNIT_SIZE:
            yield sentence
            continue
        clauses = _cut(text, sentence, _PAUSE)
        yield from _regroup(text, (part for c in clauses for part in _chop(text, c)))


def _chop(text: str, span: Span) -> Iterator[Span]:
    start, stop = span
    length = max(1, _RUN_ON_SIZE * (stop - start) // max(1, _size(text, span)))
    while stop - start > 1.5 * length:
        space = text.rfind(" ", start + length // 2, start + length)
        end = space + 1 if space > 0 else start + length
        yield start, end
        start = end
    yield start, stop


def _regroup(text: str, spans: Iterable[Span]) -> list[Span]:
    groups: list[Span] = []
    for start, end in spans:
        if groups and _size(text, (groups[-1][0], end)) <= 1.25 * _RUN_ON_SIZE:
            start = groups.pop()[0]
        groups.append((start, end))
    return groups


def _trim(text: str, span: Span) -> Span | None:
    piece = text[span[0] : span[1]]
    start = span[1] - len(piece.lstrip())
    end = span[0] + len(piece.rstrip())
    return (start, end) if start < end else None
