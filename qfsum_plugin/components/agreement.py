"""The encoder and the layout, which a config states once and all its components then share.

AllenNLP builds each component from its own section alone. So each of ours looks up what the
others were told, in the config of the run or the archive.
"""

import copy
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, TokenIndexer
from allennlp.models import Model

from qfsum_compat.archives import config_being_opened
from qfsum_plugin.archives import Config, read_config
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.manifest import MANIFEST, read_manifest
from qfsum_plugin.extraction.windows import Layout
from qfsum_plugin.modules.pretrained import ENCODER_FOLDER, EncoderSource
from qfsum_plugin.settings import Settings

_KINDS: dict[str, type[Settings]] = {"encoder": EncoderSource, "layout": Layout}
_SECTIONS = ("model", "dataset_reader", "validation_dataset_reader")


def agreed(key: str, own: Any, serialization_dir: str | None) -> Any:
    """The run's `encoder` or `layout`. `own` is what one component was given, if anything."""
    kind = _KINDS[key]
    config = config_being_opened() or (serialization_dir and read_config(Path(serialization_dir)))
    # In version 1 each component went by its own section, even where they disagreed.
    if not config or is_version_1(serialization_dir):
        if own is None and key == "encoder":
            raise QfsumError("outside a run, a component needs an 'encoder' of its own")
        return own or kind()
    shared = stated(config, key)
    for name in own.differences(kind()) if own else ():
        if getattr(own, name) != getattr(shared, name):
            raise QfsumError(f"state '{key}.{name}' in the config, so that all components see it")
    return shared


def is_version_1(serialization_dir: str | None) -> bool:
    folder = Path(serialization_dir or "", ENCODER_FOLDER)
    has_manifest = bool(serialization_dir) and (folder / MANIFEST).exists()
    return has_manifest and read_manifest(folder)["format_version"] == 1


def check_overrides(config: Config, serialization_dir: str) -> None:
    """Refuse those that a trained model would ignore. `config` is the stored one, overridden."""
    stored = read_config(Path(serialization_dir)) or config
    fixed = {"encoder": _SECTIONS, "layout": ["model"] if is_version_1(serialization_dir) else []}
    for key, sections in fixed.items():
        before, after = (
            {place + name: value for place, name, value in _statements(parts, key)}
            for parts in ({name: each.get(name) for name in sections} for each in (stored, config))
        )
        for path in sorted(before.keys() | after.keys()):
            if before.get(path) != after.get(path):
                raise QfsumError(f"'{path}' cannot be changed in this trained model")


def stated(config: Config, key: str) -> Any:
    """The `encoder` or `layout`, from the fields that any section gives. They must not differ."""
    model = config.get("model")
    if isinstance(model, dict) and model.get("type") == "from_archive":
        archive = model["archive_file"]
        if Path(archive).is_file() and _shares(earlier := read_config(Path(archive))["model"], key):
            fields = {"encoder": {"name": archive}, "layout": earlier.get("layout")}
            config = config | {"model": earlier | {key: fields[key]}}
    first: dict[str, tuple[str, Any]] = {}
    for place, name, value in _statements(config, key):
        other_place, other = first.setdefault(name, (place, value))
        if value != other:
            raise QfsumError(
                f"'{other_place}{name}' is {other!r}, but '{place}{name}' is {value!r}. "
                f"State the {key} once"
            )
    return _KINDS[key].from_params({name: value for name, (_, value) in first.items()})


def _statements(config: Config, key: str) -> Iterator[tuple[str, str, Any]]:
    """Each field that any of our components is given, such as `model.layout.`, `markers`, 1."""
    for place, section in _sections({name: config.get(name) for name in _SECTIONS}):
        if section.get(key) is not None and _shares(section, key):
            place, fields = f"{place}{key}.", section[key]
            if isinstance(fields, str) and key == "encoder":
                fields = {"name": fields}
            is_object = isinstance(fields, dict)
            _KINDS[key].check_params(Params(copy.copy(fields), place) if is_object else fields)
            yield from ((place, name, value) for name, value in fields.items())


def _sections(parent: Config, place: str = "") -> Iterator[tuple[str, Config]]:
    for name, section in parent.items():
        if isinstance(section, dict):
            yield f"{place}{name}.", section
            yield from _sections(section, f"{place}{name}.")


def _shares(section: Config, key: str) -> bool:
    """Other people's components have an `encoder` too, and mean something else by it."""
    name = str(section.get("type"))
    for base in (Model, DatasetReader, TokenIndexer):
        if name in base.list_available() or "." in name:
            with suppress(ConfigurationError):
                if key in getattr(base.resolve_class_name(name)[0], "shared_settings", ()):
                    return True
    return False
