"""The bundled model's network: a cross-encoder with a short side branch for salience.

                          ┌→ copies of the next layers → sentence-level Transformer → salience
    tokens → frozen trunk ┤
                          └→ next layers → screen → last layers → relevance

Without a query only the short branch runs. With one, a window that the screen finds plainly off
the query skips the last layers. Relevance never looks past its window, except through the
word-overlap features, so it means the same in every document.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.lexical import NUM_DOCUMENT_FEATURES, NUM_FEATURES
from qfsum_plugin.extraction.windows import Layout, Windows
from qfsum_plugin.modules.fast_bert import BERT_LAYERED, FastBert, run_layer
from qfsum_plugin.modules.network import Architecture, Extractor, Scores
from qfsum_plugin.modules.packing import Chunk, join
from qfsum_plugin.modules.pooling import pool
from qfsum_plugin.modules.sizes import Lengths
from qfsum_plugin.settings import Settings


@dataclass(frozen=True)
class Branches(Settings):
    """By default the trunk has a third of the encoder's layers, and the other two a sixth each.

    # Parameters

    trunk_layers : The encoder's first layers, which both branches share. They stay frozen, so
        the branches can be trained one at a time.
    salience_layers : How many of the next layers the salience branch copies.
    screen_layers : The relevance branch's layers before the screen.
    exit_below : A window stops at the screen if no unit's relevance there reaches this.
    """

    trunk_layers: int | None = None
    salience_layers: int | None = None
    screen_layers: int | None = None
    exit_below: float = 0.0

    def __post_init__(self) -> None:
        self.check_range("trunk_layers", "screen_layers")
        self.check_range("salience_layers", least=1)
        if not 0 <= self.exit_below < 1:
            raise QfsumError(f"'exit_below' must be from 0 to below 1, not {self.exit_below!r}")


class UnitHead(nn.Module):
    """A unit's logit, from its vector and its word-overlap features."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = nn.Linear(width, 1, bias=False)
        nn.init.zeros_(self.attention.weight)
        self.text = nn.Linear(width, 128)
        self.evidence = nn.Linear(NUM_FEATURES, 128)
        self.output = nn.Linear(128, 1)
        nn.init.constant_(self.output.bias, -1.5)

    def pool(self, hidden: Tensor, spans: Tensor) -> Tensor:
        """A few tokens make a sentence an answer, and a plain mean would drown them."""
        return pool(hidden, spans, self.attention(hidden).float().flatten())

    def forward(self, vectors: Tensor, features: Tensor) -> Tensor:
        with torch.autocast(vectors.device.type, enabled=False):  # bf16 logits would tie.
            mixed = self.text(vectors.float()) + self.evidence(4 * features - 1)
            return self.output(nn.functional.gelu(mixed)).flatten()


class BranchedExtractor(Extractor):
    """`passage_head` is the cross-encoder's own, which scores a window by its leading [CLS]."""

    encoder: FastBert

    def __init__(
        self,
        transformer: Any,
        layout: Layout,
        architecture: Architecture,
        branches: Branches,
        passage_head: nn.Module,
        sentence_encoder: nn.Module | None = None,
    ) -> None:
        if transformer.config.model_type not in BERT_LAYERED:
            raise QfsumError(f"branches need an encoder of the type {', '.join(BERT_LAYERED)}")
        if layout.markers or not layout.lexical:
            raise QfsumError("branches need 'markers' to be 0, and 'lexical' to be true")
        if architecture.pool_tokens:
            raise QfsumError("branches always pool their tokens; remove 'pool_tokens'")
        layers = transformer.encoder.layer
        trunk = len(layers) // 3 if branches.trunk_layers is None else branches.trunk_layers
        copied = branches.salience_layers or max(1, len(layers) // 6)
        screen = len(layers) // 6 if branches.screen_layers is None else branches.screen_layers
        if trunk + max(copied, screen + 1) > len(layers):
            raise QfsumError(f"the branches need more than the encoder's {len(layers)} layers")
        super().__init__(transformer, layout, architecture, sentence_encoder)
        self.branches = branches
        self.salience_layers = copy.deepcopy(layers[trunk : trunk + copied])
        self._trunk_end, self._screen_end = trunk, trunk + screen
        self.screen_head = UnitHead(self.encoder.width)
        self.unit_head = UnitHead(self.encoder.width)
        self.passage_head = passage_head
        transformer.embeddings.requires_grad_(False)
        layers[:trunk].requires_grad_(False)
        self._trains_salience = self._trains_relevance = True

    def train_only(self, salience: bool, relevance: bool) -> None:
        """A branch that has no loss is frozen, and training does not run it."""
        self._trains_salience, self._trains_relevance = salience, relevance
        deep = (self.encoder, self.roles, self.screen_head, self.unit_head, self.passage_head)
        for part in self.children():
            if not (relevance if part in deep else salience):
                part.requires_grad_(False)

    def freeze_encoder(self) -> None:
        super().freeze_encoder()
        self.salience_layers.requires_grad_(False)

    def read_trunk(self, tokens: Tensor, lengths: Lengths = None) -> Tensor:
        hidden = self.encoder.add_positions(self.encoder.embed(tokens[0]), tokens[1], lengths)
        return self._run(hidden, lengths, 0, self._trunk_end)

    def read_salience(
        self, hidden: Tensor, spans: Tensor, lengths: Lengths = None, unit_counts: Lengths = None
    ) -> tuple[Tensor, Tensor | None]:
        """Each unit's vector for the sentence-level Transformer, and the token head's logits."""
        *layers, last = self.salience_layers
        for layer in layers:
            hidden = run_layer(layer, hidden, lengths)
        vectors = run_layer(last, hidden, lengths, pool(hidden, spans), unit_counts)
        return vectors, self.score_tokens(hidden)

    def score_salience(
        self, vectors: Tensor, positions: Tensor, features: Tensor, sections: Lengths = None
    ) -> tuple[Tensor, Tensor]:
        """What matters in a document does not depend on the query, so its features are hidden."""
        own = features * (torch.arange(NUM_FEATURES, device=vectors.device) < NUM_DOCUMENT_FEATURES)
        logits, vectors = self.score_markers(vectors, positions, own, sections)
        return logits[:, 0], vectors

    def screen(
        self,
        hidden: Tensor,
        tokens: Tensor,
        spans: Tensor,
        features: Tensor,
        lengths: Lengths = None,
    ) -> tuple[Tensor, Tensor]:
        """The tokens' vectors half-way up, and a first guess at the units' relevance logits."""
        hidden = hidden + self.roles(tokens[2])
        hidden = self._run(hidden, lengths, self._trunk_end, self._screen_end)
        return hidden, self.screen_head(self.screen_head.pool(hidden, spans), features)

    def read_relevance(
        self,
        hidden: Tensor,
        spans: Tensor,
        features: Tensor,
        lengths: Lengths = None,
        unit_counts: Lengths = None,
    ) -> tuple[Tensor, Tensor]:
        """The logits of the units' relevance, and of each window holding an answer at all."""
        hidden = self._run(hidden, lengths, self._screen_end, -1)
        units = self.unit_head.pool(hidden, spans)
        # The last layer is computed only for each window's [CLS] and its units.
        last = self.encoder.transformer.encoder.layer[-1]
        if lengths and unit_counts:
            counts = unit_counts.scaled(plus=1)
            rows = torch.arange(len(units), device=units.device) + unit_counts.owners + 1
            wanted = hidden[lengths.bounds[counts.owners]].index_copy(0, rows, units)
            read = run_layer(last, hidden, lengths, wanted, counts)
            leading, units = read[counts.bounds[:-1]], read[rows]
        else:
            read = run_layer(last, hidden, None, torch.cat([hidden[:1], units]))
            leading, units = read[:1], read[1:]
        with torch.autocast(hidden.device.type, enabled=False):
            passages = self.passage_head(leading.float()).flatten()
        own = self.unit_head(units, features)
        return _both(_for_units(passages, unit_counts), own), passages

    def _run(self, hidden: Tensor, lengths: Lengths, start: int, stop: int) -> Tensor:
        for layer in self.encoder.transformer.encoder.layer[start:stop]:
            hidden = run_layer(layer, hidden, lengths)
        return hidden

    def forward(self, documents: Sequence[Windows]) -> Scores:
        has_query = any(document.has_query for document in documents)
        wants_salience = self._trains_salience or not self.training
        wants_relevance = self._trains_relevance if self.training else has_query
        shallow, deep = [], []
        for chunk in self.chunks(documents):
            hidden = self.read_trunk(chunk.tokens, chunk.lengths)
            if wants_salience:
                shallow.append(self.read_salience(hidden, chunk.spans, chunk.lengths, chunk.counts))
            if wants_relevance:
                deep.append(self._rate_relevance(hidden, chunk))
        positions, features, sections = self.sentence_inputs(documents)
        salience = relevance = torch.zeros_like(features[:, 0])
        token_logits = screened = passages = vectors = None
        if shallow:
            vectors, token_logits = join(shallow)
            salience, vectors = self.score_salience(vectors, positions, features, sections)
        if deep:
            relevance, screened, passages = map(torch.cat, zip(*deep, strict=True))
        logits = torch.stack([salience, relevance], dim=1)
        return Scores(logits, token_logits, screened, passages, vectors)

    def _rate_relevance(self, hidden: Tensor, chunk: Chunk) -> tuple[Tensor, Tensor, Tensor]:
        tokens, spans, features, lengths, counts = chunk
        hidden, screened = self.screen(hidden, tokens, spans, features, lengths)
        relevance, passages = self.read_relevance(hidden, spans, features, lengths, counts)
        if not self.training:  # Only an export saves the work, but both give the same scores.
            best = passages.scatter_reduce(0, counts.owners, screened, "amax", include_self=False)
            exits = best.sigmoid() < self.branches.exit_below
            relevance = torch.where(_for_units(exits, counts), screened, relevance)
        return relevance, screened, passages


def _for_units(of_windows: Tensor, unit_counts: Lengths) -> Tensor:
    return of_windows[unit_counts.owners] if unit_counts else of_windows


def _both(first: Tensor, second: Tensor) -> Tensor:
    """The logit of the product of two chances, from their logits."""
    first = first.expand_as(second)
    return -torch.stack([-first, -second, -first - second]).logsumexp(0)
