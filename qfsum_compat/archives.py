"""Makes archives safe to write and to open."""

import copy
import functools
import gzip
import json
import os
import pickle
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, pickle.UnpicklingError)
_ENCODER_MANIFEST = Path("encoder", "qfsum.json")
_opening: ContextVar[dict[str, Any] | None] = ContextVar("opening", default=None)


@contextmanager
def _open_tar(path: str, mode: str) -> Iterator[tarfile.TarFile]:
    if mode == "r:gz":
        with tarfile.open(path, "r:gz") as archive:
            archive.extraction_filter = _plain_files_only
            yield archive
            # gzip checks its checksum only at the very end, which tarfile never reaches.
            while archive.fileobj and archive.fileobj.read(1 << 20):
                pass
        return
    partial = Path(f"{path}.partial")
    try:
        # Weights hardly compress, and trying takes a minute for BERT-base.
        with tarfile.open(partial, "w:gz", compresslevel=0, dereference=True) as archive:
            yield archive
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _plain_files_only(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    if not (member.isfile() or member.isdir()):
        raise tarfile.TarError(f"{member.name!r} is not a plain file")
    return tarfile.data_filter(member, folder)


def make_safe(archival: Any) -> None:
    """Write archives whole, unpack them only inside their folder, and name damage."""
    archival.tarfile = SimpleNamespace(open=_open_tar)
    load, write = archival.load_archive, archival.archive_model

    @functools.wraps(write)
    def archive_model(
        serialization_dir: Any,
        weights: str = "best.th",
        archive_path: Any = None,
        include_in_archive: list[str] | None = None,
    ) -> str:
        # After Ctrl-C, AllenNLP forgets the files that the config says the model needs.
        config = Path(serialization_dir, archival.CONFIG_NAME)
        if include_in_archive is None and config.exists():
            include_in_archive = json.loads(config.read_bytes()).get("include_in_archive")
        # Whatever the config says: without this folder, qfsum's components cannot be rebuilt.
        if Path(serialization_dir, _ENCODER_MANIFEST).exists():
            names = [*(include_in_archive or []), str(_ENCODER_MANIFEST.parent)]
            include_in_archive = list(dict.fromkeys(names))
        return write(serialization_dir, weights, archive_path, include_in_archive)

    @functools.wraps(load)
    def load_archive(archive_file: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return load(archive_file, *args, **kwargs)
        except _DAMAGE as error:
            cause = str(error).partition("\n")[0][:120]
            raise archival.ConfigurationError(
                f"{archive_file} is damaged or is not a model archive ({cause})"
            ) from error

    archival.load_archive, archival.archive_model = load_archive, archive_model


def config_being_opened() -> dict[str, Any] | None:
    """While an archive's components are built: its whole config, with the user's overrides."""
    return _opening.get()


@contextmanager
def opening(config: Any) -> Iterator[None]:
    with _opening.set(copy.deepcopy(config.as_dict(quiet=True))):  # Building uses a config up.
        yield


def show_readers_the_config(archival: Any) -> None:
    load = archival._load_dataset_readers

    def _load_dataset_readers(config: Any, serialization_dir: Any) -> Any:
        with opening(config):
            return load(config, serialization_dir)

    archival._load_dataset_readers = _load_dataset_readers


def refuse_foreign_types(registrable: Any) -> None:
    """AllenNLP would call any class that an archive's config names, even `subprocess.Popen`."""
    resolve = registrable.Registrable.resolve_class_name.__func__

    def resolve_class_name(cls: type, name: str) -> Any:
        found, constructor = resolve(cls, name)
        is_registered = name in registrable.Registrable._registry[cls]
        if not is_registered and not (isinstance(found, type) and issubclass(found, cls)):
            raise registrable.ConfigurationError(f"{name} is not a {cls.__name__}")
        return found, constructor

    registrable.Registrable.resolve_class_name = classmethod(resolve_class_name)
