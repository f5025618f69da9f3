"""The dual-[CLS] extractor: an encoder, a sentence-level Transformer and two heads."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.lexical import NUM_FEATURES
from qfsum_plugin.extraction.windows import NUM_ROLES, Layout, Windows
from qfsum_plugin.modules.attention import Lengths, attend
from qfsum_plugin.modules.encoder import PackedEncoder
from qfsum_plugin.modules.packing import Chunk, as_tensor, pack, pool

# Later sentences share the last position, so that no length is new to a trained model.
_POSITIONS = 128
# The encoder takes this many tokens at a time, which bounds memory on any document.
_CHUNK_TOKENS = {"cpu": 4096, "cuda": 32768}
# With no gradients to sum, a CPU does best on a chunk that stays in its cache.
_PREDICTION_CHUNK_TOKENS = _CHUNK_TOKENS | {"cpu": 1024}


@dataclass(frozen=True)
class Architecture:
    """
    # Parameters

    layers, heads, feedforward, dropout : The sentence-level Transformer.
    pool_tokens : Add the mean of a sentence's tokens to its markers. A marker otherwise has to
        learn which tokens are its own, and that takes a large corpus.
    token_head : Also predict which tokens the summary uses, a far denser signal than one label
        a sentence.
    """

    layers: int = 2
    heads: int = 8
    feedforward: int = 2048
    dropout: float = 0.1
    pool_tokens: bool = False
    token_head: bool = False


class Scores(NamedTuple):
    """A network's logits for a batch of documents, end to end."""

    units: Tensor  # shape: (units, 2), salience and relevance
    tokens: Tensor | None = None  # shape: (tokens,), if there is a token head
    screened: Tensor | None = None  # shape: (units,), a branched network's early relevance
    passages: Tensor | None = None  # shape: (windows,), whether each window holds an answer


class SentenceLayer(nn.Module):
    """Pre-norm, as in BERTSUM's code."""

    def __init__(self, width: int, architecture: Architecture) -> None:
        super().__init__()
        self.heads = architecture.heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(architecture.dropout))
        self.feedforward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, architecture.feedforward),
            nn.GELU(),
            nn.Linear(architecture.feedforward, width),
            nn.Dropout(architecture.dropout),
        )

    def forward(self, vectors: Tensor, lengths: Lengths) -> Tensor:
        query, key, value = self.project(vectors).chunk(3, dim=-1)
        vectors = vectors + self.merge(attend(query, key, value, lengths, lengths, self.heads))
        return vectors + self.feedforward(vectors)


class Extractor(nn.Module):
    position_table: Tensor

    def __init__(self, transformer: Any, layout: Layout, architecture: Architecture) -> None:
        super().__init__()
        self.encoder = PackedEncoder(transformer)
        self.markers = max(1, layout.markers)  # Vectors for each unit.
        self.pool_tokens = architecture.pool_tokens
        width = self.encoder.width
        if width % architecture.heads:
            raise QfsumError(f"'heads' must divide the encoder's width, {width}")
        # Both markers are [CLS] plus a vector of their own, which starts at zero.
        self.roles = nn.Embedding(NUM_ROLES, width, padding_idx=0)
        nn.init.zeros_(self.roles.weight)
        self.register_buffer("position_table", _sinusoids(width), persistent=False)
        self.layers = nn.ModuleList(
            SentenceLayer(width, architecture) for _ in range(architecture.layers)
        )
        self.norm = nn.LayerNorm(width)
        self.heads = nn.Linear(width, 2)
        nn.init.constant_(self.heads.bias, -2.0)  # Few sentences are chosen.
        self.token_head = nn.Linear(width, 1) if architecture.token_head else None
        self.evidence = None
        if layout.lexical:
            self.evidence = nn.Sequential(
                nn.Linear(NUM_FEATURES, 128), nn.GELU(), nn.Linear(128, width + 2)
            )

    def read_markers(
        self, tokens: Tensor, spans: Tensor, lengths: Lengths = None, unit_counts: Lengths = None
    ) -> tuple[Tensor, Tensor | None]:
        """Some windows' marker vectors, of shape (units * markers, width), and token logits."""
        token_ids, segments, roles = tokens[0], tokens[1], tokens[2]
        token_logits = None

        def read(hidden: Tensor) -> Tensor:
            nonlocal token_logits
            if self.token_head:
                token_logits = self.token_head(hidden).float().flatten()
            # shape: (units, markers, width)
            vectors = hidden[spans[:, :1] + torch.arange(self.markers, device=spans.device)]
            if self.pool_tokens:
                text = torch.cat([spans[:, :1] + self.markers, spans[:, 1:]], dim=1)
                vectors = vectors + pool(hidden, text)[:, None]
            return vectors.reshape(-1, self.encoder.width)

        embedded = self.encoder.embed(token_ids) + self.roles(roles)
        read_counts = unit_counts and [count * self.markers for count in unit_counts]
        vectors = self.encoder(embedded, segments, lengths, read, read_counts)
        return vectors, token_logits

    def score_markers(
        self, vectors: Tensor, positions: Tensor, features: Tensor, sections: Lengths = None
    ) -> Tensor:
        """Salience and relevance logits, of shape (units, 2)."""
        width = self.encoder.width
        context = self.position_table[positions.clamp(max=_POSITIONS - 1)]
        shortcut: Tensor | float = 0.0
        if self.evidence is not None:
            # The features lie in [0, 1]; spreading them lets a short run learn their weights.
            evidence = self.evidence(4 * features - 1).float()
            context, shortcut = context + evidence[:, :width], evidence[:, width:]
        vectors = (vectors.reshape(-1, self.markers, width) + context[:, None]).reshape(-1, width)
        for layer in self.layers:
            vectors = layer(vectors, sections and [size * self.markers for size in sections])
        with torch.autocast(vectors.device.type, enabled=False):  # bf16 logits would tie.
            # shape: (units, markers, 2). Both heads always run, since DDP wants every gradient.
            logits = self.heads(self.norm(vectors.float())).reshape(-1, self.markers, 2)
        return torch.stack([logits[:, 0, 0], logits[:, -1, 1]], dim=1) + shortcut

    def forward(self, documents: Sequence[Windows]) -> Scores:
        vectors, token_logits = self.join(
            [
                self.read_markers(chunk.tokens, chunk.spans, chunk.lengths, chunk.counts)
                for chunk in self.chunks(documents)
            ]
        )
        return Scores(self.score_markers(vectors, *self.sentence_inputs(documents)), token_logits)

    def chunks(self, documents: Sequence[Windows]) -> Iterator[Chunk]:
        device = self.position_table.device
        sizes = _CHUNK_TOKENS if self.training else _PREDICTION_CHUNK_TOKENS
        return pack(documents, sizes[device.type], device)

    def join(self, read: Sequence[tuple[Tensor, Tensor | None]]) -> tuple[Tensor, Tensor | None]:
        """The chunks' vectors, and their token logits."""
        vectors, token_logits = zip(*read, strict=True)
        return torch.cat(vectors), torch.cat(token_logits) if self.token_head else None

    def sentence_inputs(self, documents: Sequence[Windows]) -> tuple[Tensor, Tensor, list[int]]:
        """The units' positions and features, and the sizes of the runs that attend together."""
        device = self.position_table.device
        return (
            as_tensor([np.arange(len(document.spans)) for document in documents], device),
            as_tensor([document.features for document in documents], device).float(),
            [size for document in documents for size in document.sections()],
        )


def _sinusoids(width: int) -> Tensor:
    rates = torch.exp(torch.arange(0, width, 2) * (-math.log(10000.0) / width))
    angles = torch.arange(_POSITIONS)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
