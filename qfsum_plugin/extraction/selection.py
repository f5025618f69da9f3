"""From a document's scores to its summary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from qfsum_plugin.corpora.record import Request
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.coverage import best_cover
from qfsum_plugin.extraction.documents import Document
from qfsum_plugin.text import words

# Three Chinese words are about five characters.
_BLOCKING_ORDER = {False: 3, True: 5}
_TYPICAL_TOKENS = 30
_TYPICAL_UNITS = 30


class Logits(NamedTuple):
    """A model's output for one document."""

    units: np.ndarray  # shape: (units that were read, 2), salience and relevance
    tokens: np.ndarray | None = None  # shape: (tokens,), if there is a token head


@dataclass(frozen=True)
class Sentence:
    """One sentence or clause. `start` and `end` are None if the document came as a list."""

    index: int
    text: str
    start: int | None
    end: int | None
    salience: float | None
    relevance: float | None
    score: float | None
    selected: bool


@dataclass(frozen=True)
class Summary:
    """`summary` is the chosen sentences in document order; `sentences` lists all of them."""

    id: str | int | float | None
    summary: str
    sentences: list[Sentence]
    query: str = ""

    @property
    def selected(self) -> list[Sentence]:
        return [sentence for sentence in self.sentences if sentence.selected]

    def __str__(self) -> str:
        return self.summary

    def to_json(self) -> dict[str, Any]:
        sentences = [dict(vars(sentence)) for sentence in self.sentences]
        return {"id": self.id, "summary": self.summary, "sentences": sentences}


@dataclass(frozen=True)
class Selector:
    """
    # Parameters

    num_sentences : The default length.
    target_words : Replaces that default, for a model with a token head: take the units with the
        best expected ROUGE against a summary of this length.
    focus : The default weight of relevance against salience, from 0 to 1.
    focus_growth : The default's odds grow with this power of a long document's length, since
        what matters in the whole then says ever less about the part that was asked for.
    length_penalty : Lowers the salience logit by this much for each e-fold of length.
    max_overlap : Pass over a unit if more than this share of its trigrams is already chosen.
        0 is the papers' trigram blocking, and 1 turns it off.
    has_salience, has_relevance : Which heads were trained.
    """

    num_sentences: int = 3
    target_words: int | None = None
    focus: float = 0.0
    focus_growth: float = 0.0
    length_penalty: float = 0.0
    max_overlap: float = 0.0
    has_salience: bool = True
    has_relevance: bool = False

    def __post_init__(self) -> None:
        Request.parse({"num_sentences": self.num_sentences, "focus": self.focus})

    def __call__(self, document: Document, output: Logits, request: Request) -> Summary:
        logits = output.units.astype(np.float64)
        default = Request(focus=self._default_focus(len(logits)))
        request = document.record.request.over(request).over(default)
        tokens = np.diff(document.windows.spans)[:, 0]
        logits[:, 0] -= self.length_penalty * np.log(tokens / _TYPICAL_TOKENS)
        log_scores = -np.logaddexp(0, -logits)
        focus = self._focus(request, document.query)
        blend = log_scores[:, 0]
        if focus:
            # Salience counts as far as relevance is in doubt. So a sure answer wins, however
            # minor it is, and a vague query is left to salience.
            doubt = -np.expm1(log_scores[:, 1])
            share = focus / (focus + (1 - focus) * doubt)
            blend = (1 - share) * blend + share * log_scores[:, 1]

        units = document.units
        ranking = [*np.argsort(-blend, kind="stable").tolist(), *range(len(logits), len(units))]
        chosen: set[int] = set()
        if self.target_words and output.tokens is not None and not (request.has_length or focus):
            chosen = best_cover(document.windows, output.tokens, self.target_words)
        request = request.over(Request(num_sentences=self.num_sentences))
        chosen = chosen or choose(units, ranking, request, self.max_overlap)

        def column(log_values: np.ndarray, is_trained: bool) -> list[float | None]:
            values = np.exp(log_values).tolist() if is_trained else []
            return values + [None] * (len(units) - len(values))

        salience = column(log_scores[:, 0], self.has_salience)
        relevance = column(log_scores[:, 1], self.has_relevance and bool(document.query))
        scores = column(blend, True)
        spans: Sequence[tuple[int | None, int | None]]
        spans = document.spans or [(None, None)] * len(units)
        sentences = [
            Sentence(i, units[i], start, end, salience[i], relevance[i], scores[i], i in chosen)
            for i, (start, end) in enumerate(spans)
        ]
        summary = join(units[index] for index in sorted(chosen))
        return Summary(document.record.id, summary, sentences, document.query)

    def _default_focus(self, count: int) -> float:
        grown = self.focus * max(1, count / _TYPICAL_UNITS) ** self.focus_growth
        return grown / (grown + (1 - self.focus))

    def _focus(self, request: Request, query: str) -> float:
        if not self.has_salience:
            return 1.0
        if not query or not request.focus:
            return 0.0
        if not self.has_relevance:
            raise QfsumError("'focus' must be 0: this model's relevance head was not trained")
        return request.focus


def choose(
    units: Sequence[str], ranking: Sequence[int], request: Request, max_overlap: float = 0.0
) -> set[int]:
    """The best units that fit the length. Blocked ones fill in when too few others remain."""
    wanted = request.num_sentences or len(units)
    if request.ratio:
        wanted = max(1, int(request.ratio * len(units) + 0.5))
    budget = request.max_words
    chosen: set[int] = set()
    texts = {""}
    seen: set[tuple[str, ...]] = set()
    for allowed in (max_overlap, 1):
        for index in ranking:
            if len(chosen) == wanted:
                return chosen
            text = words.normalize(units[index]).casefold()
            size = words.count_words(text)
            if text in texts or (budget is not None and size > budget):
                continue
            tokens = words.tokens(text)
            shifts = range(_BLOCKING_ORDER[words.is_chinese(text)])
            ngrams = set(zip(*(tokens[shift:] for shift in shifts), strict=False))
            if len(ngrams & seen) > allowed * len(ngrams):
                continue
            chosen.add(index)
            texts.add(text)
            seen |= ngrams
            budget = budget and budget - size
        if request.max_words:
            break  # A budget is a ceiling, and not worth filling with repetition.
    return chosen or {next(index for index in ranking if units[index].strip())}


def join(units: Iterable[str]) -> str:
    """One line, with a space between units unless Chinese stands on both sides."""
    pieces: list[str] = []
    for unit in units:
        text = " ".join(unit.split())
        if pieces and not (words.count_han(pieces[-1]) and words.count_han(text)):
            pieces.append(" ")
        pieces.append(text)
    return "".join(pieces)
