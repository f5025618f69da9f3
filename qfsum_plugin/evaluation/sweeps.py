"""Trains GTM or DTM at several λ, with one teacher for each seed."""

import filecmp
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from qfsum_plugin.archives import STAGE_1_ARCHIVE, Config, read_config
from qfsum_plugin.errors import QfsumError, check_teacher_weight
from qfsum_plugin.evaluation.dataset import PathLike
from qfsum_plugin.evaluation.runs import recipe, teacher_weight, teaching, unseeded_recipe
from qfsum_plugin.extras import require_training


def sweep(
    config: PathLike,
    folder: PathLike,
    weights: Sequence[float],
    *,
    seeds: Sequence[int] = (),
    include_package: Sequence[str] = (),
) -> list[Path]:
    """Train `folder/lambda_*` for each weight, and give all the folder's runs in the order of λ.

    With `seeds` the runs are `folder/seed_*/lambda_*`. Finished runs are kept, and a stopped one
    resumes. `include_package` is as for AllenNLP.
    """
    require_training()
    config, folder = os.fspath(config), Path(folder)
    folders: dict[int | None, Path] = {seed: folder / f"seed_{seed}" for seed in seeds}
    folders = folders or {None: folder}
    teachers = {seed: _check(config, each, weights, seed) for seed, each in folders.items()}
    for seed, each in folders.items():
        for weight in weights:
            run = each / f"lambda_{weight:g}"
            if (run / "model.tar.gz").exists() and (run / "metrics.json").exists():
                continue
            if run in _started(each):  # AllenNLP recovers only with the same config.
                source = teaching(read_config(run)).get("teacher", "")
            else:
                source = teachers[seed] or next(map(str, _teachers(each)), "")
            _train(config, run, _variables(weight, seed, source), include_package)
    runs = _started(folder, "seed_*/" if seeds else "")
    return sorted(runs, key=lambda run: teacher_weight(read_config(run)))


def _train(config: str, run: Path, variables: dict[str, str], packages: Sequence[str]) -> None:
    command = ["train", config, "-s", str(run)]
    command += [f"--include-package={name}" for name in ("qfsum_plugin", *packages)]
    command += ["--recover"] * run.exists()
    if subprocess.call([sys.executable, "-m", "allennlp", *command], env=os.environ | variables):
        raise QfsumError(f"training stopped in {run}")


def _check(config_path: str, folder: Path, weights: Sequence[float], seed: int | None) -> str:
    """Refuses, before any training, a sweep that could not be compared. Gives its own teacher."""
    if not weights:
        raise QfsumError("a sweep needs at least one weight")
    if seed is not None and not 0 <= seed < 2**32:
        raise QfsumError(f"a seed must be from 0 to {2**32 - 1}, not {seed}")
    for weight in weights:
        check_teacher_weight("a weight", weight)
        config = _evaluate(config_path, _variables(weight, seed))
        if not teaching(config):
            raise QfsumError(f"{config_path} has no teacher; sweep a GTM or DTM config")
        if teaching(config).get("weight") != weight:
            raise QfsumError(f"{config_path} must take its 'teacher_weight' from QFSUM_SETTINGS")
    if seed is not None and config.get("pytorch_seed") != seed:
        raise QfsumError(f"{config_path} must take its 'seed' from QFSUM_SETTINGS")
    other_seeds = [] if seed is None else _started(folder.parent, "seed_*/")
    for runs, describe in ((_started(folder), recipe), (other_seeds, unseeded_recipe)):
        for run in runs:
            if describe(read_config(run)) != describe(config):
                raise QfsumError(f"{run} has other data or settings; sweep into a new folder")
    teacher = teaching(config).get("teacher", "")
    for earlier in _teachers(folder):
        if teacher and not filecmp.cmp(teacher, earlier, shallow=False):
            raise QfsumError(f"{earlier.parent} has another teacher; sweep into a new folder")
    return teacher


def _started(folder: Path, within: str = "") -> list[Path]:
    # AllenNLP writes meta.json once config.json is whole.
    return sorted(path.parent for path in folder.glob(f"{within}lambda_*/meta.json"))


def _teachers(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"lambda_*/{STAGE_1_ARCHIVE}"))


def _variables(weight: float, seed: int | None, teacher: str | None = None) -> dict[str, str]:
    try:
        settings = dict(json.loads(os.environ.get("QFSUM_SETTINGS") or "{}"))
    except (ValueError, TypeError) as error:
        raise QfsumError(f"QFSUM_SETTINGS must be a JSON object ({error})") from error
    settings |= {"teacher_weight": weight} | ({} if seed is None else {"seed": seed})
    variables = {"QFSUM_SETTINGS": json.dumps(settings)}
    return variables if teacher is None else variables | {"QFSUM_TEACHER": teacher}


def _evaluate(config: str, variables: dict[str, str]) -> Config:
    from allennlp.common import Params
    from allennlp.common.checks import ConfigurationError

    import qfsum_plugin.components  # noqa: F401  # It gives unset variables their defaults.

    try:
        return Params.from_file(config, ext_vars=variables).as_dict(quiet=True)
    except (ConfigurationError, RuntimeError) as error:  # jsonnet raises the latter.
        raise QfsumError(str(error)) from error
