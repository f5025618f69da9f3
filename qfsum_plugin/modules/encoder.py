"""A pretrained encoder, run by transformers as it is. `fast_bert` gives the same in less time."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from qfsum_plugin.modules.pooling import pool
from qfsum_plugin.modules.sizes import Lengths


class Wanted(NamedTuple):
    """The tokens whose final vectors are read, such as each sentence's markers."""

    positions: Tensor  # shape: (groups, tokens in a group)
    counts: Lengths  # tokens wanted from each window
    pooled: Tensor | None = None  # shape: (groups, 2), a span whose mean is added to the group's

    def take(self, hidden: Tensor) -> Tensor:
        vectors = hidden[self.positions]
        if self.pooled is not None:
            vectors = vectors + pool(hidden, self.pooled)[:, None]
        return vectors.reshape(-1, int(hidden.shape[1]))


class Encoded(NamedTuple):
    wanted: Tensor  # shape: (wanted tokens, width), from the last layer
    tokens: Tensor  # shape: (tokens, width), from the layer before it, for the token head


class Encoder(nn.Module):
    """Reads windows that lie end to end, and whose sizes are `lengths`."""

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer
        self.width: int = transformer.config.hidden_size
        # ELECTRA's word embeddings are narrower than its layers.
        self.embedding_width: int = transformer.get_input_embeddings().weight.shape[1]
        # The token heads of format version 1 were trained on this class's last layer.
        self.tokens_from_last_layer = False

    def embed(self, token_ids: Tensor) -> Tensor:
        return self.transformer.get_input_embeddings()(token_ids)

    def forward(
        self, embedded: Tensor, segments: Tensor, lengths: Lengths, wanted: Wanted
    ) -> Encoded:
        inputs = {"inputs_embeds": embedded}
        if getattr(self.transformer.config, "type_vocab_size", 0):
            inputs["token_type_ids"] = self.known_segments(segments)
        output = self.transformer(
            **{name: lengths.pad(each) if lengths else each[None] for name, each in inputs.items()},
            attention_mask=lengths and lengths.mask,
            output_hidden_states=True,
        )
        before_last, last = (
            lengths.unpad(each) if lengths else each.squeeze(0)
            for each in (output.hidden_states[-2], output.last_hidden_state)
        )
        if self.tokens_from_last_layer:
            return Encoded(wanted.take(last), last)
        # A pre-norm encoder, such as ModernBERT, has huge values between its layers.
        return Encoded(wanted.take(last), nn.functional.layer_norm(before_last, [self.width]))

    def known_segments(self, segments: Tensor) -> Tensor:
        has_segments = self.transformer.config.type_vocab_size > 1
        return segments if has_segments else torch.zeros_like(segments)
