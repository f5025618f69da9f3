"""`qfsum.json`, the versioned description inside every archive and export."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.files import atomic

FORMAT_VERSION = 2
MANIFEST = "qfsum.json"
BUNDLED = Path(__file__).parent.parent / "runtime" / "bundled"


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
    stated = manifest.pop("checksum", None)  # Version 1 has none.
    if (stated is not None or manifest["format_version"] > 1) and stated != _checksum(manifest):
        raise QfsumError(f"the model is damaged: {folder / MANIFEST} does not match its checksum")
    return manifest


def _checksum(manifest: Mapping[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest, sort_keys=True).encode())


def read_checked_files(folder: Path, manifest: Mapping[str, Any]) -> dict[str, bytes]:
    """The content of an export's files, by name."""
    content = {}
    for name, checksum in manifest.get("crc32", {}).items():
        path = folder / Path(name).name
        if not path.is_file():
            raise QfsumError(f"the export {folder} is damaged: {name} is missing")
        content[name] = path.read_bytes()
        if zlib.crc32(content[name]) != checksum:
            raise QfsumError(f"the export {folder} is damaged: {name} does not match its checksum")
    return content


def write_manifest(folder: Path, fields: Mapping[str, Any]) -> None:
    manifest = {**fields, "format_version": FORMAT_VERSION}
    text = json.dumps(manifest | {"checksum": _checksum(manifest)}, ensure_ascii=False, indent=1)
    with atomic(folder / MANIFEST) as path:
        path.write_text(text + "\n", encoding="utf-8")
