"""Reads single files from an AllenNLP archive, without AllenNLP and without unpacking it."""

import json
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from qfsum_plugin.errors import QfsumError

Config = dict[str, Any]
STAGE_1_ARCHIVE = "stage1.tar.gz"


@contextmanager
def archive_member(archive: str | Path, name: str) -> Iterator[IO[bytes]]:
    try:
        with tarfile.open(archive) as tar:
            # Looking a member up by name would first read through all the weights.
            member = next((each for each in tar if each.name == name), None)
            if not (file := member and tar.extractfile(member)):
                raise tarfile.TarError(f"it has no {name}")
            yield file
    except (tarfile.TarError, EOFError) as error:
        raise QfsumError(f"{archive} is damaged or is not a qfsum archive") from error


def read_config(run: Path) -> Config:
    """The config in a run's folder or in an archive. Empty for a folder with none: an export."""
    try:
        if run.is_dir():
            path = run / "config.json"
            return json.loads(path.read_bytes()) if path.exists() else {}
        with archive_member(run, "config.json") as file:
            return json.load(file)
    except ValueError as error:
        raise QfsumError(f"{run} is damaged or is not a model: cannot read its config") from error
