"""The plain install only summarizes. Whatever needs more asks here first."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager

from qfsum_plugin.errors import QfsumError


def require_training(*modules: str) -> None:
    """Raise the lines to type, unless `modules`, or else all the training libraries, are there."""
    # Imported late, since reading package metadata would slow the start of every summary.
    from qfsum_compat.installation import how_to_install, missing_for_training

    if not all(map(importlib.util.find_spec, modules)) if modules else missing_for_training():
        raise QfsumError(f"this needs {how_to_install()}")


@contextmanager
def naming_missing_libraries() -> Iterator[None]:
    """Turn a failed import into the lines to type, if the training libraries are missing."""
    try:
        yield
    except ModuleNotFoundError:
        require_training()
        raise
