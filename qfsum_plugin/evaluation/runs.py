"""What a training run's config says about its place in a sweep, or among seeds."""

import copy
import hashlib
import inspect
import json
import tarfile
from pathlib import Path
from typing import Any

from qfsum_plugin.errors import QfsumError

Config = dict[str, Any]
_SEEDS = ("random_seed", "numpy_seed", "pytorch_seed")
STAGE_1 = "stage1.tar.gz"


def read_config(run: Path) -> Config:
    """The config in a run's folder or in an archive. Empty for a folder with none: an export."""
    try:
        if run.is_dir():
            path = run / "config.json"
            return json.loads(path.read_bytes()) if path.exists() else {}
        with tarfile.open(run) as archive:
            member = next(each for each in archive if each.name == "config.json")
            return json.load(archive.extractfile(member))  # type: ignore[arg-type]
    except (tarfile.TarError, EOFError, StopIteration, ValueError) as error:
        raise QfsumError(f"{run} is damaged or is not a model: cannot read its config") from error


def teaching(config: Config) -> Config:
    """The settings of the GTM or DTM callback, such as `weight`. Empty if there is neither."""
    callbacks = config.get("trainer", {}).get("callbacks", [])
    return next((each for each in callbacks if each.get("type") in ("qfsum_gtm", "qfsum_dtm")), {})


def teacher_weight(config: Config) -> float:
    """A GTM or DTM run's λ: the config's, or else the callback's default."""
    from allennlp.training import TrainerCallback

    import qfsum_plugin.components  # noqa: F401

    callback = TrainerCallback.by_name(teaching(config)["type"])
    return teaching(config).get("weight", inspect.signature(callback).parameters["weight"].default)


def recipe(config: Config) -> str:
    """The same for runs that differ only in λ, and in whether they trained their teacher."""
    config = copy.deepcopy(config)
    teaching(config).pop("weight", None)
    if teaching(config).pop("teacher", None):
        config["trainer"]["num_epochs"] *= 2
    config.get("trainer", {}).get("learning_rate_scheduler", {}).pop("stages", None)
    return hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()[:12]


def seeds(config: Config) -> tuple[Any, ...]:
    return tuple(map(config.get, _SEEDS))


def design(run: Path) -> tuple[Any, ...]:
    """The same for runs, or archives, that differ only in their seed."""

    def without_seeds(config: Config) -> str:
        return recipe({key: value for key, value in config.items() if key not in _SEEDS})

    config = read_config(run)
    if not config:
        return (run,)
    # A folder stands for its best checkpoints, and stage 1 has the same config as stage 2.
    key = (run.is_dir(), run.name == STAGE_1, without_seeds(config))
    if not teaching(config):
        return key
    # Each seed has its own copy of the teacher, so the teacher's config counts and not its path.
    teacher = (run if run.is_dir() else run.parent) / STAGE_1
    source = teaching(config).get("teacher")
    if teacher.exists():
        source = without_seeds(read_config(teacher))
    return *key, teacher_weight(config), source
