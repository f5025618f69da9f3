"""Runs BERT's layers ourselves: with no padding, and the last only where it is read."""

from typing import Any

import torch
from torch import Tensor

from qfsum_plugin.modules.attention import attend
from qfsum_plugin.modules.encoder import Encoded, Encoder, Wanted
from qfsum_plugin.modules.sizes import Lengths

BERT_LAYERED = ("bert", "roberta", "xlm-roberta")


def fastest_encoder(transformer: Any) -> Encoder:
    return (FastBert if transformer.config.model_type in BERT_LAYERED else Encoder)(transformer)


class FastBert(Encoder):
    """A pooled span's mean joins the last layer's input, since its output is never computed."""

    def forward(
        self, embedded: Tensor, segments: Tensor, lengths: Lengths, wanted: Wanted
    ) -> Encoded:
        hidden = self.add_positions(embedded, segments, lengths)
        *layers, last = self.transformer.encoder.layer
        for layer in layers:
            hidden = run_layer(layer, hidden, lengths)
        return Encoded(run_layer(last, hidden, lengths, wanted.take(hidden), wanted.counts), hidden)

    def add_positions(self, embedded: Tensor, segments: Tensor, lengths: Lengths) -> Tensor:
        tables = self.transformer.embeddings
        positions = lengths.positions if lengths else torch.arange(embedded.shape[0])
        first = getattr(tables, "padding_idx", -1) + 1  # RoBERTa counts from its padding id.
        summed = (
            embedded
            + tables.token_type_embeddings(self.known_segments(segments))
            + tables.position_embeddings(positions.to(embedded.device) + first)
        )
        return tables.dropout(tables.LayerNorm(summed))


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
