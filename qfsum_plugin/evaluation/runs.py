"""What a training run's config says about its place in a sweep."""

import copy
import hashlib
import json
from pathlib import Path
from typing import Any

Config = dict[str, Any]


def read_config(run: Path) -> Config:
    return json.loads((run / "config.json").read_bytes())


def teaching(config: Config) -> Config:
    """The settings of the GTM or DTM callback, such as `weight`. Empty if there is neither."""
    callbacks = config.get("trainer", {}).get("callbacks", [])
    return next((each for each in callbacks if each.get("type") in ("qfsum_gtm", "qfsum_dtm")), {})


def recipe(config: Config) -> str:
    """The same for runs that differ only in λ, and in whether they trained their teacher."""
    config = copy.deepcopy(config)
    teaching(config).pop("weight", None)
    if teaching(config).pop("teacher", None):
        config["trainer"]["num_epochs"] *= 2
    config["trainer"].get("learning_rate_scheduler", {}).pop("stages", None)
    return hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()[:12]
