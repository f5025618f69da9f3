"""Tells line breaks that end a heading, bullet or paragraph from hard wraps."""

import itertools
import re
import statistics
from collections.abc import Iterator
from typing import NamedTuple

from qfsum_plugin.text import hyphens
from qfsum_plugin.text.stops import CLOSERS, FOOTNOTE
from qfsum_plugin.text.words import HAN, STOP_WORDS, is_chinese

Span = tuple[int, int]

_LINE = re.compile(r"[^\r\n\u2028\u2029\f]+")
_ONE_BREAK = re.compile(r"\r\n|\r|\n")
_BULLET = re.compile(r"[-*•·▪◦–—>]\s|[•▪◦]|#+\s|\(?(\d{1,3}|[a-z])[.)]\s|\d{1,3}、")
# Outside a list, a wrap may bring these to the start of a line.
_DOUBTFUL_BULLET = re.compile(r"[–—]\s|\(\d+\)\s")
_STOP = re.compile(rf"[.!?:…。！？：][{CLOSERS}]{{0,3}}({FOOTNOTE}){{0,4}}$")
_FIRST_WORD = re.compile(r"[\x21-\u2fff]+|.")
_WRAP_WIDTHS = range(20, 161)
# Headings and list items can be alike in length by chance, so length alone counts only here.
_USUAL_WIDTHS = range(30, 133)
_DANGLING = re.compile(r" (the|an?|of|to|in|on|at|by|for|from|with|and|or|that)$")
_WIDE = re.compile(f"[{HAN}\u3001-\u303f\uff01-\uff60]")
_HYPHEN_AT_END = re.compile(r"\w[-\u2010]")


def width(text: str) -> int:
    """Columns on a terminal."""
    return len(text) if text.isascii() else len(text) + len(_WIDE.findall(text))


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


class _Break(NamedTuple):
    """A single line break between the lines `before` and `after`."""

    number: int
    before: str
    after: str
    width: int
    width_with_next_word: int
    is_unfinished: bool
    continues: bool


def blocks(text: str) -> Iterator[Span]:
    """The stretches of `text` that no sentence crosses."""
    lines = [line for line in _LINE.finditer(text) if not line[0].isspace()]
    if not lines:
        return
    wraps = _hard_wraps(lines, list(_breaks(text, lines)))
    start = lines[0].start()
    for index, following in enumerate(lines[1:]):
        if index not in wraps:
            yield start, lines[index].end()
            start = following.start()
    yield start, lines[-1].end()


def _breaks(text: str, lines: list[re.Match[str]]) -> Iterator[_Break]:
    """Leaves out blank lines and the breaks before bullets, which are never wraps."""
    has_capitals = text != text.lower()
    in_list = False
    for index, (line, following) in enumerate(itertools.pairwise(lines)):
        if not _ONE_BREAK.fullmatch(text, line.end(), following.start()):
            in_list = False
            continue
        before, after = line[0].rstrip(), following[0].strip()
        is_unfinished = not _STOP.search(before[-40:])
        in_list = in_list or bool(_BULLET.match(before.lstrip()))
        may_be_text = is_unfinished and not in_list and _DOUBTFUL_BULLET.match(after)
        if (_BULLET.match(after) and not may_be_text) or before.startswith("#"):
            continue
        word = _FIRST_WORD.findall(after[:40])[0]
        continues = is_unfinished and bool(
            (has_capitals and word.islower() and word[0].isalpha())
            or before.endswith((",", "，", "、", "\u00ad"))
            or _HYPHEN_AT_END.fullmatch(before[-2:])
        )
        used = width(before)
        yield _Break(index, before, after, used, used + 1 + width(word), is_unfinished, continues)


def _hard_wraps(lines: list[re.Match[str]], breaks: list[_Break]) -> set[int]:
    """The indexes of the lines whose sentence may go on in the next."""
    wraps = {each.number for each in breaks if each.continues}
    if not any(each.is_unfinished for each in breaks):
        return wraps
    widths = [width(line[0].rstrip()) for line in lines]
    usual = _full_widths(breaks, widths, by_length_alone=True)
    # A paragraph may have a margin of its own, as an abstract or a pasted quotation has.
    for _, run in itertools.groupby(enumerate(breaks), lambda pair: pair[1].number - pair[0]):
        paragraph = [each for _, each in run]
        own_widths = widths[paragraph[0].number : paragraph[-1].number + 2]
        full = _full_widths(paragraph, own_widths) or usual
        wraps.update(each.number for each in paragraph if _is_full(each, full))
    return wraps - {each.number for each in breaks if _ends_heading(each)}


def _full_widths(breaks: list[_Break], widths: list[int], by_length_alone: bool = False) -> range:
    """The widths that a wrapped line would reach with one more word. Empty if none is wrapped."""
    unfinished = [each for each in breaks if each.is_unfinished]
    # Chinese has no capitals to show that a sentence goes on, but a heading seldom has a pause.
    sure = [b for b in unfinished if b.continues or "，" in b.before or "。" in b.before]
    if not (sure or (unfinished and by_length_alone)):
        return range(0)
    limit = 1.25 * statistics.median_high(each.width for each in sure or unfinished)
    margin = max(each for each in widths if each <= limit)
    if margin not in _WRAP_WIDTHS or sum(each > margin for each in widths) > 1 + len(widths) // 10:
        return range(0)
    # An editor wraps at an exact column. Lines set in a proportional font vary in length.
    is_exact = len(sure) > 1 and all(each.width_with_next_word > margin for each in sure)
    full = range(margin if is_exact else int(0.9 * margin), margin + 1)
    if any(_is_full(each, full) for each in sure):
        return full
    is_regular = margin in _USUAL_WIDTHS and sum(_is_full(each, full) for each in unfinished) > 1
    return full if by_length_alone and is_regular else range(0)


def _is_full(line: _Break, full: range) -> bool:
    if not full or line.width >= full.stop:
        return False
    is_address = line.after.isascii() and " " not in line.after
    if width(line.after) >= full.stop and not is_address:  # The next line is not wrapped.
        return False
    return line.width_with_next_word > full.start or bool(
        line.width > 0.7 * full.start and _DANGLING.search(line.before[-6:])
    )


def _ends_heading(line: _Break) -> bool:
    """A heading may happen to fill its line. Capitals then give it away."""
    if line.continues or not line.is_unfinished or _DANGLING.search(line.before[-6:]):
        return False
    first, _, rest = line.after.partition(" ")
    opens_sentence = first.istitle() and first != "I" and first.lower() in STOP_WORDS
    if line.number > 0:
        return opens_sentence and rest[:1].islower()
    long_words = [word for word in line.before.split() if len(word) > 3]
    is_title_case = len(long_words) > 2 and all(word[0].isupper() for word in long_words)
    return opens_sentence or (is_title_case and first.istitle())
