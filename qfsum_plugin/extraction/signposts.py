"""Units that point at the content and are not part of it: headings, and echoes of the query."""

import bisect
import re
from collections.abc import Sequence

from qfsum_plugin.extraction.documents import Document
from qfsum_plugin.extraction.queries import OPEN_QUESTION
from qfsum_plugin.extraction.terms import stems, terms
from qfsum_plugin.text import words

_CLOSERS = r"[\"'”’)\]」』）》 ]{0,4}"
_ENDS_IN_STOP = re.compile(rf"[.!?;。！？；…]{_CLOSERS}(?:\[[^\]]*\])*$")
_ENDS_IN_PAUSE = re.compile(r"[,，、]$")
_ENDS_IN_QUESTION = re.compile(r"[?？]\s*$")
_BULLET = re.compile(r"[-*•·▪◦–—>]")
_LINE_START = re.compile(r"(?:\A|\n)\s*(?:\w{1,8}[.:：、)]\s*)?\Z")  # Perhaps with "Q:" or "1.".
_LINE_END = re.compile(r"[^\S\r\n]*(?:[\r\n]|\Z)")
_ALTERNATIVES = re.compile(r"\bor\b|[还還]是")
_FILLERS = {"a", "an", "the", "is", "are", "was", "were", "的", "了"}
_MAX_HEADLINE_WORDS = {False: 20, True: 35}  # In English, and in Chinese.
_MIN_PROSE_WORDS = 5


def find_headings(document: Document, units: Sequence[str]) -> set[int]:
    """The headings that a file marks, or else a headline above plain text."""
    converted = document.record.converted
    if document.spans is None or (converted and converted.times):
        return set()
    if not (converted and converted.headings):
        return {0} if _has_headline(document, units) else set()
    starts = [start for start, _ in document.spans]
    return {
        index
        for start, end in converted.headings
        for index in range(bisect.bisect_left(starts, start), bisect.bisect_left(starts, end))
    }


def _has_headline(document: Document, units: Sequence[str]) -> bool:
    first = units[0]
    return (
        _fills_its_line(document, 0)
        and not (_ENDS_IN_STOP.search(first) or _BULLET.match(first))
        and words.count_words(first) <= _MAX_HEADLINE_WORDS[words.is_chinese(first)]
        # A byline and a date may stand between the headline and the prose.
        and any(
            _ENDS_IN_STOP.search(unit) and words.count_words(unit) >= _MIN_PROSE_WORDS
            for unit in units[1:6]
        )
    )


def _fills_its_line(document: Document, index: int) -> bool:
    text = document.record.document
    if document.spans is None or not isinstance(text, str):
        return False
    start, end = document.spans[index]
    return bool(_LINE_END.match(text, end) and _LINE_START.search(text[max(0, start - 40) : start]))


def find_echoes(
    document: Document, units: Sequence[str], headings: set[int]
) -> dict[int, int | None]:
    """The units that only ask or restate, each with the unit that replies to it, if any."""
    asked = terms(document.query)
    questions = {i for i, unit in enumerate(units) if _ENDS_IN_QUESTION.search(unit[-8:])}
    # In an FAQ a question leads to an answer, however differently the user words it.
    is_faq = bool(questions & {0, 1}) and len(questions) >= max(2, len(units) / 4)
    leads, restatements = set(), set()
    restates = _Restatement(document.query)
    for index, unit in enumerate(units):
        if index in questions:
            stands_apart = is_faq or index in headings or _fills_its_line(document, index)
            if stands_apart or _likeness(terms(unit), asked) >= 0.7:
                leads.add(index)
        elif len(unit) > 2 * len(document.query) + 20:
            continue
        elif index in headings or (_fills_its_line(document, index) and _is_unfinished(unit)):
            said = terms(unit)
            if said <= asked and _likeness(said, asked) >= 0.5:
                leads.add(index)
        elif restates(unit):
            restatements.add(index)

    echoes: dict[int, int | None] = dict.fromkeys(restatements)
    reply = None
    for index in reversed(range(len(units))):
        if index in leads:
            echoes[index] = reply
        elif index not in headings and index not in restatements:
            reply = index
    return echoes


def _is_unfinished(unit: str) -> bool:
    return not (_ENDS_IN_STOP.search(unit) or _ENDS_IN_PAUSE.search(unit))


def _likeness(first: set[str], second: set[str]) -> float:
    return 2 * len(first & second) / max(1, len(first) + len(second))


class _Restatement:
    """A statement made of a question's own words cannot say who, when or how.

    It can settle a choice or a yes-or-no question, so those have no restatements.
    """

    def __init__(self, query: str) -> None:
        query = query.lower()
        is_open = OPEN_QUESTION.search(query) and not _ALTERNATIVES.search(query)
        self._asked = self._words(query) if is_open else set()

    def __call__(self, unit: str) -> bool:
        said = self._words(unit) if self._asked else set()
        return said <= self._asked and _likeness(said, self._asked) >= 0.7

    @staticmethod
    def _words(text: str) -> set[str]:
        return set(stems(words.tokens(text))) - _FILLERS
