"""From the scores of one document, or of several, to a summary."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qfsum_plugin.corpora.record import Bundle
from qfsum_plugin.corpora.request import Request
from qfsum_plugin.corpora.row import Id
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.candidates import Candidates, Pool
from qfsum_plugin.extraction.choosing import Choice
from qfsum_plugin.extraction.coverage import best_cover
from qfsum_plugin.extraction.documents import Document
from qfsum_plugin.extraction.rating import Logits, Rater
from qfsum_plugin.extraction.results import Summary
from qfsum_plugin.extraction.signposts import find_echoes, find_headings

# A word budget is not filled with sentences under this share of the best score. What is off
# the query is filler, but a minor point still belongs in a long summary of the whole.
_FILLER_SHARE = {"focused": 0.25, "general": 0.1}
# Among several sources, salience keeps this share of its usual weight.
_SALIENCE_ACROSS_SOURCES = 0.2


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
        self.check_range("question_focus", "max_overlap", most=1)
        self.check_range("target_words")

    def __call__(self, document: Document, output: Logits, request: Request) -> Summary:
        record = document.record
        request = record.request.over(request)
        candidates = self._candidates(document, output, request.focus)
        pool = Pool([candidates], document.query)
        chosen: set[int] = set()
        is_default = not request.has_length and request.min_relevance is None
        if self.target_words and output.tokens is not None and is_default and not pool.focus:
            chosen = best_cover(
                document.windows, output.tokens, self.target_words, candidates.signposts
            )
        summary = pool.summary(record.id, chosen or self._choose(pool, request))
        return copy.replace(summary, document=record.converted.text if record.converted else None)

    def together(
        self, bundle: Bundle, sources: Sequence[tuple[Id, Document, Logits]], request: Request
    ) -> Summary:
        """One summary of all the sources, whose order does not change the choice."""
        request = bundle.request.over(request)
        focus = request.focus
        if focus is None and len(sources) > 1 and bundle.query and self.has_relevance:
            count = sum(len(output.units) for _, _, output in sources)
            focus = 1 - _SALIENCE_ACROSS_SOURCES * (1 - self.focus_for(None, bundle.query, count))
        parts = [self._candidates(document, out, focus, name) for name, document, out in sources]
        pool = Pool(list(map(self._on_one_scale, parts)) if len(parts) > 1 else parts, bundle.query)
        texts = {name: d.record.converted.text for name, d, _ in sources if d.record.converted}
        return copy.replace(pool.summary(bundle.id, self._choose(pool, request)), documents=texts)

    def _candidates(
        self, document: Document, output: Logits, focus: float | None, source: Id = None
    ) -> Candidates:
        units = document.units
        rated = self.rate(document, output, focus)
        headings = find_headings(document, units)
        echoes = find_echoes(document, units, headings) if rated.focus else {}
        if echoes:
            # A reply is as relevant as the question or heading that leads to it.
            logits = output.units.copy()
            for echo, reply in echoes.items():
                if reply is not None and reply < len(logits):
                    logits[reply, 1] = max(logits[reply, 1], logits[echo, 1])
            output = output._replace(units=logits)
            rated = self.rate(document, output, focus)
        return Candidates(document, units, output, rated, headings | echoes.keys(), source)

    def _on_one_scale(self, part: Candidates) -> Candidates:
        """Salience holds only within a document, so each one's best is given even odds."""
        if (salience := part.rated.salience) is None:
            return part
        content = [value for index, value in enumerate(salience) if index not in part.signposts]
        best = np.clip(max(content or salience), 1e-9, 1 - 1e-9)
        logits = part.output.units - [np.log(best / (1 - best)), 0]
        levelled = self.rate(part.document, part.output._replace(units=logits), part.rated.focus)
        # Rounding makes the sources' best sentences tie exactly when there is no query.
        return copy.replace(part, rated=part.rated._replace(score=levelled.score.round(9)))

    def _choose(self, pool: Pool, request: Request) -> set[int]:
        allowed = self._relevant_enough(pool, request.min_relevance)
        ranking = [index for index in pool.ranking() if index in allowed]
        content = [index for index in ranking if index not in pool.signposts]
        if request.min_relevance is None and not any(pool.units[i].strip() for i in content):
            content = ranking
        is_exact = request.has_length and request.min_relevance is None
        if request.min_relevance is None:
            request = request.over(Request(num_sentences=self.num_sentences))
        query = pool.query if pool.focus else ""
        choice = Choice(pool.units, request, query, pool.owners if len(pool.parts) > 1 else None)

        if not request.max_words:
            choice.fill(content, self.max_overlap if request.has_length else 1)
            if is_exact:  # Signposts make up a count that the rest cannot.
                choice.fill(ranking, 1)
            return choice.chosen
        if request.min_relevance is None:
            floor = pool.scores[content[0]] * _FILLER_SHARE["focused" if pool.focus else "general"]
            content = [index for index in content if pool.scores[index] >= floor]
        choice.fill(content, self.max_overlap, pool.scores)
        allowed -= pool.signposts
        for index in [index for index in content if index in choice.chosen]:
            while pool.leans_on_previous(index) and index - 1 in allowed and choice.take(index - 1):
                index -= 1
        return choice.chosen

    def _relevant_enough(self, pool: Pool, least: float | None) -> set[int]:
        if least is None:
            return set(range(len(pool.units)))
        if not self.has_relevance:
            raise QfsumError("'min_relevance' needs a model whose relevance head was trained")
        if not pool.query:
            raise QfsumError("'min_relevance' needs a query")
        values = (value for part in pool.parts for value in part.column(part.rated.relevance))
        return {index for index, value in enumerate(values) if (value or 0) >= least}
