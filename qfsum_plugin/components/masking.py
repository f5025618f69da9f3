"""The reader and the token indexer for further pre-training."""

import itertools
import json
import multiprocessing
import random
import zlib
from collections import Counter
from typing import Any

import torch
from allennlp.data import DatasetReader, Instance, Token, TokenIndexer, Vocabulary
from allennlp.data.fields import TextField

from qfsum_compat.internals import counted_tokens
from qfsum_plugin.components.agreement import agreed
from qfsum_plugin.components.loader import rank_and_world_size
from qfsum_plugin.components.readers import CachingReader
from qfsum_plugin.corpora.record import Record, Row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.extraction.windows import Layout
from qfsum_plugin.modules.pretrained import ENCODER_CONFIG, EncoderSource
from qfsum_plugin.preparation.masking import NOT_MASKED, Masker, PassageMaker

WORD_NAMESPACE = "words"


def with_vocabulary_words(subwords: Subwords, vocab: Vocabulary) -> Subwords:
    """`subwords`, with the vocabulary's words as single tokens."""
    if WORD_NAMESPACE not in vocab.get_namespaces():
        return subwords
    words = counted_tokens(vocab, WORD_NAMESPACE)
    return subwords.with_words(list(dict.fromkeys([*subwords.words, *words])))


@TokenIndexer.register("qfsum_span_masking")
class SpanMaskingIndexer(TokenIndexer):
    """Registered as `qfsum_span_masking`. Draws a new mask each time an instance is batched.

    Its tokens are words, whose `type_id` is the number of their sentence. It gives
    `token_ids`, `type_ids` and `mask`, as AllenNLP's `pretrained_transformer` embedder takes them.

    # Parameters

    encoder : It supplies the tokenizer. If the run's model is ours, it need not be repeated.
    strategy, geometric_p : See `Masker`.
    words_as_tokens : Count words of several tokens in the namespace `words`. Those that the
        vocabulary keeps become single tokens.
    fixed : Seed each mask from its text, so that validation losses can be compared.
    targets : Also give `targets`: the original id where there is a mask, and -1 elsewhere. A
        model takes them out before it embeds the rest. `qfsum_masked_text` turns this on.
    namespace : Copy the tokenizer's tokens into this empty, non-padded namespace of the
        vocabulary, for a model that turns ids back into text.
    """

    shared_settings = ("encoder",)

    def __init__(
        self,
        encoder: EncoderSource | None = None,
        strategy: str = Masker.strategy,
        geometric_p: float = Masker.geometric_p,
        words_as_tokens: bool = False,
        fixed: bool = False,
        targets: bool = False,
        namespace: str | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        super().__init__()
        folder = agreed("encoder", encoder, serialization_dir).folder(serialization_dir)
        config = json.loads((folder / ENCODER_CONFIG).read_bytes())
        self._segment_types = 2 if config.get("type_vocab_size", 0) > 1 else 1
        self.gives_targets = targets
        self._namespace = namespace
        self._base = Subwords.load(folder)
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
        if tokens and tokens[0].text_id is not None:
            raise QfsumError("qfsum_span_masking takes words, not a transformer's subwords")
        if vocabulary is not self._vocab:
            self._vocab, self._subwords = vocabulary, with_vocabulary_words(self._base, vocabulary)
            if self._namespace:
                self._copy_tokens(vocabulary, self._namespace)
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
            segments += [len(sentences) % self._segment_types] * (len(token_ids) - len(segments))
            sentences.append(bounds)
        return {"token_ids": token_ids, "type_ids": segments, "sentences": sentences}

    def _copy_tokens(self, vocabulary: Vocabulary, namespace: str) -> None:
        ids = vocabulary.add_tokens_to_namespace(self._subwords.tokens(), namespace)
        if ids != list(range(len(ids))):
            raise QfsumError("'namespace' must be unused and not padded, such as 'subword_tags'")

    def get_empty_token_list(self) -> dict[str, list]:
        return {"token_ids": [], "type_ids": [], "sentences": []}

    def as_padded_tensor_dict(
        self, tokens: dict[str, list], padding_lengths: dict[str, int]
    ) -> dict[str, torch.Tensor]:
        original = tokens["token_ids"]
        corrupted, targets = self._mask(
            original, tokens["sentences"], self._subwords, self._rng(original)
        )
        padding = padding_lengths["token_ids"] - len(original)
        tensors = {
            "token_ids": torch.tensor(corrupted + [0] * padding),
            "type_ids": torch.tensor(tokens["type_ids"] + [0] * padding),
            "mask": torch.arange(len(original) + padding) < len(original),
        }
        if self.gives_targets:
            tensors["targets"] = torch.tensor(targets + [NOT_MASKED] * padding)
        return tensors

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

    token_indexer : A `qfsum_span_masking` indexer. By default, one with its default settings.
    window_tokens : Longer documents become several instances.
    """

    def __init__(
        self,
        token_indexer: TokenIndexer | None = None,
        window_tokens: int = Layout.window_tokens,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        token_indexer = token_indexer or SpanMaskingIndexer(
            kwargs.get("encoder"), serialization_dir=self.serialization_dir
        )
        token_indexer.gives_targets = True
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
