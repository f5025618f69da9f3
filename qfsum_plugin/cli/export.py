"""`qfsum export`."""

import argparse

from qfsum_plugin.cli.init import starter_folder
from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.extras import require_training


def run(args: argparse.Namespace) -> None:
    require_training()
    from qfsum_plugin.runtime.export import export

    fixtures = starter_folder() / "fixtures"
    samples = args.data or f"{fixtures / 'news.train.jsonl'},{fixtures / 'lcsts.train.txt'}"
    agreement = export(args.archive, args.folder, read_rows(samples))
    size = sum(path.stat().st_size for path in args.folder.iterdir())
    print(
        f"Wrote {args.folder} ({size / 1e6:.1f} MB). On {agreement.documents} documents its scores "
        f"differ from the archive's by {agreement.mean_difference:.4f} on average and "
        f"{agreement.max_difference:.4f} at most, and it makes {agreement.same_choices:.0%} of "
        "the same choices."
    )
