"""Masks for further pre-training: whole-word spans, and BERT's tokens as the control."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

from qfsum_plugin.corpora.record import Record
from qfsum_plugin.errors import check_choice
from qfsum_plugin.extraction.documents import split_record, unit_texts
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.settings import Settings
from qfsum_plugin.text.words import surface_words

NOT_MASKED = -1
TOKEN_RATE = 0.15


@dataclass(frozen=True)
class Masker(Settings):
    """
    # Parameters

    strategy : `span` masks one run of words in each sentence; `token` masks 15% of tokens.
    geometric_p : Each span length is 1 - p times as likely as the one a word shorter.
    """

    strategy: str = "span"
    geometric_p: float = 0.2

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, ("span", "token"))
        self.check_range("geometric_p", most=1)

    def span_length(self, num_words: int, rng: random.Random) -> int:
        """From 10% to 50% of the sentence, so a sentence of one word is left alone."""
        lengths = range(math.ceil(num_words / 10), num_words // 2 + 1)
        weights = [(1 - self.geometric_p) ** step for step in range(len(lengths))]
        return rng.choices(lengths, weights)[0] if lengths else 0

    def __call__(
        self,
        token_ids: Sequence[int],
        sentences: Sequence[Sequence[int]],
        subwords: Subwords,
        rng: random.Random,
    ) -> tuple[list[int], list[int]]:
        """The corrupted ids, and the original id at each position that is to be predicted.

        Each of `sentences` lists where its words start, and then where the last one ends.
        """
        runs = []
        for bounds in sentences:
            if self.strategy == "token":
                positions = range(bounds[0], bounds[-1])
                runs += [range(at, at + 1) for at in positions if rng.random() < TOKEN_RATE]
            elif length := self.span_length(len(bounds) - 1, rng):
                first = rng.randrange(len(bounds) - length)
                runs.append(range(bounds[first], bounds[first + length]))
        corrupted, targets = list(token_ids), [NOT_MASKED] * len(token_ids)
        for run in runs:
            fate = rng.random()
            for at in run:
                targets[at] = token_ids[at]
                if fate < 0.8:
                    corrupted[at] = subwords.special["mask"]
                elif fate < 0.9:
                    corrupted[at] = rng.choice(subwords.ordinary_ids)
        return corrupted, targets


@dataclass(frozen=True)
class PassageMaker:
    """Cuts a record's text into passages that fit a window: lists of sentences of words."""

    subwords: Subwords
    window_tokens: int

    def __call__(self, record: Record) -> list[tuple[int, list[list[str]]]]:
        passages: list[list[list[str]]] = []
        sizes: list[int] = []
        for sentence in self._sentences(record):
            size = 2 + sum(len(self.subwords.encode_word(word)) for word in sentence)
            if not sizes or sizes[-1] + size > self.window_tokens:
                passages.append([])
                sizes.append(0)
            passages[-1].append(sentence)
            sizes[-1] += size
        return list(zip(sizes, passages, strict=True))

    def _sentences(self, record: Record) -> list[list[str]]:
        """A sentence that overflows a window goes on as another."""
        sentences: list[list[str]] = []
        capacity = self.window_tokens - 2
        for text in unit_texts(record, split_record(record, "sentence")):
            room = 0
            for word in surface_words(text):
                size = len(self.subwords.encode_word(word))
                if 0 < size <= capacity:
                    if size > room:
                        sentences.append([])
                        room = capacity
                    sentences[-1].append(word)
                    room -= size
        return sentences
