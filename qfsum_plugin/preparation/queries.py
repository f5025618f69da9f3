"""Writes training queries of every kind from the documents themselves."""

import itertools
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from more_itertools import chunked

from qfsum_plugin.corpora.record import Row
from qfsum_plugin.preparation.drafts import Draft, Reading, draft_of
from qfsum_plugin.preparation.labels import Labeller
from qfsum_plugin.settings import Settings
from qfsum_plugin.text.rouge import stemmed_tokens
from qfsum_plugin.text.words import STOP_WORDS, count_words, is_chinese, tokens, word_tokens

Embed = Callable[[Sequence[str]], np.ndarray]

_QUESTION_OPENINGS = ("what", "who", "why", "how", "when", "where", "which", "what did", "how many")
_CHINESE_QUESTION_ENDINGS = ("什么？", "是谁？", "为什么？", "多少？", "在哪里？", "怎么样？")
_REQUESTS = (
    "what is said about {}?",
    "summarize the part about {}",
    "what happened with {}?",
    "what did they think of {}?",
    "tell me about {}",
    "describe the discussion of {}",
)
_LEXICON_ROWS, _LEXICON_SIZES = 3000, {1: 4000, 2: 1500, 3: 1000}
_TOPIC_NEIGHBOURS = 40
# A cosine this far below the best sentence's makes a sentence 1/e as relevant.
_TOPIC_TEMPERATURE = 0.1
_ANSWER_LABELLER = Labeller("bertsum", max_sentences=2, graded=0.5)


@dataclass(frozen=True)
class QueryMix(Settings):
    """
    # Parameters

    none, keywords, topic, title, question : How often each kind is drawn.
    replace_given : The share of records whose own query gives way to a generated one.
    copies : Examples from each record, each with its own draw.
    topic_teacher : A sentence-embedding model that names topics in words that the document
        need not use. Without one, and for Chinese, a topic is words from a passage.
    """

    none: float = 0.3
    keywords: float = 0.2
    topic: float = 0.3
    title: float = 0.1
    question: float = 0.1
    replace_given: float = 0.0
    copies: int = 1
    topic_teacher: str | None = None

    def __post_init__(self) -> None:
        self.check_range("none", "keywords", "topic", "title", "question")
        self.check_range("replace_given", most=1)
        self.check_range("copies", least=1)


@dataclass
class _Draft(Draft):
    rng: random.Random

    def finish(self, query: str, relevance: np.ndarray | None = None) -> None:
        labels = [] if relevance is None else relevance.clip(0, 1).tolist()
        self.update(query=query, relevance_labels=labels)
        self.update(title=None, annotations=None, captions=None)

    def answered_by(self, query: str, answer: str) -> None:
        query = query or answer[:200]
        self.finish(query, _ANSWER_LABELLER.against(list(map(stemmed_tokens, self.units)), answer))

    def anchor(self) -> int:
        """A random unit, with scraps seldom drawn."""
        weights = [0.01 + (count_words(unit) >= 8) for unit in self.units]
        return self.rng.choices(range(len(weights)), weights)[0]

    def answer(self) -> str:
        """Summary sentences teach paraphrase; the document's teach that any part may be asked."""
        if self.record.summary and self.rng.random() < 0.4:
            return self.rng.choice(self.record.summary)
        return self.units[self.anchor()]

    def passage(self) -> str:
        start = self.anchor()
        return " ".join(self.units[start : start + self.rng.randint(2, 3)])

    def phrases(self, text: str, count: int) -> list[str]:
        """Short runs of content words."""
        space = "" if is_chinese(text) else " "
        runs = itertools.groupby(word_tokens(text), lambda w: w not in STOP_WORDS and len(w) > 1)
        found = [
            space.join(phrase)
            for is_content, run in runs
            for phrase in chunked(run, self.rng.randint(1, 3))
            if is_content
        ]
        return self.rng.sample(found, min(count, len(found)))

    def gist(self, text: str) -> str:
        """A stretch of `text` with some words left out."""
        words = word_tokens(text)
        length = self.rng.randint(5, 12)
        start = self.rng.randint(0, max(0, len(words) - length))
        kept = [word for word in words[start : start + length] if self.rng.random() < 0.75]
        return ("" if is_chinese(text) else " ").join(kept)


class QueryWriter:
    def __init__(self, mix: QueryMix, unit: str, embed: Embed | None = None) -> None:
        self._mix = mix
        self._unit = unit
        self._embed = embed
        self._lexicon: list[str] = []
        self._lexicon_vectors = np.zeros(0)

    def rewrite(self, read: Reading) -> Iterator[tuple[int, Row]]:
        """The rows that `read` gives, with `query` and `relevance_labels` filled in."""
        if self._embed and self._mix.topic:
            self._lexicon = _common_phrases(row for _, row in read())
            self._lexicon_vectors = self._embed(self._lexicon)
        for chunk in chunked(read(), 200):
            copies = [
                (number, Row(row, row.where, row.problem), random.Random(f"{number} {copy}"))
                for number, row in chunk
                for copy in range(self._mix.copies)
            ]
            topics = [draft for _, row, rng in copies if (draft := self._write(row, rng))]
            if topics and self._embed:
                self._write_topics(topics, self._embed)
            yield from ((number, row) for number, row, _ in copies)

    def _write(self, row: Row, rng: random.Random) -> _Draft | None:
        """Rewrites `row`, or returns it as a draft if the topic teacher has to."""
        if not (plain := draft_of(row, self._unit)):
            return None
        record, draft = plain.record, _Draft(row, plain.record, plain.units, rng)
        if record.query and rng.random() >= self._mix.replace_given:
            return None
        has_salience = bool(record.summary or record.salience_labels)
        kinds = ["keywords", "topic", "title", "question"] + ["none"] * has_salience
        kind = rng.choices(kinds, [getattr(self._mix, name) + 1e-9 for name in kinds])[0]
        answer = draft.answer()
        if kind == "none":
            draft.finish("")
        elif kind == "keywords":
            if rng.random() < 0.3:
                answer = draft.passage()
            separator = rng.choice([", ", " ", "; "])
            draft.answered_by(separator.join(draft.phrases(answer, rng.randint(1, 3))), answer)
        elif kind == "title":
            draft.answered_by(record.title or draft.gist(answer), record.title or answer)
        elif kind == "question":
            draft.answered_by(*_question(draft, answer))
        elif self._lexicon and not is_chinese(answer):
            return draft
        else:
            passage = draft.passage()
            draft.answered_by(", ".join(draft.phrases(passage, rng.randint(2, 6))), passage)
        return None

    def _write_topics(self, drafts: list[_Draft], embed: Embed) -> None:
        """Name a sentence's topic by phrases near it in meaning, and let the teacher rank all."""
        ends = np.cumsum([len(draft.units) for draft in drafts])[:-1]
        vectors = np.split(embed([unit for draft in drafts for unit in draft.units]), ends)
        queries = []
        for draft, units in zip(drafts, vectors, strict=True):
            rng = draft.rng
            # Without the document's own subject, what is left sets this sentence apart.
            nearness = self._lexicon_vectors @ (units[draft.anchor()] - 0.7 * units.mean(0))
            near = [self._lexicon[index] for index in np.argsort(-nearness)[:_TOPIC_NEIGHBOURS]]
            if rng.random() < 0.5:
                text = " ".join(draft.units).lower()
                near = [phrase for phrase in near if phrase not in text] or near
            queries.append(", ".join(rng.sample(near, min(len(near), rng.randint(1, 8)))))
        for draft, units, query, vector in zip(
            drafts, vectors, queries, embed(queries), strict=True
        ):
            cosines = units @ vector
            draft.finish(query, np.exp((cosines - cosines.max()) / _TOPIC_TEMPERATURE))


def _question(draft: _Draft, answer: str) -> tuple[str, str]:
    """A question, and its answer: `answer` itself, or a passage for an open request."""
    rng = draft.rng
    if is_chinese(answer):
        return draft.gist(answer) + rng.choice(_CHINESE_QUESTION_ENDINGS), answer
    if rng.random() < 0.4:
        return f"{rng.choice(_QUESTION_OPENINGS)} {draft.gist(answer)}?", answer
    passage = draft.passage()
    subject = " and ".join(draft.phrases(passage, rng.randint(1, 3)))
    return rng.choice(_REQUESTS).format(subject), passage


def _common_phrases(rows: Iterator[Row]) -> list[str]:
    """The words and short phrases in most documents. Capitalized ones, mostly names, stay out."""
    counts: dict[int, Counter[tuple[str, ...]]] = {order: Counter() for order in _LEXICON_SIZES}
    for row in itertools.islice(rows, _LEXICON_ROWS):
        runs = [tokens(run) for run in re.findall(r"(?: [a-z]+)+", str(row.get("document")))]
        for order, counter in counts.items():
            ngrams = (
                tuple(run[start : start + order])
                for run in runs
                for start in range(len(run) - order + 1)
            )
            counter.update({g: 1 for g in ngrams if g[-1] not in STOP_WORDS and len(g[-1]) > 2})
    return [
        " ".join(ngram)
        for order, size in _LEXICON_SIZES.items()
        for ngram, _ in counts[order].most_common(size)
    ]
