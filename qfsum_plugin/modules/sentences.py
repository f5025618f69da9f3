"""What relates a document's sentences to each other: the papers' Transformer, or any other."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.modules.attention import attend
from qfsum_plugin.modules.sizes import Lengths

# Later sentences share the last position, so that no length is new to a trained model.
_POSITIONS = 128


class SentenceLayer(nn.Module):
    """Pre-norm, as in BERTSUM's code."""

    def __init__(self, width: int, heads: int, feedforward: int, dropout: float) -> None:
        super().__init__()
        if width % heads:
            raise QfsumError(f"'heads' must divide the encoder's width, {width}")
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.feedforward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, feedforward),
            nn.GELU(),
            nn.Linear(feedforward, width),
            nn.Dropout(dropout),
        )

    def forward(self, vectors: Tensor, lengths: Lengths) -> Tensor:
        query, key, value = self.project(vectors).chunk(3, dim=-1)
        vectors = vectors + self.merge(attend(query, key, value, lengths, lengths, self.heads))
        return vectors + self.feedforward(vectors)


class SentenceTransformer(nn.ModuleList):
    """Takes documents' vectors end to end, with the position of each one's sentence."""

    position_table: Tensor

    def __init__(self, width: int, layers: list[SentenceLayer]) -> None:
        super().__init__(layers)
        self.width = width
        rates = torch.exp(torch.arange(0, width, 2) * (-math.log(10000.0) / width))
        angles = torch.arange(_POSITIONS)[:, None] * rates
        sinusoids = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
        self.register_buffer("position_table", sinusoids, persistent=False)

    def forward(self, vectors: Tensor, positions: Tensor, lengths: Lengths) -> Tensor:
        vectors = vectors + self.position_table[positions.clamp(max=_POSITIONS - 1)]
        for layer in self:
            vectors = layer(vectors, lengths)
        return vectors


class SwappedIn(nn.Module):
    """Puts a `Seq2SeqEncoder` in its place. As in BERTSUM, it is given no position embeddings."""

    def __init__(self, width: int, encoder: Any) -> None:
        super().__init__()
        if encoder.get_input_dim() != width:
            raise QfsumError(
                f"the input size of 'sentence_encoder' must be the encoder's width, {width}, "
                f"not {encoder.get_input_dim()}"
            )
        self.encoder = encoder
        self.width: int = encoder.get_output_dim()
        self._is_recurrent = any(isinstance(each, nn.RNNBase) for each in encoder.children())

    def forward(self, vectors: Tensor, positions: Tensor, lengths: Lengths) -> Tensor:
        vectors = vectors.float()
        with torch.autocast(vectors.device.type, enabled=False):  # Not all of them can do bf16.
            if lengths is None:
                mask = torch.ones_like(vectors[None, :, 0], dtype=torch.bool)
                # Given a mask, an RNN packs its input in a way that cannot be exported.
                return self.encoder(vectors[None], None if self._is_recurrent else mask).squeeze(0)
            return lengths.unpad(self.encoder(lengths.pad(vectors), lengths.mask))
