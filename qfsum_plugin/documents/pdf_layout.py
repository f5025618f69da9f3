"""What is on a PDF page besides its text, and the order in which a person reads it."""

import itertools
import operator
import re
from collections import Counter
from collections.abc import Iterator

from qfsum_plugin.documents.pdf_lines import Box, Line
from qfsum_plugin.documents.writer import is_finished

LARGER, SMALLER = 1.15, 0.93  # Type sizes that differ visibly from the body's.
_PAGE_NUMBER = re.compile(
    r"[-–—|\[( ]*(?:page |p\. ?|第 ?)?(?:\d{1,4}(?:[-–]\d{1,3})?|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))"
    r"(?: ?页)?(?:[ ,，]*(?:of|/|共) ?\d{1,4}(?: ?页)?)?[-–—|\]) ]*",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d{1,4}")
_MAX_MARGIN_LINES = 4
_MAX_SORTED_COLUMNS = 30  # More are the labels of a chart, which have no reading order.

type Column = list[Line]


def body_size(pages: list[list[Line]]) -> float:
    characters: Counter[float] = Counter()
    for page in pages[:: len(pages) // 20 + 1] if all(pages) else pages:
        for line in page:
            characters[round(line.size, 1)] += len(line.text)
    return characters.most_common(1)[0][0] or 1


def without_running_heads(pages: list[list[Line]], size: float) -> Iterator[list[Line]]:
    """Drop lines at the top or foot that number the page, or that recur on a nearby page."""
    margins = [[(line, _marks(line, n, size)) for line in _margins(p)] for n, p in enumerate(pages)]
    marks = [set().union(*(each for _, each in margin)) for margin in margins]
    for index, page in enumerate(pages):
        # Two pages away, because books alternate their left and right heads.
        nearby = set().union(*marks[max(0, index - 2) : index], *marks[index + 1 : index + 3])
        dropped = {
            id(line)
            for line, own in margins[index]
            if own & nearby or _PAGE_NUMBER.fullmatch(line.text) or _is_small_head(line, page, size)
        }
        yield [line for line in page if id(line) not in dropped]


def _margins(page: list[Line]) -> list[Line]:
    """The few lines at the top and at the foot that a gap sets apart from the rest."""
    ordered = sorted(page, key=operator.attrgetter("y"))
    found = []
    for edge in (ordered[: _MAX_MARGIN_LINES + 1], ordered[: -_MAX_MARGIN_LINES - 2 : -1]):
        gaps = [
            (abs(edge[n].y - edge[n - 1].y) / min(edge[n].size, edge[n - 1].size), -n)
            for n in range(1, len(edge))
        ]
        gap, count = max(gaps, default=(2, -1))
        if gap > 1.6:
            found += [line for line in edge[:-count] if line.is_near_edge]
        elif _PAGE_NUMBER.fullmatch(edge[0].text):
            found.append(edge[0])
    return found


def _marks(line: Line, page: int, size: float) -> set[tuple[int, str | int]]:
    """What a running head shares with the next: its text, or a number that counts the pages."""
    place = round(line.y / 4)
    marks: set[tuple[int, str | int]] = {(place, line.text)}
    if line.size < LARGER * size and (line.size < SMALLER * size or not is_finished(line.text)):
        numbers = _NUMBER.findall(line.text)
        is_footnote = line.text[0].isdigit() and is_finished(line.text)
        if not is_footnote:
            marks.update((place, int(number) - page) for number in numbers[:1] + numbers[-2:])
    return marks


def _is_small_head(line: Line, page: list[Line], size: float) -> bool:
    """Small type with no stop, at the very top, is a running head even on a lone page."""
    is_label = line.size < SMALLER * size and not is_finished(line.text)
    return is_label and all(line.y >= other.y for other in page)


def in_reading_order(page: list[Line]) -> list[Column]:
    """The file's own order, except where it draws a column before one above or beside it."""
    rising = sum(below.y > above.y for above, below in itertools.pairwise(page))
    columns: list[Column] = []
    for line in reversed(page) if 4 * rising > 3 * len(page) else page:
        last = columns[-1][-1] if columns else None
        if (
            last
            and 0 < last.y - line.y < 4 * line.size
            and abs(line.left - last.left) < 6 * line.size
        ):
            columns[-1].append(line)
        else:
            columns.append([line])
    if not 1 < len(columns) <= _MAX_SORTED_COLUMNS:
        return columns
    boxes = list(map(_box, columns))
    waiting = {
        n: {m for m, a in enumerate(boxes) if _precedes(a, b)} - {n} for n, b in enumerate(boxes)
    }
    ordered = []
    while waiting:
        ready = (n for n, earlier in waiting.items() if earlier.isdisjoint(waiting))
        chosen = next(ready, min(waiting))
        del waiting[chosen]
        ordered.append(columns[chosen])
    return ordered


def _box(column: Column) -> Box:
    """The right side is that of a typical line, since a title may span the next column too."""
    right = sorted([line.right for line in column])[len(column) // 2]
    return (
        min([line.left for line in column]),
        right,
        column[-1].y,
        column[0].y + column[0].size / 2,
    )


def _precedes(first: Box, second: Box) -> bool:
    left, right, bottom, top = first
    if bottom >= second[3]:
        return left < second[1] and right > second[0]
    return right <= second[0] and top > second[2]
