"""`qfsum sweep`."""

import argparse
import shlex

from qfsum_plugin.evaluation import sweep


def run(args: argparse.Namespace) -> None:
    packages = args.include_package
    lowest = sweep(args.config, args.folder, args.weights, include_package=packages)[0].name
    runs = shlex.quote(str(args.folder))
    print(f"Next: qfsum compare TEST_DATA {runs}/lambda_* --against {lowest} --save scores.json")
    print("      qfsum plot lambda scores.json lambda.png")
