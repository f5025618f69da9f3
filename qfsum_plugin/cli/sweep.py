"""`qfsum sweep`."""

import argparse
import shlex

from qfsum_plugin.evaluation import sweep


def run(args: argparse.Namespace) -> None:
    options = {"seeds": args.seeds, "include_package": args.include_package}
    lowest = sweep(args.config, args.folder, args.weights, **options)[0].name
    runs = shlex.quote(str(args.folder)) + ("/seed_*" if args.seeds else "")
    print(f"Next: qfsum compare TEST_DATA {runs}/lambda_* --against {lowest} --save scores.json")
    print("      qfsum plot trade scores.json trade.png")
