"""Finds out whether the training libraries are installed, without importing them."""

import importlib.metadata
import importlib.util
import re
import shlex
import sys

# Installed with --no-deps, since their own pins are too old for this Python.
UNPINNED = ("allennlp==2.10.1", "allennlp-models==2.10.1", "cached-path")


def missing_for_training() -> list[str]:
    extra = [each for each in importlib.metadata.requires("qfsum") or [] if '"train"' in each]
    names = (re.split(r"[^\w.-]", each)[0] for each in (*extra, *UNPINNED))
    return [name for name in names if not any(importlib.metadata.distributions(name=name))]


def how_to_install() -> str:
    """The lines name this Python: a `pip` on the path may belong to another environment."""
    python = shlex.quote(sys.executable)
    has_pip = importlib.util.find_spec("pip")
    install = f"{python} -m pip install" if has_pip else f"uv pip install --python {python}"
    return (
        "this needs qfsum's training libraries. Install them with:\n"
        f'    {install} "qfsum[train]"\n'
        f"    {install} --no-deps {' '.join(UNPINNED)}"
    )
