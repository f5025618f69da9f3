"""Tells line breaks that end a heading, bullet or paragraph from hard wraps."""

import itertools
import re
from collections.abc import Iterator

from qfsum_plugin.text import hyphens
from qfsum_plugin.text.words import HAN, count_han, is_chinese

Span = tuple[int, int]

_LINE = re.compile(r"[^\r\n\u2028\u2029\f]+")
_ONE_BREAK = re.compile(r"\r\n|\r|\n")
_BULLET = re.compile(r"[-*•·▪◦–—>]\s|[•▪◦]|#+\s|\(?(\d{1,3}|[a-z])[.)]\s|\d{1,3}、")
_STOP = re.compile(r"[.!?:。！？：][\"'”’)\]」』）]{0,3}$")
_FIRST_WORD = re.compile(r"[\x21-\x7e’]+|.")
_WRAP_WIDTHS = range(30, 133)
_WIDE = re.compile(f"[{HAN}\u3001-\u303f\uff01-\uff60]")
_HYPHEN_AT_END = re.compile(r"\w[-\u2010]")


def width(text: str) -> int:
    """Columns on a terminal."""
    return len(text) + count_han(text)


def unwrap(text: str) -> str:
    """One line with single spaces, in which a word broken at a line end is whole again."""
    lines = [" ".join(words) for line in text.splitlines() if (words := line.split())]
    if len(lines) < 2:
        return "".join(lines)
    # Chinese has no spaces, even beside a number. English has them, even beside a Chinese name.
    wide_sides = 1 if is_chinese(" ".join(lines)) else 2
    parts = []
    for before, after in itertools.pairwise(lines):
        if before.endswith("\u00ad"):  # A soft hyphen is never part of the word.
            parts.append(before[:-1])
        elif _HYPHEN_AT_END.fullmatch(before[-2:]):
            parts.append(before[:-1] + hyphens.mend(before[:-1], after))
        elif len(_WIDE.findall(before[-1] + after[0])) >= wide_sides:
            parts.append(before)
        else:
            parts.append(before + " ")
    return "".join(parts) + lines[-1]


def blocks(text: str) -> Iterator[Span]:
    """The stretches of `text` that no sentence crosses."""
    lines = [line for line in _LINE.finditer(text) if not line[0].isspace()]
    if not lines:
        return
    has_capitals = text != text.lower()
    margin = max(width(line[0].rstrip()) for line in lines)
    # For each break: does the next line read as a continuation, and was this line full?
    continues, full, unfinished = [], [], []
    for line, following in itertools.pairwise(lines):
        before, after = line[0].rstrip(), following[0].strip()
        joinable = bool(_ONE_BREAK.fullmatch(text, line.end(), following.start()))
        joinable = joinable and not _BULLET.match(after) and not before.startswith("#")
        word = _FIRST_WORD.findall(after[:40])[0]
        unfinished.append(joinable and not _STOP.search(before[-4:]))
        is_lower_case = has_capitals and word.islower() and word[0].isalpha()
        continues.append(unfinished[-1] and (is_lower_case or before.endswith((",", "，", "、"))))
        full.append(joinable and width(before) + 1 + width(word) > 0.95 * margin)
    cut_short = sum(a and b for a, b in zip(full, unfinished, strict=True))
    is_wrapped = margin in _WRAP_WIDTHS and (any(continues) or cut_short >= 2)

    start = lines[0].start()
    for index, following in enumerate(lines[1:]):
        if not (continues[index] or (is_wrapped and full[index])):
            yield start, lines[index].end()
            start = following.start()
    yield start, lines[-1].end()
