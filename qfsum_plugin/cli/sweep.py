"""`qfsum sweep`."""

import argparse
import json
import os
import subprocess
import sys

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.runtime.archive import require_allennlp


def run(args: argparse.Namespace) -> None:
    require_allennlp()
    try:
        settings = dict(json.loads(os.environ.get("QFSUM_SETTINGS") or "{}"))
    except (ValueError, TypeError) as error:
        raise QfsumError(f"QFSUM_SETTINGS must be a JSON object ({error})") from error
    teacher = os.environ.get("QFSUM_TEACHER") or settings.get("teacher") or ""
    for weight in args.weights:
        folder = args.folder / f"lambda_{weight:g}"
        if not (folder / "model.tar.gz").exists() or not (folder / "metrics.json").exists():
            command = ["train", args.config, "-s", str(folder), "--include-package", "qfsum_plugin"]
            environment = os.environ | {
                "QFSUM_SETTINGS": json.dumps(settings | {"teacher_weight": weight}),
                "QFSUM_TEACHER": teacher,
            }
            command += ["--recover"] * folder.exists()
            if subprocess.call([sys.executable, "-m", "allennlp", *command], env=environment):
                raise QfsumError(f"training stopped in {folder}")
        if not (folder / "stage1.tar.gz").exists():
            raise QfsumError(f"{args.config} has no teacher; sweep a GTM or DTM config")
        teacher = teacher or str(folder / "stage1.tar.gz")
    print(f"Next: qfsum compare TEST_DATA {args.folder}/lambda_* --save scores.json")
    print("      qfsum plot lambda scores.json lambda.png")
