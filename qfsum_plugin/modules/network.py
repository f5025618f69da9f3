"""The papers' dual-[CLS] extractor: an encoder, a sentence-level Transformer and two heads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from qfsum_plugin.extraction.lexical import NUM_FEATURES
from qfsum_plugin.extraction.windows import NUM_ROLES, Layout, Windows
from qfsum_plugin.modules import packing
from qfsum_plugin.modules.encoder import Wanted
from qfsum_plugin.modules.fast_bert import fastest_encoder
from qfsum_plugin.modules.sentences import SentenceLayer, SentenceTransformer, SwappedIn
from qfsum_plugin.modules.sizes import Lengths, Sizes
from qfsum_plugin.settings import Settings


@dataclass(frozen=True)
class Architecture(Settings):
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

    def __post_init__(self) -> None:
        self.check_range("layers")
        self.check_range("heads", "feedforward", least=1)
        self.check_range("dropout", most=1)

    def sentence_transformer(self, width: int) -> SentenceTransformer:
        sizes = width, self.heads, self.feedforward, self.dropout
        return SentenceTransformer(width, [SentenceLayer(*sizes) for _ in range(self.layers)])


class Scores(NamedTuple):
    """A network's logits for a batch of documents, end to end."""

    units: Tensor  # shape: (units, 2), salience and relevance
    tokens: Tensor | None = None  # shape: (tokens,), if there is a token head
    screened: Tensor | None = None  # shape: (units,), a branched network's early relevance
    passages: Tensor | None = None  # shape: (windows,), whether each window holds an answer
    vectors: Tensor | None = None  # shape: (units, width), what the salience head read


class Extractor(nn.Module):
    """`sentence_encoder` is a `Seq2SeqEncoder`, in place of the sentence-level Transformer."""

    def __init__(
        self,
        transformer: Any,
        layout: Layout,
        architecture: Architecture,
        sentence_encoder: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.markers = max(1, layout.markers)  # Vectors for each unit.
        self.pool_tokens = architecture.pool_tokens
        self.encoder = fastest_encoder(transformer)
        width = self.encoder.width
        # Both markers are [CLS] plus a vector of their own, which starts at zero.
        self.roles = nn.Embedding(NUM_ROLES, self.encoder.embedding_width, padding_idx=0)
        nn.init.zeros_(self.roles.weight)
        self.layers = (
            architecture.sentence_transformer(width)
            if sentence_encoder is None
            else SwappedIn(width, sentence_encoder)
        )
        self.width = self.layers.width
        self.norm = nn.LayerNorm(self.width)
        self.heads = nn.Linear(self.width, 2)
        nn.init.constant_(self.heads.bias, -2.0)  # Few sentences are chosen.

        # Our additions.
        self.token_head = nn.Linear(width, 1) if architecture.token_head else None
        # A module, or AllenNLP's confidence check takes the token head to feed the next norm.
        self.flatten = nn.Flatten(0)
        self.evidence = None
        if layout.lexical:
            self.evidence = nn.Sequential(
                nn.Linear(NUM_FEATURES, 128), nn.GELU(), nn.Linear(128, width + 2)
            )

    def forward(self, documents: Sequence[Windows]) -> Scores:
        markers, token_logits = packing.join(
            self.read_markers(chunk.tokens, chunk.spans, chunk.lengths, chunk.counts)
            for chunk in self.chunks(documents)
        )
        logits, vectors = self.score_markers(markers, *self.sentence_inputs(documents))
        return Scores(logits, token_logits, vectors=vectors)

    def read_markers(
        self, tokens: Tensor, spans: Tensor, lengths: Lengths = None, unit_counts: Lengths = None
    ) -> tuple[Tensor, Tensor | None]:
        """Step 1, by window: the markers' vectors, of shape (units * markers, width)."""
        token_ids, segments, roles = tokens[0], tokens[1], tokens[2]
        starts, ends = spans[:, :1], spans[:, 1:]
        markers = Wanted(
            positions=starts + torch.arange(self.markers, device=spans.device),
            counts=unit_counts and unit_counts.scaled(self.markers),
            pooled=torch.cat([starts + self.markers, ends], dim=1) if self.pool_tokens else None,
        )
        embedded = self.encoder.embed(token_ids) + self.roles(roles)
        encoded = self.encoder(embedded, segments, lengths, markers)
        return encoded.wanted, self.score_tokens(encoded.tokens)

    def score_markers(
        self, vectors: Tensor, positions: Tensor, features: Tensor, sections: Lengths = None
    ) -> tuple[Tensor, Tensor]:
        """Step 2, by document: logits of shape (units, 2), and what the salience head read."""
        width = self.encoder.width
        vectors = vectors.reshape(-1, self.markers, width)
        shortcut: Tensor | float = 0.0
        if self.evidence is not None:
            # The features lie in [0, 1]; spreading them lets a short run learn their weights.
            evidence = self.evidence(4 * features - 1).float()
            vectors, shortcut = vectors + evidence[:, None, :width], evidence[:, width:]
        vectors = self.layers(
            vectors.reshape(-1, width),
            positions[:, None].expand(-1, self.markers).reshape(-1),
            sections and sections.scaled(self.markers),
        )
        with torch.autocast(vectors.device.type, enabled=False):  # bf16 logits would tie.
            vectors = self.norm(vectors.float())
            # shape: (units, markers, 2). Both heads always run, since DDP wants every gradient.
            logits = self.heads(vectors).reshape(-1, self.markers, 2)
        salience, relevance = logits[:, 0, 0], logits[:, -1, 1]  # From [CLS_s] and [CLS_r].
        return torch.stack([salience, relevance], dim=1) + shortcut, vectors[:: self.markers]

    def score_tokens(self, hidden: Tensor) -> Tensor | None:
        return self.flatten(self.token_head(hidden).float()) if self.token_head else None

    def freeze_encoder(self) -> None:
        """The roles go too: to train them, gradients would have to pass through every layer."""
        self.encoder.requires_grad_(False)
        self.roles.requires_grad_(False)

    def chunks(self, documents: Sequence[Windows]) -> Iterator[packing.Chunk]:
        return packing.pack(documents, self.heads.weight.device, self.training)

    def sentence_inputs(self, documents: Sequence[Windows]) -> tuple[Tensor, Tensor, Sizes]:
        return packing.sentence_inputs(documents, self.heads.weight.device)
