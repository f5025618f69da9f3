"""Takes the best units that fit a length and do not repeat each other."""

import math
from collections.abc import Sequence

from qfsum_plugin.corpora.request import Request
from qfsum_plugin.extraction.repeats import Fact, Facts, Trigrams
from qfsum_plugin.text import words

# Room that a sentence was too long for goes only to one with this share of its score.
_STAND_IN_SHARE = 0.5


class Choice:
    """A summary as it is filled.

    # Parameters

    query : Its terms do not count as repetition.
    sources : For units of several documents, the number of each one's document.
    """

    def __init__(
        self,
        units: Sequence[str],
        request: Request,
        query: str = "",
        sources: Sequence[int] | None = None,
    ) -> None:
        self.chosen: set[int] = set()
        self._units, self._sources = units, sources
        self._wanted = request.num_sentences or len(units)
        if request.ratio:
            self._wanted = max(1, int(request.ratio * len(units) + 0.5))
        self._room = request.max_words or math.inf
        self._texts = {""}
        self._trigrams, self._facts = Trigrams(query), Facts(query)

    def fill(
        self, ranking: Sequence[int], max_overlap: float, scores: Sequence[float] | None = None
    ) -> None:
        """The best unit is always taken, even if it alone is over a word budget.

        Blocked units fill in when too few others remain, but a budget is only a ceiling.
        """
        self._pass(ranking, max_overlap, scores)
        if self._room == math.inf and max_overlap < 1:
            self._pass(ranking, 1, scores)

    def _pass(
        self, ranking: Sequence[int], max_overlap: float, scores: Sequence[float] | None
    ) -> None:
        floor = 0.0
        for index in ranking:
            if len(self.chosen) >= self._wanted or self._room <= 0:
                return
            if scores and scores[index] < floor:
                return
            if not self.take(index, max_overlap) and scores and not self._fits(index):
                floor = floor or _STAND_IN_SHARE * scores[index]

    def take(self, index: int, max_overlap: float = 1) -> bool:
        unit = self._units[index]
        text = words.normalize(unit).casefold()
        if text in self._texts or not self._fits(index):
            return False
        ngrams = self._trigrams.of(text)
        if self._trigrams.share_seen(ngrams) > max_overlap:
            return False
        if self._sources:
            if (fact := Fact.of(unit, self._sources[index])) in self._facts:
                return False
            self._facts.add(fact)
        self.chosen.add(index)
        self._texts.add(text)
        self._trigrams.add(ngrams)
        self._room -= words.count_words(text)
        return True

    def _fits(self, index: int) -> bool:
        return (
            not self.chosen
            or self._room == math.inf
            or words.count_words(self._units[index]) <= self._room
        )


def choose(
    units: Sequence[str], ranking: Sequence[int], request: Request, max_overlap: float = 0.0
) -> set[int]:
    """By rank alone, for a system whose scores are not chances."""
    choice = Choice(units, request)
    choice.fill(ranking, max_overlap)
    return choice.chosen
