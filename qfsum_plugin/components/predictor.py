"""The predictor."""

import argparse

from allennlp.common import JsonDict
from allennlp.data import DatasetReader, Instance
from allennlp.models import Model
from allennlp.predictors import Predictor

from qfsum_plugin.components import commands
from qfsum_plugin.components.model_pipeline import ModelPipeline
from qfsum_plugin.corpora import jsonl
from qfsum_plugin.corpora.request import Request
from qfsum_plugin.corpora.row import Row
from qfsum_plugin.extraction.results import Failure, Summary
from qfsum_plugin.extraction.writing import Tally


@Predictor.register("qfsum")
class SummaryPredictor(Predictor):
    """Registered as `qfsum`. A bad record gives an error record, and harms no other.

    # Parameters

    num_sentences, max_words, ratio : The length for records that give none. At most one.
    focus : The weight of relevance, for records that give none.
    min_relevance : Drop the sentences below it, for records that give none.
    """

    def __init__(
        self,
        model: Model,
        dataset_reader: DatasetReader,
        frozen: bool = True,
        num_sentences: int | None = None,
        max_words: int | None = None,
        ratio: float | None = None,
        focus: float | None = None,
        min_relevance: float | None = None,
    ) -> None:
        super().__init__(model, dataset_reader, frozen)
        self._request = Request.of(num_sentences, max_words, ratio, focus, min_relevance)
        self.pipeline = ModelPipeline(model, dataset_reader)
        self._tally: Tally | None = None
        self._records_seen = 0

    def load_line(self, line: str) -> JsonDict:
        return jsonl.parse_line(line)

    def dump_line(self, outputs: JsonDict) -> str:
        return jsonl.dump_line(outputs)

    def predict_json(self, inputs: JsonDict) -> JsonDict:
        return self.predict_batch_json([inputs])[0]

    def predict_batch_json(self, inputs: list[JsonDict]) -> list[JsonDict]:
        rows = [fields if isinstance(fields, Row) else Row(fields) for fields in inputs]
        results = self.pipeline.stream(rows, self._request, self._records_seen + 1)
        self._records_seen += len(rows)
        return list(map(self._to_json, results))

    def predict_instance(self, instance: Instance) -> JsonDict:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_instance(self, instances: list[Instance]) -> list[JsonDict]:
        documents = [instance["documents"].document for instance in instances]
        return [self._to_json(each.result) for each in self.pipeline.read(documents, self._request)]

    def _json_to_instance(self, json_dict: JsonDict) -> Instance:
        return self._dataset_reader.text_to_instance(**json_dict)

    def _to_json(self, result: Summary | Failure | None) -> JsonDict:
        assert result is not None
        return (self._tally.count(result) if self._tally else result).to_json()

    def run_command(self, args: argparse.Namespace) -> None:
        """`allennlp predict` hands over to this, through `qfsum_compat.hooks`."""
        self._tally = Tally()
        commands.predict(self, self._dataset_reader, self._tally, args)
