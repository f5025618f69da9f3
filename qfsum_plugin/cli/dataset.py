"""The data set that `compare`, `label` and `plot` read."""

import argparse

from qfsum_plugin.evaluation import Dataset


def dataset(args: argparse.Namespace) -> Dataset:
    return Dataset(
        args.data,
        titles=args.titles,
        min_rating=args.min_rating,
        unit=args.unit,
        query_source=args.query_source,
    )
