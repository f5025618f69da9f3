"""`qfsum.json`, the versioned description inside every archive and export."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.files import atomic

FORMAT_VERSION = 1
MANIFEST = "qfsum.json"
Settings = TypeVar("Settings")


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        is_newer = manifest["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise QfsumError(
            f"the model is damaged or is not qfsum's: cannot read {folder / MANIFEST}"
        ) from error
    if is_newer:
        raise QfsumError(
            f"the model has format version {manifest['format_version']}, and this qfsum reads "
            f"up to version {FORMAT_VERSION}; upgrade qfsum"
        )
    return manifest


def write_manifest(folder: Path, fields: Mapping[str, Any]) -> None:
    text = json.dumps({**fields, "format_version": FORMAT_VERSION}, ensure_ascii=False, indent=1)
    with atomic(folder / MANIFEST) as path:
        path.write_text(text + "\n", encoding="utf-8")


def from_mapping[Settings](kind: type[Settings], fields: Mapping[str, Any] | None) -> Settings:
    """Build a settings dataclass from a config's or a manifest's object."""
    known = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    for name in fields or {}:
        if name not in known:
            raise QfsumError(f"unknown setting {name!r}; the choices are {', '.join(known)}")
    return kind(**(fields or {}))
