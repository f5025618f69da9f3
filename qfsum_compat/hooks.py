"""Where a plugin can take part in `allennlp predict` and `allennlp evaluate`."""

import argparse
import functools
import inspect
from collections.abc import Callable
from typing import Any

# Each is given the arguments of `evaluate_from_archive`, by name, before anything is written.
BEFORE_EVALUATE: list[Callable[[dict[str, Any]], None]] = []


def let_predictors_run_the_command(predict: Any) -> None:
    """A predictor with a method `run_command(args)` does its own reading and writing."""
    stock = predict._predict

    def _predict(args: argparse.Namespace) -> None:
        if args.silent and not args.output_file:
            stock(args)  # It explains that there would be no output.
            return
        predict.common_logging.FILE_FRIENDLY_LOGGING = args.file_friendly_logging
        predictor = predict._get_predictor(args)
        if hasattr(predictor, "run_command") and args.multitask_head is None:
            predictor.run_command(args)
            return
        files = args.input_file, args.output_file
        options = args.batch_size, not args.silent, args.use_dataset_reader, args.multitask_head
        predict._PredictManager(predictor, *files, *options).run()

    predict._predict = _predict


def check_before_evaluating(evaluate: Any) -> None:
    stock = evaluate.evaluate_from_archive

    @functools.wraps(stock)
    def evaluate_from_archive(*args: Any, **kwargs: Any) -> Any:
        for check in BEFORE_EVALUATE:
            check(inspect.signature(stock).bind(*args, **kwargs).arguments)
        return stock(*args, **kwargs)

    evaluate.evaluate_from_archive = evaluate_from_archive
