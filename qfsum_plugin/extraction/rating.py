"""From a model's logits to each unit's salience, relevance and score."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.documents import Document
from qfsum_plugin.extraction.queries import is_question
from qfsum_plugin.settings import Settings

_TYPICAL_TOKENS = 30
_TYPICAL_UNITS = 30


class Logits(NamedTuple):
    """A model's output for one document."""

    units: np.ndarray  # shape: (units that were read, 2), salience and relevance
    tokens: np.ndarray | None = None  # shape: (tokens,), if there is a token head


class Ratings(NamedTuple):
    """Values from 0 to 1 for the units that were read. An untrained or unused head gives None."""

    salience: np.ndarray | None
    relevance: np.ndarray | None
    score: np.ndarray
    order: list[int]  # The units' indexes, the best first.
    focus: float  # The weight that relevance was given.


@dataclass(frozen=True, kw_only=True)
class Rater(Settings):
    """
    # Parameters

    focus : The default weight of relevance against salience, from 0 to 1.
    question_focus : Replaces that default when the query is a question, which has an answer
        where a topic has only more or less fitting sentences.
    focus_growth : The default's odds grow with this power of a long document's length, since
        what matters in the whole then says ever less about the part that was asked for.
    length_penalty : Lowers the salience logit by this much for each e-fold of length.
    long_unit_tokens : With a query, the score of a longer unit, such as a speaker's whole turn,
        falls with the square of its length. It is likely to hold an answer, but among much else.
    has_salience, has_relevance : Which heads were trained.
    """

    focus: float = 0.0
    question_focus: float | None = None
    focus_growth: float = 0.0
    length_penalty: float = 0.0
    long_unit_tokens: int | None = None
    has_salience: bool = True
    has_relevance: bool = False

    def rate(self, document: Document, output: Logits, focus: float | None = None) -> Ratings:
        logits = output.units.astype(np.float64)
        tokens = np.diff(document.windows.spans)[:, 0].clip(min=1)
        logits[:, 0] -= self.length_penalty * np.log(tokens / _TYPICAL_TOKENS)
        log_salience, log_relevance = -np.logaddexp(0, -logits).T
        focus = self.focus_for(focus, document.query, len(logits))
        blend = log_salience
        if focus:
            # Salience counts as far as relevance is in doubt. So a sure answer wins, however
            # minor it is, and a vague query is left to salience.
            doubt = -np.expm1(log_relevance)
            share = focus / (focus + (1 - focus) * doubt)
            blend = (1 - share) * log_salience + share * log_relevance
            blend -= 2 * np.log(tokens / (self.long_unit_tokens or tokens)).clip(min=0)
        return Ratings(
            np.exp(log_salience) if self.has_salience else None,
            np.exp(log_relevance) if self.has_relevance and document.query else None,
            np.exp(blend),
            np.argsort(-blend, kind="stable").tolist(),
            focus,
        )

    def focus_for(self, asked: float | None, query: str, count: int) -> float:
        """The weight of relevance for a document of `count` units."""
        if not self.has_salience:
            return 1.0
        if asked is None:
            focus = self.focus
            if self.question_focus is not None and is_question(query):
                focus = self.question_focus
            grown = focus * max(1, count / _TYPICAL_UNITS) ** self.focus_growth
            asked = grown / (grown + (1 - focus))
        if not query or not asked:
            return 0.0
        if not self.has_relevance:
            raise QfsumError("'focus' must be 0: this model's relevance head was not trained")
        return asked
