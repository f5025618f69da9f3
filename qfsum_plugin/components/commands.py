"""How `allennlp predict` and `allennlp evaluate` treat their files when the model is ours."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO, Any

from allennlp.common.file_utils import cached_path
from allennlp.common.util import lazy_groups_of
from allennlp.data import DatasetReader, Instance
from allennlp.predictors import Predictor

from qfsum_compat.hooks import BEFORE_EVALUATE
from qfsum_plugin.archives import read_config
from qfsum_plugin.corpora.arrivals import Arrivals, is_pipe
from qfsum_plugin.corpora.reading import files_read, read_inputs
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.writing import Tally, write_results
from qfsum_plugin.files import check_is_not_input, model_files

_BATCH_ROWS = 32


def predict(
    predictor: Predictor, reader: DatasetReader, tally: Tally, args: argparse.Namespace
) -> None:
    """Reads and writes as `qfsum summarize` does, and reports the failures that `tally` is shown.

    AllenNLP's own loop would stop at one bad byte, lose line numbers, use the locale's encoding
    and empty the output file before it had a result.
    """
    model = _model_files(args.archive_file, args.weights_file)
    check_is_not_input(args.output_file, files_read(args.input_file), model)
    path = args.output_file and Path(args.output_file)
    with write_results(path, tally) if path else nullcontext() as file:
        index = 0
        for batch in _batches(reader, args):
            for given, output in zip(batch, _predict(predictor, batch), strict=True):
                line = predictor.dump_line(output)
                if not args.silent:
                    shown = given if isinstance(given, Instance) else json.dumps(given, default=str)
                    print(f"input {index}: ", shown)
                    print("prediction: ", line)
                if file:
                    file.write(line)
                index += 1
            _flush(sys.stdout, file)
    tally.finish()


def _batches(reader: DatasetReader, args: argparse.Namespace) -> Iterable[list[Any]]:
    path, size = args.input_file, args.batch_size if args.batch_size > 1 else _BATCH_ROWS
    if args.use_dataset_reader:
        if path == "-":
            raise QfsumError("--use-dataset-reader needs a file, not standard input")
        return lazy_groups_of(reader.read(path), size)
    rows = read_inputs([str(cached_path(path)) if "://" in path else path])
    return Arrivals(rows) if is_pipe(path) else lazy_groups_of(rows, size)


def _predict(predictor: Predictor, batch: list[Any]) -> list[Any]:
    if isinstance(batch[0], Instance):
        return predictor.predict_batch_instance(batch)
    # As in AllenNLP's loop, since a subclass may define only the first of these.
    if len(batch) == 1:
        return [predictor.predict_json(batch[0])]
    return predictor.predict_batch_json(batch)


def _flush(*streams: IO[str] | None) -> None:
    for stream in filter(None, streams):
        stream.flush()


def check_evaluation_outputs(arguments: dict[str, Any]) -> None:
    """Each argument may list several files, and the input may be JSON that names them."""
    archive, data = Path(arguments["archive_file"]), arguments["input_file"]
    options = (arguments.get(f"{kind}_output_file") for kind in ("metrics", "predictions"))
    outputs = [name for names in options if names for name in str(names).split(",")]
    for output in filter(Path.is_file, map(Path, outputs)):
        named = [data]
        with suppress(ValueError):
            named = json.loads(f"[{data}]")
        config = read_config(archive) if archive.exists() else {}
        reader = config.get("validation_dataset_reader") or config.get("dataset_reader")
        named += [reader.get("titles"), reader.get("exclude")] if isinstance(reader, dict) else []
        model = _model_files(archive, arguments.get("weights_file"))
        check_is_not_input(output, files_read(*_strings(named)), model)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _model_files(archive: str | Path, weights: str | None) -> list[Path]:
    return [*model_files(archive), *([Path(weights)] if weights else [])]


BEFORE_EVALUATE.append(check_evaluation_outputs)
