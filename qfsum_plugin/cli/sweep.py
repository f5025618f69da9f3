"""`qfsum sweep`."""

import argparse
import filecmp
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from qfsum_plugin.errors import QfsumError, check_teacher_weight
from qfsum_plugin.evaluation.runs import Config, read_config, recipe, teaching
from qfsum_plugin.extras import require_training


def run(args: argparse.Namespace) -> None:
    require_training()
    teacher = _check(args)
    for weight in args.weights:
        folder = args.folder / f"lambda_{weight:g}"
        if (folder / "model.tar.gz").exists() and (folder / "metrics.json").exists():
            continue
        if folder in _started(args.folder):  # AllenNLP recovers only with the same config.
            source = teaching(read_config(folder)).get("teacher", "")
        else:
            source = teacher or next(map(str, _teachers(args.folder)), "")
        command = ["train", args.config, "-s", str(folder), "--include-package", "qfsum_plugin"]
        command += ["--recover"] * folder.exists()
        environment = os.environ | _variables(weight, source)
        if subprocess.call([sys.executable, "-m", "allennlp", *command], env=environment):
            raise QfsumError(f"training stopped in {folder}")
    runs = shlex.quote(str(args.folder))
    # A run that was trained by hand at the default λ states none, and sorts last.
    weights = {run: teaching(read_config(run)).get("weight", 1) for run in _started(args.folder)}
    lowest = min(weights, key=weights.__getitem__).name
    print(f"Next: qfsum compare TEST_DATA {runs}/lambda_* --against {lowest} --save scores.json")
    print("      qfsum plot lambda scores.json lambda.png")


def _check(args: argparse.Namespace) -> str:
    """Refuses, before any training, a sweep that could not be compared. Gives its own teacher."""
    for weight in args.weights:
        check_teacher_weight("--weights", weight)
        config = _evaluate(args.config, _variables(weight))
        if not teaching(config):
            raise QfsumError(f"{args.config} has no teacher; sweep a GTM or DTM config")
        if teaching(config).get("weight") != weight:
            raise QfsumError(f"{args.config} must take its 'teacher_weight' from QFSUM_SETTINGS")
    for folder in _started(args.folder):
        if recipe(read_config(folder)) != recipe(config):
            raise QfsumError(f"{folder} has other data or settings; sweep into a new folder")
    teacher = teaching(config).get("teacher", "")
    for earlier in _teachers(args.folder):
        if teacher and not filecmp.cmp(teacher, earlier, shallow=False):
            raise QfsumError(f"{earlier.parent} has another teacher; sweep into a new folder")
    return teacher


def _started(sweep: Path) -> list[Path]:
    # AllenNLP writes meta.json once config.json is whole.
    return sorted(path.parent for path in sweep.glob("lambda_*/meta.json"))


def _teachers(sweep: Path) -> list[Path]:
    return sorted(sweep.glob("lambda_*/stage1.tar.gz"))


def _variables(weight: float, teacher: str | None = None) -> dict[str, str]:
    try:
        settings = dict(json.loads(os.environ.get("QFSUM_SETTINGS") or "{}"))
    except (ValueError, TypeError) as error:
        raise QfsumError(f"QFSUM_SETTINGS must be a JSON object ({error})") from error
    variables = {"QFSUM_SETTINGS": json.dumps(settings | {"teacher_weight": weight})}
    return variables if teacher is None else variables | {"QFSUM_TEACHER": teacher}


def _evaluate(config: str, variables: dict[str, str]) -> Config:
    from allennlp.common import Params
    from allennlp.common.checks import ConfigurationError

    import qfsum_plugin.components  # noqa: F401  # It gives unset variables their defaults.

    try:
        return Params.from_file(config, ext_vars=variables).as_dict(quiet=True)
    except (ConfigurationError, RuntimeError) as error:  # jsonnet raises the latter.
        raise QfsumError(str(error)) from error
