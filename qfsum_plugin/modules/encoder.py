"""Runs a pretrained encoder over packed windows, and returns only the positions that are read."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from qfsum_plugin.modules.attention import Lengths, attend, pad

# These share BERT's layers, which we run ourselves to skip padding and unread positions.
BERT_LAYERED = ("bert", "roberta", "xlm-roberta")


class PackedEncoder(nn.Module):
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer
        self.width: int = transformer.config.hidden_size
        self.runs_own_layers = transformer.config.model_type in BERT_LAYERED

    def embed(self, token_ids: Tensor) -> Tensor:
        return self.transformer.get_input_embeddings()(token_ids)

    def forward(
        self,
        embedded: Tensor,
        segments: Tensor,
        lengths: Lengths,
        read: Callable[[Tensor], Tensor],
        read_counts: Lengths,
    ) -> Tensor:
        """
        # Parameters

        embedded : Word embeddings of shape (tokens, width), for windows of the given `lengths`.
        read : Picks the wanted vectors from all the tokens': `read_counts` from each window.
        """
        if not self.runs_own_layers:
            return read(self._run_transformer(embedded, self._known(segments), lengths))
        hidden = self.add_positions(embedded, segments, lengths)
        *layers, last = self.transformer.encoder.layer
        for layer in layers:
            hidden = run_layer(layer, hidden, lengths)
        return run_layer(last, hidden, lengths, read(hidden), read_counts)

    def add_positions(self, embedded: Tensor, segments: Tensor, lengths: Lengths) -> Tensor:
        tables = self.transformer.embeddings
        positions = torch.cat([torch.arange(length) for length in lengths or [embedded.shape[0]]])
        first = getattr(tables, "padding_idx", -1) + 1  # RoBERTa counts from its padding id.
        summed = (
            embedded
            + tables.token_type_embeddings(self._known(segments))
            + tables.position_embeddings(positions.to(embedded.device) + first)
        )
        return tables.dropout(tables.LayerNorm(summed))

    def _known(self, segments: Tensor) -> Tensor:
        has_segments = getattr(self.transformer.config, "type_vocab_size", 0) > 1
        return segments if has_segments else torch.zeros_like(segments)

    def _run_transformer(self, embedded: Tensor, segments: Tensor, lengths: Lengths) -> Tensor:
        if lengths is None:
            inputs = {"inputs_embeds": embedded[None], "token_type_ids": segments[None]}
        else:
            padded, mask = pad(embedded.split(list(lengths)))
            padded_segments, _ = pad(segments.split(list(lengths)))
            inputs = {
                "inputs_embeds": padded,
                "token_type_ids": padded_segments,
                "attention_mask": mask,
            }
        if not getattr(self.transformer.config, "type_vocab_size", 0):
            del inputs["token_type_ids"]
        hidden = self.transformer(**inputs).last_hidden_state
        return hidden.squeeze(0) if lengths is None else hidden[mask]


def run_layer(
    layer: Any,
    hidden: Tensor,
    lengths: Lengths,
    wanted: Tensor | None = None,
    wanted_lengths: Lengths = None,
) -> Tensor:
    """One of BERT's layers. With `wanted`, only those vectors are updated, from all of `hidden`."""
    if wanted is None:
        wanted, wanted_lengths = hidden, lengths
    attention = layer.attention.self
    mixed = attend(
        attention.query(wanted),
        attention.key(hidden),
        attention.value(hidden),
        wanted_lengths,
        lengths,
        attention.num_attention_heads,
        attention.dropout.p if layer.training else 0.0,
    )
    attended = layer.attention.output(mixed, wanted)
    return layer.output(layer.intermediate(attended), attended)
