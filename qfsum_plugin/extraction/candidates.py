"""Rated units, and how the chosen ones become a result."""

import bisect
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from qfsum_plugin.corpora.row import Id
from qfsum_plugin.extraction.documents import Document
from qfsum_plugin.extraction.gaps import leans_back
from qfsum_plugin.extraction.rating import Logits, Ratings
from qfsum_plugin.extraction.results import Sentence, Summary
from qfsum_plugin.text.words import count_han

_CHINESE_ENDING = re.compile(r"[。！？，；：、…][\"”’」』）》]*$")
_ENGLISH_WORD = re.compile(r"(?<!\S)[A-Za-z][a-z]+(?![^ .,!?])")


@dataclass(frozen=True)
class Candidates:
    """
    # Parameters

    signposts : Headings and echoes of the query, which are chosen last if at all.
    source : The document's name among several.
    """

    document: Document
    units: list[str]
    output: Logits
    rated: Ratings
    signposts: set[int]
    source: Id = None

    def column(self, values: np.ndarray | None) -> list[float | None]:
        """A value for every unit: None for one that was not read."""
        known = [] if values is None else values.tolist()
        return known + [None] * (len(self.units) - len(known))

    def sentences(
        self, chosen: Collection[int], after_gaps: Collection[int], first: int = 0
    ) -> Iterator[Sentence]:
        """`chosen` and `after_gaps` number this document's units from `first`."""
        record, spans = self.document.record, self.document.spans
        salience, relevance, score = (
            self.column(values)
            for values in (self.rated.salience, self.rated.relevance, self.rated.score)
        )
        for index, unit in enumerate(self.units):
            start, end = spans[index] if spans else (None, None)
            yield Sentence(
                index,
                str(record.document[start:end]) if spans else unit,
                start,
                end,
                salience[index],
                relevance[index],
                score[index],
                first + index in chosen,
                self.source,
                _at(record.converted.pages, start) if record.converted else None,
                _at(record.converted.times, start) if record.converted else None,
                first + index in after_gaps,
            )


class Pool:
    """The units of one or more documents, numbered end to end."""

    def __init__(self, parts: Sequence[Candidates], query: str) -> None:
        self.parts, self.query, self.focus = parts, query, parts[0].rated.focus
        self.firsts = list(itertools.accumulate((len(p.units) for p in parts[:-1]), initial=0))
        self.units = [unit for part in parts for unit in part.units]
        self.owners = [number for number, part in enumerate(parts) for _ in part.units]
        self.scores = [value or 0.0 for part in parts for value in part.column(part.rated.score)]
        self.signposts = {
            first + index
            for first, part in zip(self.firsts, parts, strict=True)
            for index in part.signposts
        }

    def ranking(self) -> list[int]:
        if len(self.parts) == 1:
            order = self.parts[0].rated.order
            return [*order, *range(len(order), len(self.units))]
        # Ties are settled by what the sources hold, never by their order.
        keys = [
            (-(score or 0), -(salience or 0), unit, str(part.source))
            for part in self.parts
            for score, salience, unit in zip(
                part.column(part.rated.score),
                part.column(part.rated.salience),
                part.units,
                strict=True,
            )
        ]
        return sorted(range(len(keys)), key=keys.__getitem__)

    def leans_on_previous(self, index: int) -> bool:
        return index != self.firsts[self.owners[index]] and leans_back(self.units[index])

    def summary(self, name: Id, chosen: set[int]) -> Summary:
        after_gaps = set()
        for previous, index in itertools.pairwise([-1, *sorted(chosen)]):
            if index == self.firsts[self.owners[index]]:
                is_cut_off = previous >= 0  # It would seem to go on from another source.
            else:
                is_cut_off = previous != index - 1
            if is_cut_off and leans_back(self.units[index]):
                after_gaps.add(index)
        sentences = [
            sentence
            for first, part in zip(self.firsts, self.parts, strict=True)
            for sentence in part.sentences(chosen, after_gaps, first)
        ]
        text = join(sentences[index].as_quoted for index in sorted(chosen))
        return Summary(name, text, sentences, self.query)


def _at[Mark](marks: Sequence[tuple[int, Mark]], offset: int | None) -> Mark | None:
    """The last page or time that starts at or before `offset`."""
    passed = bisect.bisect_right(marks, offset or 0, key=itemgetter(0))
    return marks[max(0, passed - 1)][1] if marks else None


def join(units: Iterable[str]) -> str:
    """One line, with a space between units unless Chinese stands on both sides."""
    pieces: list[str] = []
    for unit in units:
        text = " ".join(unit.split())
        if pieces and not (_is_written_in_chinese(pieces[-1]) and _is_written_in_chinese(text)):
            pieces.append(" ")
        pieces.append(text)
    return "".join(pieces)


def _is_written_in_chinese(text: str) -> bool:
    """Either language may hold names in the other's script, so counting letters cannot tell."""
    return count_han(text) > 0 and bool(
        _CHINESE_ENDING.search(text) or not _ENGLISH_WORD.search(text)
    )
