"""From a document's scores to its summary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from qfsum_plugin.corpora.record import Request
from qfsum_plugin.extraction.coverage import best_cover
from qfsum_plugin.extraction.documents import Document
from qfsum_plugin.extraction.rating import Logits, Rater
from qfsum_plugin.extraction.results import Sentence, Summary
from qfsum_plugin.text import words

# Three Chinese words are about five characters.
_BLOCKING_ORDER = {False: 3, True: 5}


@dataclass(frozen=True)
class Selector(Rater):
    """Rates a document's units, as `Rater` does, and chooses among them.

    # Parameters

    num_sentences : The default length.
    target_words : Replaces that default, for a model with a token head: take the units with the
        best expected ROUGE against a summary of this length.
    max_overlap : Pass over a unit if more than this share of its trigrams is already chosen.
        0 is the papers' trigram blocking, and 1 turns it off.
    """

    num_sentences: int = 3
    target_words: int | None = None
    max_overlap: float = 0.0

    def __post_init__(self) -> None:
        Request.parse({"num_sentences": self.num_sentences, "focus": self.focus})

    def __call__(self, document: Document, output: Logits, request: Request) -> Summary:
        request = document.record.request.over(request)
        rated = self.rate(document, output, request.focus)
        units = document.units
        ranking = [*rated.order, *range(len(rated.order), len(units))]
        chosen: set[int] = set()
        if (
            self.target_words
            and output.tokens is not None
            and not (request.has_length or rated.focus)
        ):
            chosen = best_cover(document.windows, output.tokens, self.target_words)
        request = request.over(Request(num_sentences=self.num_sentences))
        chosen = chosen or choose(units, ranking, request, self.max_overlap)

        def column(values: np.ndarray | None) -> list[float | None]:
            known = [] if values is None else values.tolist()
            return known + [None] * (len(units) - len(known))

        salience, relevance, scores = map(column, (rated.salience, rated.relevance, rated.score))
        spans: Sequence[tuple[int | None, int | None]]
        spans = document.spans or [(None, None)] * len(units)
        sentences = [
            Sentence(i, units[i], start, end, salience[i], relevance[i], scores[i], i in chosen)
            for i, (start, end) in enumerate(spans)
        ]
        summary = join(units[index] for index in sorted(chosen))
        return Summary(document.record.id, summary, sentences, document.query)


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
