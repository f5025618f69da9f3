"""The dual-[CLS] summarizer as an AllenNLP model."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.training.metrics import Metric

from qfsum_plugin.components.encoder_model import EncoderModel
from qfsum_plugin.components.metric import RougeMetric
from qfsum_plugin.corpora.record import Request
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.documents import Document
from qfsum_plugin.extraction.manifest import from_mapping
from qfsum_plugin.extraction.rating import Logits
from qfsum_plugin.extraction.selection import Selector
from qfsum_plugin.extraction.windows import Layout, Windows
from qfsum_plugin.modules.branched import BranchedExtractor, Branches
from qfsum_plugin.modules.losses import Objective, known_entropy
from qfsum_plugin.modules.network import Architecture, Extractor, Scores
from qfsum_plugin.preparation.labels import token_labels

_HELPING_WEIGHT = 0.5


@Model.register("qfsum_extractor")
class ExtractorModel(EncoderModel):
    """Registered as `qfsum_extractor`. Scores each sentence's salience and relevance.

    # Parameters

    layout : The fields of `Layout`, the same as the reader's.
    architecture : The fields of `Architecture`.
    branches : The fields of `Branches`, for the bundled model's network in place of the papers'.
        If the encoder is such a model, training goes on from all of its weights.
    objective : The fields of `Objective`. The GTM and DTM callbacks replace it.
    selection : The fields of `Selector`.
    metric : Scores the summaries in validation and evaluation.
    """

    default_predictor = "qfsum"
    trained_heads: torch.Tensor

    def __init__(
        self,
        vocab: Vocabulary,
        layout: dict[str, Any] | None = None,
        architecture: dict[str, Any] | None = None,
        branches: dict[str, Any] | None = None,
        objective: dict[str, Any] | None = None,
        selection: dict[str, Any] | None = None,
        metric: Metric | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self._layout = from_mapping(Layout, layout)
        self._architecture = from_mapping(Architecture, architecture)
        self._branches = None if branches is None else from_mapping(Branches, branches)
        if not (self._layout.markers or self._branches):
            raise QfsumError("without 'branches', 'markers' must be 1 or 2")
        self._selector = from_mapping(Selector, selection)
        if self._selector.target_words and not self._architecture.token_head:
            raise QfsumError("'target_words' needs the token head; set 'token_weight' above 0")
        self._metric = metric or RougeMetric()
        self._seed = torch.initial_seed()
        self.objective = from_mapping(Objective, objective)
        self.network = self.untrained_network()
        # Kept with the weights, because one config gives both stages' models.
        self.register_buffer("trained_heads", torch.zeros(2, dtype=torch.bool))
        if isinstance(self.network, BranchedExtractor):
            self.network.train_only(self.objective.salience > 0, self.objective.relevance > 0)
            if self.pretrained and self.source.is_archive:
                self._go_on_from(self.source.stored_weights())

    def _go_on_from(self, weights: dict[str, torch.Tensor]) -> None:
        if not any(key.startswith("network.unit_head.") for key in weights):
            return  # It is another kind of model, which gives only its encoder.
        try:
            self.load_state_dict(weights)
        except RuntimeError as error:
            cause = " ".join(str(error).split())[:200]
            raise QfsumError(f"{self.source.name} has another architecture: {cause}") from error

    def untrained_network(self) -> Extractor:
        """The same on every call, so that DTM's student starts where Basic does."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._seed)
            parts = self.build_transformer(), self._layout, self._architecture
            if not self._branches:
                return Extractor(*parts)
            head = self.source.passage_head(parts[0].config.hidden_size, self.pretrained)
            return BranchedExtractor(*parts, self._branches, head)

    @property
    def selector(self) -> Selector:
        salience, relevance = self.trained_heads.tolist()
        salience = salience or not relevance
        return dataclasses.replace(
            self._selector,
            has_salience=salience,
            has_relevance=relevance,
            # The token head trains with salience, so stage 1's model cannot select with it.
            target_words=self._selector.target_words if salience else None,
        )

    def forward(self, documents: list[Document]) -> dict[str, Any]:
        """Gives a `loss` when there are labels, and a `prediction` list unless training."""
        windows = [document.windows for document in documents]
        with self.autocast():
            scores = self.network(windows)
        logits = scores.units  # shape: (units, 2)
        output: dict[str, Any] = {}
        has_labels = any(d.salience is not None or d.relevance is not None for d in documents)
        if self.training:
            weights = [self.objective.salience, self.objective.relevance]
            self.trained_heads |= logits.new_tensor(weights) > 0
        selector = self.selector
        if has_labels:
            objective = self.objective if selector.has_salience else Objective(0, 1)
            targets = torch.from_numpy(np.concatenate(list(map(_targets, documents))))
            loss = objective(logits, targets.to(logits.device))
            if self.training:
                loss += self._helping_loss(scores, documents, targets[:, 1].to(logits.device))
            output["loss"] = loss / len(documents)
        if not self.training:
            output["prediction"] = []
            for document, own in zip(documents, _by_document(scores, windows), strict=True):
                summary = selector(document, own, Request())
                output["prediction"].append(summary.to_json())
                if has_labels:
                    self._metric(document, [sentence.index for sentence in summary.selected])
        return output

    def _helping_loss(
        self, scores: Scores, documents: list[Document], relevance: torch.Tensor
    ) -> torch.Tensor | float:
        """The losses of the token head, and of a branched network's screen and passage head."""
        loss: torch.Tensor | float = 0.0
        if scores.tokens is not None:
            used = np.concatenate([token_labels(each, self.subwords) for each in documents])
            loss += self.objective.tokens * known_entropy(scores.tokens, relevance.new_tensor(used))
        if scores.screened is not None and scores.passages is not None:
            counts = [count for each in documents for count in each.windows.unit_counts]
            has_answer = torch.stack([window.max() for window in relevance.split(counts)])
            early = known_entropy(scores.screened, relevance)
            whole = known_entropy(scores.passages, has_answer)
            loss += self.objective.relevance * _HELPING_WEIGHT * (early + whole)
        return loss

    @torch.no_grad()
    def score(self, windows: Sequence[Windows], network: Extractor | None = None) -> list[Logits]:
        """Each document's logits, from this model's network or a teacher's."""
        with self.autocast():
            return _by_document((network or self.network)(windows), windows)

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        return self._metric.get_metric(reset)


def _targets(document: Document) -> np.ndarray:
    targets = np.full((len(document.windows.spans), 3), np.nan, dtype=np.float32)
    for column, values in enumerate((document.salience, document.relevance, document.teacher)):
        if values is not None and len(values):
            targets[:, column] = values
    return targets


def _by_document(scores: Scores, windows: Sequence[Windows]) -> list[Logits]:
    def split(values: torch.Tensor, sizes: list[int]) -> list[np.ndarray]:
        return np.split(values.detach().float().cpu().numpy(), np.cumsum(sizes)[:-1])

    units = split(scores.units, [len(each.spans) for each in windows])
    if scores.tokens is None:
        return list(map(Logits, units))
    tokens = split(scores.tokens, [sum(each.lengths) for each in windows])
    return list(map(Logits, units, tokens, strict=True))
