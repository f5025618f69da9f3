"""The path from text to summary, for a model that is open in AllenNLP."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from allennlp.common.util import sanitize
from allennlp.data import Instance

from qfsum_plugin.components.model import ExtractorModel
from qfsum_plugin.components.readers import RecordReader
from qfsum_plugin.corpora.request import Request
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.documents import Document
from qfsum_plugin.extraction.pipeline import Pipeline, Reading
from qfsum_plugin.extraction.rating import Logits
from qfsum_plugin.extraction.results import Summary


class ModelPipeline(Pipeline):
    """Goes through `forward` and `make_output_human_readable`, so a subclass is obeyed."""

    def __init__(self, model: ExtractorModel, reader: RecordReader) -> None:
        if not (isinstance(model, ExtractorModel) and isinstance(reader, RecordReader)):
            raise QfsumError("to summarize, a model must be a qfsum_extractor with our reader")
        super().__init__(reader.prepare, model.score_as_exported, model.selector)
        self.model, self.reader = model, reader

    def with_weights(self, path: Path) -> ModelPipeline:
        """They replace the model's own, in this pipeline too."""
        self.model.load_state_dict(torch.load(path, map_location="cpu", weights_only=True))
        return ModelPipeline(self.model, self.reader)

    def read(self, documents: Sequence[Document], request: Request) -> list[Reading]:
        instances = [self._instance(document, request) for document in documents]
        return list(map(_reading, self.model.forward_on_instances(instances)))

    def _instance(self, document: Document, request: Request) -> Instance:
        record = copy.replace(document.record, request=document.record.request.over(request))
        instance = self.reader.to_instance(copy.replace(document.unlabelled(), record=record))
        self.reader.apply_token_indexers(instance)
        return instance


def _reading(output: dict[str, Any]) -> Reading:
    logits, result = Logits(output.pop("logits")), output.pop("prediction")
    if output and isinstance(result, Summary):
        result = copy.replace(result, extras=sanitize(output))
    return Reading(logits, result)
