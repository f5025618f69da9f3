"""The dual-[CLS] summarizer as an AllenNLP model."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.modules import Seq2SeqEncoder
from allennlp.nn import InitializerApplicator
from allennlp.training.metrics import Metric
from torch import Tensor

from qfsum_plugin.components.agreement import agreed, is_version_1
from qfsum_plugin.components.encoder_model import EncoderModel
from qfsum_plugin.components.metric import RougeMetric
from qfsum_plugin.corpora.request import Request
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.documents import Document
from qfsum_plugin.extraction.rating import Logits
from qfsum_plugin.extraction.results import Failure, Summary
from qfsum_plugin.extraction.selection import Selector
from qfsum_plugin.extraction.windows import Layout, Windows
from qfsum_plugin.modules.branched import BranchedExtractor, Branches
from qfsum_plugin.modules.hub import passage_head
from qfsum_plugin.modules.losses import Objective, known_entropy, screening_loss
from qfsum_plugin.modules.network import Architecture, Extractor, Scores
from qfsum_plugin.modules.packing import by_document
from qfsum_plugin.modules.sizes import upload
from qfsum_plugin.preparation.labels import token_labels, unit_labels


@Model.register("qfsum_extractor")
class ExtractorModel(EncoderModel):
    """Registered as `qfsum_extractor`. Scores each sentence's salience and relevance.

    # Parameters

    layout : How text is laid out for the encoder. The readers use the same one.
    architecture : The sentence-level Transformer, and our additions to the papers' network.
    sentence_encoder : Takes that Transformer's place. Its input has the encoder's width.
    branches : Gives the bundled model's network in place of the papers'. If the encoder is such
        a model, training goes on from all of its weights.
    freeze_encoder : Train only what stands on top of the encoder.
    objective : The weights of the losses. The GTM and DTM callbacks add their teacher's term.
    selection : The defaults for a summary.
    metric : Scores the summaries in validation and evaluation.
    initializer : Applied last, to the parameters that its patterns name.
    """

    default_predictor = "qfsum"
    shared_settings = ("encoder", "layout")
    trained_heads: Tensor

    def __init__(
        self,
        vocab: Vocabulary,
        layout: Layout | None = None,
        architecture: Architecture | None = None,
        sentence_encoder: Seq2SeqEncoder | None = None,
        branches: Branches | None = None,
        freeze_encoder: bool = False,
        objective: Objective | None = None,
        selection: Selector | None = None,
        metric: Metric | None = None,
        initializer: InitializerApplicator | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.layout: Layout = agreed("layout", layout, self.serialization_dir)
        self.architecture = architecture or Architecture()
        self.objective = objective or Objective()
        self._selector = selection or Selector()
        self._metric = metric or RougeMetric()
        if self._selector.target_words and not self.architecture.token_head:
            raise QfsumError("'target_words' needs the token head; set 'token_weight' above 0")
        if self.is_new:
            self._refuse_idle_settings(sentence_encoder is not None)
        self.network = self._build_network(branches, sentence_encoder)
        self.network.encoder.tokens_from_last_layer = is_version_1(self.serialization_dir)
        # Kept with the weights, because one config gives both stages' models.
        self.register_buffer("trained_heads", torch.zeros(2, dtype=torch.bool))
        if branches and self.pretrained and self.source.is_archive:
            self._go_on_from(self.source.stored_weights())
        if freeze_encoder:
            self.network.freeze_encoder()
        if initializer:
            initializer(self)

    def _refuse_idle_settings(self, is_swapped: bool) -> None:
        if self.objective.tokens and not self.architecture.token_head:
            raise QfsumError("'objective.tokens' needs 'architecture.token_head' to be true")
        for name in self._selector.differences(Selector()):
            if name in ("has_salience", "has_relevance"):
                raise QfsumError(f"'selection.{name}' follows from what is trained; remove it")
        for name in self.architecture.differences(Architecture()):
            if is_swapped and name not in ("pool_tokens", "token_head"):
                raise QfsumError(
                    f"'sentence_encoder' replaces the Transformer; remove its {name!r}"
                )

    def _build_network(
        self, branches: Branches | None, sentence_encoder: Seq2SeqEncoder | None
    ) -> Extractor:
        if not (self.layout.markers or branches):
            raise QfsumError("without 'branches', 'markers' must be 1 or 2")
        parts = self.build_transformer(), self.layout, self.architecture
        if not branches:
            return Extractor(*parts, sentence_encoder)
        reranker = self.source.name if self.pretrained and not self.source.is_archive else None
        head = passage_head(parts[0].config.hidden_size, reranker)
        network = BranchedExtractor(*parts, branches, head, sentence_encoder)
        network.train_only(self.objective.salience > 0, self.objective.relevance > 0)
        return network

    def _go_on_from(self, weights: dict[str, Tensor]) -> None:
        if not any(key.startswith("network.unit_head.") for key in weights):
            return  # It is another kind of model, which gives only its encoder.
        try:
            self.load_state_dict(weights)
        except RuntimeError as error:
            cause = " ".join(str(error).split())[:200]
            raise QfsumError(f"{self.source.name} has another architecture: {cause}") from error

    @property
    def selector(self) -> Selector:
        salience, relevance = self.trained_heads.tolist()
        salience = salience or not relevance
        return copy.replace(
            self._selector,
            has_salience=salience,
            has_relevance=relevance,
            # The token head trains with salience, so stage 1's model cannot select with it.
            target_words=self._selector.target_words if salience else None,
        )

    def forward(self, documents: list[Document]) -> dict[str, Any]:
        """
        # Returns

        logits : Salience and relevance, of shape (units, 2), for all the documents end to end.
        token_logits : Of shape (tokens,), or None without a token head.
        vectors : What the salience head read, of shape (units, `network.width`).
        documents : As they were given.
        loss : The mean over the documents, when they have labels.
        """
        with self.autocast():
            scores = self.network([document.windows for document in documents])
        output = {
            "logits": scores.units,
            "token_logits": scores.tokens,
            "vectors": scores.vectors,
            "documents": documents,
        }
        if self.training:
            for head, weight in enumerate((self.objective.salience, self.objective.relevance)):
                if weight:
                    self.trained_heads[head].fill_(True)
        if any(each.salience is not None or each.relevance is not None for each in documents):
            output["loss"] = self.loss(scores, documents) / len(documents)
            if not self.training:
                for document, summary in zip(documents, self._choose(output)[1], strict=True):
                    if isinstance(summary, Failure):
                        raise QfsumError(summary.error)
                    self._metric(document, [sentence.index for sentence in summary.selected])
        return output

    def loss(self, scores: Scores, documents: list[Document]) -> Tensor:
        """Summed over the batch. What only helps training is left out of the validation loss."""
        device = scores.units.device
        known = np.concatenate(list(map(unit_labels, documents)))
        labels = upload(known, device)
        if not self.training:
            objective = self.objective if self.selector.has_salience else Objective(0, 1)
            return objective(scores.units, labels)
        loss = self.objective(scores.units, labels)
        if scores.tokens is not None:
            used = upload(token_labels(documents, self.subwords), device)
            loss += self.objective.tokens * known_entropy(scores.tokens, used)
        if scores.screened is not None and scores.passages is not None:
            counts = [count for each in documents for count in each.windows.unit_counts]
            has_answer = np.maximum.reduceat(known[:, 1], np.cumsum([0, *counts[:-1]]))
            targets = labels[:, 1], upload(has_answer, device)
            screening = screening_loss(scores.screened, scores.passages, *targets)
            loss += self.objective.relevance * screening
        return loss

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        """Leaves one item for each document under `logits`, and a `Summary` under `prediction`.

        A document that asks for what the model cannot do gets a `Failure` instead.
        """
        logits, output_dict["prediction"] = self._choose(output_dict)
        output_dict["logits"] = [each.units for each in logits]
        for key in ("token_logits", "vectors", "documents"):
            del output_dict[key]
        return output_dict

    def _choose(self, output: dict[str, Any]) -> tuple[list[Logits], list[Summary | Failure]]:
        documents, select = output["documents"], self.selector
        windows = [document.windows for document in documents]
        logits = by_document(output["logits"], output["token_logits"], windows)
        results: list[Summary | Failure] = []
        for document, own in zip(documents, logits, strict=True):
            try:
                results.append(select(document, own, Request()))
            except QfsumError as error:
                results.append(Failure(document.record.id, str(error)))
        return logits, results

    @torch.no_grad()
    def score_as_exported(self, windows: Sequence[Windows]) -> list[Logits]:
        """The logits of `network` alone, without whatever a subclass does in `forward`."""
        with self.autocast():
            scores = self.network(windows)
        return by_document(scores.units, scores.tokens, windows)

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        return self._metric.get_metric(reset)
