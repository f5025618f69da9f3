"""`"validation_data_path": {"held_out": true}`, which validates on part of the training data.

Both loaders go by the run's config, so no override can make them disagree about the split.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.data import DatasetReader

from qfsum_plugin.archives import Config, read_config
from qfsum_plugin.components.readers import CachingReader
from qfsum_plugin.errors import QfsumError

HELD_OUT = {"held_out": True}


def data_source(reader: CachingReader, path: Any, is_training: bool) -> tuple[CachingReader, Any]:
    """The reader that makes a loader's examples, and the path to give it."""
    folder = reader.serialization_dir
    # An opened archive's folder is gone by now.
    config = read_config(Path(folder)) if folder and Path(folder).is_dir() else {}
    if config.get("validation_data_path") != HELD_OUT:
        return reader, path
    if isinstance(path, Mapping) and dict(path) == HELD_OUT:
        return _training_reader(config, folder), _part(config["train_data_path"], "held_out")
    return reader, _part(path, "kept") if is_training else path


def _part(path: Any, part: str) -> dict[str, Any]:
    return (dict(path) if isinstance(path, Mapping) else {"path": path}) | {"part": part}


def _training_reader(config: Config, folder: str) -> CachingReader:
    """Held-out records may have no queries or labels but those that training makes for them."""
    loader = config["data_loader"]
    if loader.get("type") != "qfsum_token_budget" or not {"passes", "max_updates"} & loader.keys():
        raise QfsumError(
            "only the data loader 'qfsum_token_budget', with 'passes', can hold records out. "
            "Give validation data, or set 'hold_out' to false"
        )
    options = {k: v for k, v in config["dataset_reader"].items() if k != "sampled_windows"}
    return DatasetReader.from_params(Params(options, "dataset_reader."), serialization_dir=folder)
