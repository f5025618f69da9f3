"""The predictor, and how `allennlp predict` feeds it."""

import argparse
import json
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from allennlp.commands import predict
from allennlp.common import JsonDict
from allennlp.common.file_utils import cached_path
from allennlp.common.util import lazy_groups_of
from allennlp.data import DatasetReader, Instance
from allennlp.models import Model
from allennlp.predictors import Predictor

from qfsum_plugin.corpora import jsonl
from qfsum_plugin.corpora.arrivals import Arrivals, is_pipe
from qfsum_plugin.corpora.reading import files_read, read_inputs
from qfsum_plugin.corpora.request import Request
from qfsum_plugin.corpora.row import Row
from qfsum_plugin.extraction.pipeline import Pipeline
from qfsum_plugin.extraction.results import Failure, Summary
from qfsum_plugin.extraction.writing import Tally, write_results
from qfsum_plugin.files import check_is_not_input, model_files

_BATCH_ROWS = 32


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
        self.pipeline = Pipeline(dataset_reader.prepare, model.score, model.selector)
        self.watch: Callable[[Summary | Failure], Summary | Failure] = _unchanged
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
        return [self.watch(result).to_json() for result in results]

    def predict_instance(self, instance: Instance) -> JsonDict:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_instance(self, instances: list[Instance]) -> list[JsonDict]:
        documents = [instance["documents"].document for instance in instances]
        scored = zip(documents, self.pipeline.score([d.windows for d in documents]), strict=True)
        return [self.watch(self.pipeline.select(*pair, self._request)).to_json() for pair in scored]

    def _json_to_instance(self, json_dict: JsonDict) -> Instance:
        return self._dataset_reader.text_to_instance(**json_dict)


def _unchanged(result: Summary | Failure) -> Summary | Failure:
    return result


class PredictManager(predict._PredictManager):
    """Reads and writes for our predictor as `qfsum summarize` does, and reports failures.

    AllenNLP's own would stop at one bad byte, lose line numbers, use the locale's encoding and
    empty the output file before it had a result.
    """

    def __init__(
        self, predictor: Predictor, input_file: str, output_file: str | None, *args: Any
    ) -> None:
        self._is_ours = isinstance(predictor, SummaryPredictor)
        self._output_path = Path(output_file) if output_file else None
        super().__init__(predictor, input_file, None if self._is_ours else output_file, *args)

    def run(self) -> None:
        if not self._is_ours:
            super().run()
            return
        path, tally = self._output_path, Tally()
        self._predictor.watch = tally.count
        with write_results(path, tally) if path else nullcontext() as self._output_file:
            if self._dataset_reader:
                super().run()
            else:
                self._predict_rows()
        tally.finish()

    def _predict_rows(self) -> None:
        path = self._input_file
        rows = read_inputs([str(cached_path(path)) if "://" in path else path])
        size = self._batch_size if self._batch_size > 1 else _BATCH_ROWS
        index = 0
        for batch in Arrivals(rows) if is_pipe(path) else lazy_groups_of(rows, size):
            for row, line in zip(batch, self._predict_json(batch), strict=True):
                shown = json.dumps(row, default=str) if self._print_to_console else None
                self._maybe_print_to_console_and_file(index, line, shown)
                index += 1
            for stream in filter(None, (sys.stdout, self._output_file)):
                stream.flush()


def _get_predictor(args: argparse.Namespace, load: Any = predict._get_predictor) -> Predictor:
    """Only here are the output's name and the model's both at hand."""
    predictor = load(args)
    if isinstance(predictor, SummaryPredictor):
        model = [*model_files(args.archive_file), *filter(None, [args.weights_file])]
        check_is_not_input(args.output_file, files_read(args.input_file), model)
    return predictor


predict._PredictManager = PredictManager
predict._get_predictor = _get_predictor
