"""Finds out whether the training libraries are installed, without importing them."""

import importlib.metadata
import importlib.util
import re
import shlex
import sys
from pathlib import Path

# Installed with --no-deps, since their own pins are too old for this Python.
UNPINNED = ("allennlp==2.10.1", "allennlp-models==2.10.1", "cached-path")


def missing_for_training() -> list[str]:
    extra = [each for each in importlib.metadata.requires("qfsum") or [] if '"train"' in each]
    missing = [n for n in map(_name, extra) if not any(importlib.metadata.distributions(name=n))]
    modules = (_name(each).replace("-", "_") for each in UNPINNED)
    return missing + [name for name in modules if not importlib.util.find_spec(name)]


def _name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def stop_an_incomplete_command() -> None:
    """The `allennlp` command would otherwise die on its first missing import."""
    is_command = Path(sys.argv[0]).stem == "allennlp" or sys.orig_argv[1:3] == ["-m", "allennlp"]
    if is_command and missing_for_training():
        sys.exit(f"error: this needs {how_to_install()}")


def how_to_install() -> str:
    """The lines name this Python: a `pip` on the path may belong to another environment."""
    python = shlex.quote(sys.executable)
    has_pip = importlib.util.find_spec("pip")
    pip, target = (f"{python} -m pip", "") if has_pip else ("uv pip", f" --python {python}")
    return (
        "qfsum's training libraries. Install them with:\n"
        f'    {pip} install "qfsum[train]"{target}\n'
        f"    {pip} install --no-deps {' '.join(UNPINNED)}{target}"
    )
