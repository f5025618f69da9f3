"""What a training run's config says about its place in a sweep, or among seeds."""

import copy
import hashlib
import inspect
import json
from pathlib import Path
from typing import Any

from qfsum_plugin.archives import STAGE_1_ARCHIVE, Config, read_config

_SEEDS = ("random_seed", "numpy_seed", "pytorch_seed")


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
        trainer = config["trainer"]
        trainer["num_epochs"] += teaching(config).get("stage_1_epochs", trainer["num_epochs"])
    for key in ("stages", "stage_1_epochs"):
        config.get("trainer", {}).get("learning_rate_scheduler", {}).pop(key, None)
    return hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()[:12]


def unseeded_recipe(config: Config) -> str:
    return recipe({key: value for key, value in config.items() if key not in _SEEDS})


def seeds(config: Config) -> tuple[Any, ...]:
    return tuple(map(config.get, _SEEDS))


def design(run: Path) -> tuple[Any, ...]:
    """The same for runs, or archives, that differ only in their seed."""
    config = read_config(run)
    if not config:
        return (run,)
    # A folder stands for its best checkpoints, and stage 1 has the same config as stage 2.
    key = (run.is_dir(), run.name == STAGE_1_ARCHIVE, unseeded_recipe(config))
    if not teaching(config):
        return key
    # Each seed has its own copy of the teacher, so the teacher's config counts and not its path.
    teacher = (run if run.is_dir() else run.parent) / STAGE_1_ARCHIVE
    source = teaching(config).get("teacher")
    if teacher.exists():
        source = unseeded_recipe(read_config(teacher))
    return *key, teacher_weight(config), source
