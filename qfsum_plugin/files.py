"""Writing files whole or not at all and never over an input; compression; the cache folder."""

import errno
import importlib
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from qfsum_plugin.errors import QfsumError

_COMPRESSORS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2", ".xz": "lzma"}
_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")


def is_compressed(path: str | Path) -> bool:
    return Path(path).suffix.lower() in _COMPRESSORS


def suffix(path: str | Path) -> str:
    """The format's own, in lower case: `.jsonl` for `A.JSONL.gz`."""
    return Path(Path(path).stem if is_compressed(path) else path).suffix.lower()


def opener(path: str | Path) -> Callable[..., IO[str]]:
    """`open`, or its like for the compression that the name gives."""
    module = _COMPRESSORS.get(Path(path).suffix.lower())
    return importlib.import_module(f"compression.{module}").open if module else open


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a place for a file or folder, which becomes `path` only if the block succeeds."""
    if _descriptor(path) or (path.exists() and not (path.is_file() or path.is_dir())):
        yield path  # A device, a pipe or the shell's redirection must not be replaced.
        return
    target = path.resolve()
    if target.is_file() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=target.parent))
    try:
        yield scratch / path.name
        replace(scratch / path.name, target, like=target)
    finally:
        shutil.rmtree(scratch)


def replace(source: Path, target: Path, like: Path) -> None:
    """Move `source` to `target`, readable by no one who cannot read `like`."""
    if like.exists():
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(source, like.stat().st_uid, like.stat().st_gid)
        shutil.copymode(like, source)
    os.replace(source, target)


def _descriptor(path: Path) -> int | None:
    """The number of the stream that `path` names, if this process has it open for output."""
    named = _DESCRIPTOR.fullmatch(str(path))
    for number in [int(named[1])] if named else [1, 2]:
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(number)):
                return number
    return None


def open_output(path: Path) -> IO[str]:
    """UTF-8, compressed if the name says so."""
    # Opening /dev/stdout anew would empty a log that the shell is appending to.
    if not is_compressed(path) and (number := _descriptor(path)):
        return open(number, "w", encoding="utf-8", closefd=False)
    return opener(path)(path, "at", encoding="utf-8")


@contextmanager
def write_text(path: Path) -> Iterator[IO[str]]:
    with atomic(path) as partial, open_output(partial) as file:
        yield file


def check_is_not_input(output: str | Path | None, *inputs: Iterable[str | Path]) -> None:
    """Refuse to write over a file that is read, under any of its names.

    `inputs` are lists of real files, such as those of `files_read` and `model_files`.
    """
    if not (output and os.path.isfile(output)):
        return
    for path in itertools.chain(*inputs):
        if os.path.isfile(path) and os.path.samefile(output, path):
            raise QfsumError(f"the output would overwrite the input {path}; name another file")


def model_files(model: str | Path) -> list[Path]:
    """The files that opening `model` reads. A run's folder may also hold a user's results."""
    exported = ("*.onnx", "qfsum.json", "tokenizer.json")
    trained = ("*.tar.gz", "*.th", "*/*.th", "config.json", "encoder/*")
    found = (file for pattern in (*exported, *trained) for file in Path(model).glob(pattern))
    return [Path(model), *found]


def cache_folder() -> Path:
    """Set only by the environment: a config could be a stranger's, from an archive."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "qfsum"
    folder = Path(os.environ.get("QFSUM_CACHE") or default)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
