"""`qfsum plot`."""

import argparse

from qfsum_plugin.cli.dataset import dataset
from qfsum_plugin.cli.progress import progress
from qfsum_plugin.corpora.reading import files_read
from qfsum_plugin.evaluation import plot_lambda, plot_positions, plot_trade
from qfsum_plugin.files import check_is_not_input


def run(args: argparse.Namespace) -> None:
    if args.figure == "positions":
        check_is_not_input(args.image, files_read(args.data, args.titles))
        plot_positions(dataset(args), args.image, oracle=args.oracle, progress=progress)
    elif args.figure == "trade":
        check_is_not_input(args.image, args.scores)
        plot_trade(args.scores, args.image, gains=args.gains)
    else:
        check_is_not_input(args.image, [args.scores])
        plot_lambda(args.scores, args.image)
    print(f"Wrote {args.image}")
