"""The predictor, and how `allennlp predict` feeds it."""

from collections.abc import Iterator
from typing import Any

from allennlp.commands import predict
from allennlp.common import JsonDict
from allennlp.common.file_utils import cached_path
from allennlp.data import DatasetReader, Instance
from allennlp.models import Model
from allennlp.predictors import Predictor

from qfsum_plugin.corpora import jsonl
from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.corpora.record import Request, Row
from qfsum_plugin.extraction.pipeline import Pipeline
from qfsum_plugin.files import check_is_not_input

_BATCH_ROWS = 32


@Predictor.register("qfsum")
class SummaryPredictor(Predictor):
    """Registered as `qfsum`. A bad record gives an error record, and harms no other.

    # Parameters

    num_sentences, max_words, ratio : The length for records that give none. At most one.
    focus : The weight of relevance, for records that give none.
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
    ) -> None:
        super().__init__(model, dataset_reader, frozen)
        self._request = Request.of(num_sentences, max_words, ratio, focus)
        self.pipeline = Pipeline(dataset_reader.prepare, model.score, model.selector)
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
        return [result.to_json() for result in results]

    def predict_instance(self, instance: Instance) -> JsonDict:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_instance(self, instances: list[Instance]) -> list[JsonDict]:
        documents = [instance["documents"].document for instance in instances]
        scored = zip(documents, self.pipeline.score([d.windows for d in documents]), strict=True)
        return [self.pipeline.select(*pair, self._request).to_json() for pair in scored]

    def _json_to_instance(self, json_dict: JsonDict) -> Instance:
        return self._dataset_reader.text_to_instance(**json_dict)


class PredictManager(predict._PredictManager):
    """Feeds our predictor from the shared readers, in batches, and writes UTF-8.

    AllenNLP's own would stop at one bad byte, lose line numbers and use the locale's encoding.
    """

    def __init__(
        self, predictor: Predictor, input_file: str, output_file: str | None, *args: Any
    ) -> None:
        self._is_ours = isinstance(predictor, SummaryPredictor)
        if self._is_ours:
            check_is_not_input(output_file, [input_file])
        super().__init__(predictor, input_file, output_file, *args)
        if self._is_ours and self._output_file:
            self._output_file.reconfigure(encoding="utf-8")
        if self._is_ours and self._batch_size == 1 and input_file != "-":
            self._batch_size: int = _BATCH_ROWS

    def _get_json_data(self) -> Iterator[JsonDict]:
        if not self._is_ours:
            return super()._get_json_data()
        path = self._input_file
        return read_rows(str(cached_path(path)) if "://" in path else path)


predict._PredictManager = PredictManager
