"""Text to token ids, with frequent words as single tokens when the encoder has them."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import Stemmer
from tokenizers import Tokenizer
from tokenizers.models import Unigram
from tokenizers.pre_tokenizers import BertPreTokenizer

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.manifest import read_manifest
from qfsum_plugin.text.words import HAN, STOP_WORDS, count_han, normalize, surface_words

TOKENIZER = "tokenizer.json"
NO_TERM = -1
UNREADABLE = -2
_REMEMBERED_CHARACTERS = 500_000
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_OTHER_SCRIPT = re.compile("[\u0400-\u1dff\u3040-\u30ff\uac00-\ud7af]{2}")


class Subwords:
    """
    # Parameters

    definition : The content of a `tokenizer.json`.
    special : The ids of `cls`, `sep`, `unk` and `mask`.
    max_length : The longest input that the encoder takes.
    words : Words that are one token each. Their ids follow the tokenizer's.
    """

    def __init__(
        self, definition: str, special: dict[str, int], max_length: int, words: Sequence[str] = ()
    ) -> None:
        self.definition = definition
        self.special = special
        self.max_length = max_length
        self.words = list(words)
        self._tokenizer = Tokenizer.from_str(definition)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # A literal [SEP] is ordinary text.
        self.base_size = self._tokenizer.get_vocab_size()
        self.size = self.base_size + len(self.words)
        self._word_ids = {word: index for index, word in enumerate(self.words, self.base_size)}
        self.encode_word = functools.lru_cache(maxsize=1 << 17)(self._encode_word)
        self._known: dict[str, list[int]] = {}
        self._known_characters = 0
        # BERT's tokens never cross a space, and nor do SentencePiece's.
        self._splits_at_spaces = isinstance(self._tokenizer.model, Unigram) or isinstance(
            self._tokenizer.pre_tokenizer, BertPreTokenizer
        )

    @classmethod
    def load(cls, folder: Path) -> Subwords:
        manifest = read_manifest(folder)
        try:
            return cls((folder / TOKENIZER).read_text(encoding="utf-8"), **manifest["subwords"])
        except Exception as error:
            # tokenizers reports a bad file as a bare Exception. Other kinds are not the model's.
            if type(error) not in (Exception, FileNotFoundError, UnicodeDecodeError, KeyError):
                raise
            raise QfsumError(f"the model's tokenizer is damaged ({error})") from error

    def describe(self) -> dict[str, Any]:
        return {"special": self.special, "max_length": self.max_length, "words": self.words}

    def __reduce__(self) -> tuple[Any, ...]:
        return Subwords, (self.definition, self.special, self.max_length, self.words)

    def with_words(self, words: Sequence[str]) -> Subwords:
        return Subwords(self.definition, self.special, self.max_length, words)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        if self.words:
            # Words are looked up after jieba: added tokens would match across word boundaries.
            return [
                list(itertools.chain.from_iterable(map(self.encode_word, surface_words(text))))
                for text in texts
            ]
        clean = list(map(normalize, texts))
        if not self._splits_at_spaces:
            return self._encode_batch(clean)
        # Each distinct word is encoded once.
        if self._known_characters > _REMEMBERED_CHARACTERS:
            self._known, self._known_characters = {}, 0
        known, split = self._known, list(map(str.split, clean))
        new = list(set().union(*split).difference(known))
        known.update(zip(new, self._encode_batch(new), strict=True))
        self._known_characters += sum(map(len, new))
        return [list(itertools.chain.from_iterable(map(known.__getitem__, s))) for s in split]

    def _encode_batch(self, texts: list[str]) -> list[list[int]]:
        return [each.ids for each in self._tokenizer.encode_batch_fast(texts, False, False)]

    def _encode_word(self, word: str) -> list[int]:
        if word in self._word_ids:
            return [self._word_ids[word]]
        return self._tokenizer.encode(word, add_special_tokens=False).ids

    @functools.cached_property
    def ordinary_ids(self) -> list[int]:
        """Every id that stands for text."""
        reserved = {*self.special.values(), *self._tokenizer.get_added_tokens_decoder()}
        return [
            index
            for index, token in enumerate(self.tokens())
            if index not in reserved and not token.startswith("[unused")
        ]

    @functools.cached_property
    def pair_separators(self) -> int:
        """How many [SEP] stand between a query and its passage: 1 for BERT, 2 for RoBERTa."""
        return max(1, self._tokenizer.num_special_tokens_to_add(True) - 2)

    @functools.cached_property
    def is_multilingual(self) -> bool:
        """Whether it has words in scripts other than Latin and Chinese, and not a stray few."""
        return sum(map(bool, map(_OTHER_SCRIPT.search, self.tokens()))) > self.size / 20

    def tokens(self) -> list[str]:
        return [self._tokenizer.id_to_token(i) or "" for i in range(self.base_size)] + self.words

    @functools.cached_property
    def terms(self) -> np.ndarray:
        """For each id, a number shared by tokens with the same stem.

        It is `NO_TERM` for stop words and punctuation, and `UNREADABLE` for the unknown token
        and the lone letters that a vocabulary spells a foreign script with.
        """
        tokens = [token.lstrip("#Ġ▁").lower() for token in self.tokens()]
        stems = Stemmer.Stemmer("english", 0).stemWords(tokens)
        first_with_stem: dict[str, int] = {}
        terms = np.full(self.size, NO_TERM, dtype=np.int64)
        for index, (token, stem) in enumerate(zip(tokens, stems, strict=True)):
            if len(token) == 1 and not token.isascii() and token.isalpha() and not count_han(token):
                terms[index] = UNREADABLE
            elif token.isalnum() and token not in STOP_WORDS:
                terms[index] = first_with_stem.setdefault(stem, index)
        terms[self.special["unk"]] = UNREADABLE
        return terms

    def character_terms(self, ids: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """As `terms`, but with one for each character of a Chinese token, and each token's count.

        SentencePiece may cut the same word differently in the query and in the document.
        """
        terms = list(map(self._terms_by_character, ids))
        counts = np.fromiter(map(len, terms), np.int64, len(terms))
        return np.fromiter(itertools.chain.from_iterable(terms), np.int64), counts

    @functools.cached_property
    def _terms_by_character(self) -> Callable[[int], list[int]]:
        @functools.cache
        def terms(index: int) -> list[int]:
            characters = _HAN_CHARACTER.findall(self._tokenizer.id_to_token(index) or "")
            own = [NO_TERM if each in STOP_WORDS else self.size + ord(each) for each in characters]
            return own or [int(self.terms[index])]

        return terms
