"""The reader and the token indexer for further pre-training."""

import itertools
import multiprocessing
import random
import zlib
from collections import Counter
from typing import Any

import torch
from allennlp.data import DatasetReader, Instance, Token, TokenIndexer, Vocabulary
from allennlp.data.fields import TextField

from qfsum_plugin.components.loader import rank_and_world_size
from qfsum_plugin.components.readers import CachingReader
from qfsum_plugin.corpora.record import Record, Row
from qfsum_plugin.extraction.manifest import from_mapping
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.modules.pretrained import EncoderSource
from qfsum_plugin.preparation.masking import NOT_MASKED, Masker, PassageMaker

WORD_NAMESPACE = "words"


def with_vocabulary_words(subwords: Subwords, vocab: Vocabulary) -> Subwords:
    """`subwords`, with the vocabulary's words as single tokens."""
    if WORD_NAMESPACE not in vocab.get_namespaces():
        return subwords
    counted = vocab.get_index_to_token_vocabulary(WORD_NAMESPACE).values()
    words = (word for word in counted if word not in (vocab._padding_token, vocab._oov_token))
    return subwords.with_words(list(dict.fromkeys([*subwords.words, *words])))


@TokenIndexer.register("qfsum_span_masking")
class SpanMaskingIndexer(TokenIndexer):
    """Registered as `qfsum_span_masking`. Draws a new mask each time an instance is batched.

    Its tokens are words, whose `type_id` is the number of their sentence.

    # Parameters

    encoder : The fields of `EncoderSource`.
    strategy, geometric_p : See `Masker`.
    words_as_tokens : Count words of several tokens in the namespace `words`. Those that the
        vocabulary keeps become single tokens.
    fixed : Seed each mask from its text, so that validation losses can be compared.
    """

    def __init__(
        self,
        encoder: dict[str, Any],
        strategy: str = "span",
        geometric_p: float = 0.2,
        words_as_tokens: bool = False,
        fixed: bool = False,
        serialization_dir: str | None = None,
    ) -> None:
        super().__init__()
        self._base = Subwords.load(from_mapping(EncoderSource, encoder).folder(serialization_dir))
        self._subwords = self._base
        self._pieces = self._base.with_words([])  # A recovered run must count the same words.
        self._vocab: Vocabulary | None = None
        self._mask = Masker(strategy, geometric_p)
        self._words_as_tokens = words_as_tokens
        self._fixed = fixed
        self._seed = (torch.initial_seed(), rank_and_world_size()[0])
        self._worker_rngs: dict[str, random.Random] = {}

    def count_vocab_items(self, token: Token, counter: dict[str, Counter[str]]) -> None:
        if self._words_as_tokens and len(self._pieces.encode_word(token.text)) > 1:
            counter[WORD_NAMESPACE][token.text] += 1

    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> dict[str, list]:
        if vocabulary is not self._vocab:
            self._vocab, self._subwords = vocabulary, with_vocabulary_words(self._base, vocabulary)
        token_ids: list[int] = []
        segments: list[int] = []
        sentences: list[list[int]] = []
        for _, sentence in itertools.groupby(tokens, lambda token: token.type_id):
            token_ids.append(self._subwords.special["cls"])
            bounds = [len(token_ids)]
            for word in sentence:
                token_ids += self._subwords.encode_word(word.text)
                bounds.append(len(token_ids))
            token_ids.append(self._subwords.special["sep"])
            segments += [len(sentences) % 2] * (len(token_ids) - len(segments))
            sentences.append(bounds)
        return {"token_ids": token_ids, "segments": segments, "sentences": sentences}

    def get_empty_token_list(self) -> dict[str, list]:
        return {"token_ids": [], "segments": [], "sentences": []}

    def as_padded_tensor_dict(
        self, tokens: dict[str, list], padding_lengths: dict[str, int]
    ) -> dict[str, torch.Tensor]:
        original = tokens["token_ids"]
        corrupted, targets = self._mask(
            original, tokens["sentences"], self._subwords, self._rng(original)
        )
        padding = padding_lengths["token_ids"] - len(original)
        return {
            "token_ids": torch.tensor(corrupted + [0] * padding),
            "segments": torch.tensor(tokens["segments"] + [0] * padding),
            "targets": torch.tensor(targets + [NOT_MASKED] * padding),
            "mask": torch.arange(len(original) + padding) < len(original),
        }

    def _rng(self, token_ids: list[int]) -> random.Random:
        if self._fixed:
            return random.Random(zlib.crc32(repr(token_ids).encode()))
        process = multiprocessing.current_process()
        if not process.daemon:
            return random.Random(f"{self._seed} {random.getrandbits(64)}")
        # A loader worker's own generator is not seeded, but its name counts the workers so far.
        if process.name not in self._worker_rngs:
            self._worker_rngs[process.name] = random.Random(f"{self._seed} {process.name}")
        return self._worker_rngs[process.name]


@DatasetReader.register("qfsum_masked_text")
class MaskedTextReader(CachingReader):
    """Registered as `qfsum_masked_text`. Gives the documents of any data set as words.

    # Parameters

    token_indexer : A `qfsum_span_masking` indexer.
    window_tokens : Longer documents become several instances.
    """

    def __init__(self, token_indexer: TokenIndexer, window_tokens: int = 512, **kwargs: Any):
        super().__init__(**kwargs)
        self._indexers = {"tokens": token_indexer}
        self._window_tokens = min(window_tokens, self.subwords.max_length)
        self.make = PassageMaker(self.subwords.with_words([]), self._window_tokens)

    def _settings(self) -> object:
        return "passages", self._window_tokens

    def to_instance(self, example: list[list[str]]) -> Instance:
        tokens = [Token(word, type_id=i) for i, sentence in enumerate(example) for word in sentence]
        return Instance({"text": TextField(tokens)})

    def text_to_instance(self, document: str) -> Instance:
        """The document's first window."""
        return self.to_instance(self.make(Record.parse(Row({"document": document})))[0][1])

    def apply_token_indexers(self, instance: Instance) -> None:
        instance["text"].token_indexers = self._indexers
