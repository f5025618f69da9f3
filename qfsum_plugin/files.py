"""Writing files whole or not at all, and the cache folder."""

import gzip
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from qfsum_plugin.errors import QfsumError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a place for a file or folder, which becomes `path` only if the block succeeds."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        yield path  # A device or a pipe, such as /dev/stdout, must not be replaced.
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=path.parent))
    try:
        yield scratch / path.name
        os.replace(scratch / path.name, path)
    finally:
        shutil.rmtree(scratch)


def cache_folder() -> Path:
    """Set only by the environment: a config could be a stranger's, from an archive."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "qfsum"
    folder = Path(os.environ.get("QFSUM_CACHE") or default)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def check_is_not_input(output: str | Path | None, *inputs: Iterable[str | Path]) -> None:
    """Refuse to write over a file that is read, under any of its names.

    `inputs` are lists of real files, such as those of `files_read` and `model_files`.
    """
    if not (output and os.path.isfile(output)):
        return
    for path in itertools.chain(*inputs):
        if os.path.isfile(path) and os.path.samefile(output, path):
            raise QfsumError(f"the output would overwrite the input {path}; name another file")


@contextmanager
def write_text(path: Path) -> Iterator[IO[str]]:
    """An atomic UTF-8 file, gzipped if its name says so."""
    opener = gzip.open if path.suffix == ".gz" else open
    with atomic(path) as partial, opener(partial, "wt", encoding="utf-8") as file:
        yield file
