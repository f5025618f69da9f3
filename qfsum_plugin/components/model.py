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
from qfsum_plugin.modules.losses import Objective
from qfsum_plugin.modules.network import Architecture, Extractor
from qfsum_plugin.preparation.labels import token_labels


@Model.register("qfsum_extractor")
class ExtractorModel(EncoderModel):
    """Registered as `qfsum_extractor`. Scores each sentence's salience and relevance.

    # Parameters

    layout : The fields of `Layout`, the same as the reader's.
    architecture : The fields of `Architecture`.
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
        objective: dict[str, Any] | None = None,
        selection: dict[str, Any] | None = None,
        metric: Metric | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self._layout = from_mapping(Layout, layout)
        self._architecture = from_mapping(Architecture, architecture)
        self._selector = from_mapping(Selector, selection)
        if self._selector.target_words and not self._architecture.token_head:
            raise QfsumError("'target_words' needs the token head; set 'token_weight' above 0")
        self._metric = metric or RougeMetric()
        self._seed = torch.initial_seed()
        self.objective = from_mapping(Objective, objective)
        self.network = self.untrained_network()
        # Kept with the weights, because one config gives both stages' models.
        self.register_buffer("trained_heads", torch.zeros(2, dtype=torch.bool))

    def untrained_network(self) -> Extractor:
        """The same on every call, so that DTM's student starts where Basic does."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._seed)
            return Extractor(self.build_transformer(), self._layout, self._architecture)

    @property
    def selector(self) -> Selector:
        salience, relevance = self.trained_heads.tolist()
        return dataclasses.replace(
            self._selector, has_salience=salience or not relevance, has_relevance=relevance
        )

    def forward(self, documents: list[Document]) -> dict[str, Any]:
        """Gives a `loss` when there are labels, and a `prediction` list unless training."""
        windows = [document.windows for document in documents]
        token_logits: list[torch.Tensor] = []
        with self.autocast():
            logits = self.network(windows, token_logits)  # shape: (units, 2)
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
            if token_logits and self.training:
                used = np.concatenate([token_labels(each, self.subwords) for each in documents])
                loss += objective.token_loss(torch.cat(token_logits), logits.new_tensor(used))
            output["loss"] = loss / len(documents)
        if not self.training:
            output["prediction"] = []
            outputs = _by_document(logits, token_logits, windows)
            for document, scores in zip(documents, outputs, strict=True):
                summary = selector(document, scores, Request())
                output["prediction"].append(summary.to_json())
                if has_labels:
                    self._metric(document, [sentence.index for sentence in summary.selected])
        return output

    @torch.no_grad()
    def score(self, windows: Sequence[Windows], network: Extractor | None = None) -> list[Logits]:
        """Each document's logits, from this model's network or a teacher's."""
        token_logits: list[torch.Tensor] = []
        with self.autocast():
            logits = (network or self.network)(windows, token_logits)
        return _by_document(logits, token_logits, windows)

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        return self._metric.get_metric(reset)


def _targets(document: Document) -> np.ndarray:
    targets = np.full((len(document.windows.spans), 3), np.nan, dtype=np.float32)
    for column, values in enumerate((document.salience, document.relevance, document.teacher)):
        if values is not None and len(values):
            targets[:, column] = values
    return targets


def _by_document(
    logits: torch.Tensor, token_logits: list[torch.Tensor], windows: Sequence[Windows]
) -> list[Logits]:
    def split(values: torch.Tensor, sizes: list[int]) -> list[np.ndarray]:
        return np.split(values.detach().float().cpu().numpy(), np.cumsum(sizes)[:-1])

    units = split(logits, [len(each.spans) for each in windows])
    if not token_logits:
        return list(map(Logits, units))
    tokens = split(torch.cat(token_logits), [sum(each.lengths) for each in windows])
    return list(map(Logits, units, tokens, strict=True))
