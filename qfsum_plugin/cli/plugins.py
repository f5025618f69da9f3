"""Imports the user's own AllenNLP components, as the `allennlp` command does."""

import argparse
import importlib
import logging
import os
import sys
from pathlib import Path

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extras import require_training

logger = logging.getLogger(__name__)


def load_plugins(args: argparse.Namespace) -> None:
    """The bundled model and exports have no use for them, and start without AllenNLP."""
    if not _needs_allennlp(vars(args)):
        return
    require_training()
    from allennlp.common.plugins import discover_plugins
    from allennlp.common.util import import_module_and_submodules

    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    for name in discover_plugins():
        try:
            importlib.import_module(name)
        except ModuleNotFoundError as error:  # This model may do without it.
            logger.warning("The plugin %s could not be loaded: %s", name, error)
    for name in args.include_package:
        try:
            import_module_and_submodules(name)
        except ModuleNotFoundError as error:
            raise QfsumError(f"cannot import the package {name}: {error}") from error


def _needs_allennlp(args: dict) -> bool:
    if args.get("include_package") or args.get("teacher") or args["verb"] in ("export", "sweep"):
        return True
    if not (models := args.get("models") or list(filter(None, [args.get("model")]))):
        return False
    from qfsum_plugin.runtime.opening import is_export

    return any(path.exists() and not is_export(path) for path in map(Path, models))
