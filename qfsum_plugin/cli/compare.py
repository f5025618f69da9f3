"""`qfsum compare`."""

import argparse

from qfsum_plugin.cli.dataset import dataset
from qfsum_plugin.cli.progress import progress
from qfsum_plugin.corpora.reading import files_read
from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.evaluation import compare
from qfsum_plugin.files import check_is_not_input, model_files, suffix
from qfsum_plugin.runtime.opening import model_path


def run(args: argparse.Namespace) -> None:
    _check_outputs(args)
    comparison = compare(
        dataset(args),
        args.models,
        outputs=args.outputs,
        cross_encoders=args.cross_encoder,
        baselines=args.baselines,
        against=args.against,
        num_sentences=args.sentences,
        focus=args.focus,
        pool_seeds=not args.no_pool,
        oracle=args.oracle,
        chinese=args.chinese,
        precision=args.precision,
        seed=args.seed,
        progress=progress,
    )
    try:  # A file that cannot be written must not cost the table too.
        if args.save:
            comparison.save(args.save)
        if args.per_example:
            comparison.save_examples(args.per_example)
    finally:
        print(comparison.format(args.format))


def _check_outputs(args: argparse.Namespace) -> None:
    models = [*map(model_path, args.models), *args.cross_encoder]
    for output in (args.save, args.per_example):
        data = files_read(args.data, args.titles, *args.outputs)
        check_is_not_input(output, data, *map(model_files, models))
    if args.per_example and suffix(args.per_example):
        check_choice("the suffix of --per-example", suffix(args.per_example), [".csv"])
    if args.save and args.per_example and args.save.resolve() == args.per_example.resolve():
        raise QfsumError("--save and --per-example name the same file")
