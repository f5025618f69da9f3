"""`qfsum init`."""

import argparse
import importlib.util
import shutil
from pathlib import Path

from qfsum_compat.installation import how_to_install, missing_for_training
from qfsum_plugin.errors import QfsumError


def starter_folder() -> Path:
    """Where setup.py installs the configs and the sample data."""
    spec = importlib.util.find_spec("qfsum_starter")
    if spec is None or not spec.submodule_search_locations:
        raise QfsumError("the sample data is missing; install qfsum again with pip")
    return Path(next(iter(spec.submodule_search_locations)))


def run(args: argparse.Namespace) -> None:
    names = ("training_configs", "fixtures")
    for name in names:
        if (args.folder / name).exists():
            raise QfsumError(f"{args.folder / name} already exists; name another folder")
    for name in names:
        shutil.copytree(starter_folder() / name, args.folder / name)
    print(f"Wrote training_configs and fixtures in {args.folder.absolute()}. From there, try:")
    print("  allennlp train training_configs/dtm_title.jsonnet --include-package qfsum_plugin")
    if missing_for_training():
        print(f"That needs {how_to_install()}")
