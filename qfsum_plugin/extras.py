"""The plain install only summarizes. Whatever needs more asks here first."""

import importlib.util

from qfsum_plugin.errors import QfsumError


def require_training(*modules: str) -> None:
    """Raise the lines to type, unless `modules`, or else all the training libraries, are there."""
    # Imported late, since reading package metadata would slow the start of every summary.
    from qfsum_compat.installation import how_to_install, missing_for_training

    if not all(map(importlib.util.find_spec, modules)) if modules else missing_for_training():
        raise QfsumError(f"this needs {how_to_install()}")
