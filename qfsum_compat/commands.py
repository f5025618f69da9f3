"""Better defaults for `allennlp train`, `predict` and `evaluate`.

They are set here because AllenNLP parses its arguments before it loads plugins.
"""

import argparse
import functools
import itertools
import json
import re
import shlex
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

Command = Callable[[argparse.Namespace], Any]
_BAD_ARGUMENT = re.compile(r"^Expected \S+ to be |__init__\(\) got an unexpected keyword")


def adjust(commands: Any) -> None:
    for name in ("train", "predict", "evaluate"):
        _register_adjusted(commands.Subcommand, name)


def _register_adjusted(registry: Any, name: str) -> None:
    @registry.register(name, exist_ok=True)
    class Adjusted(registry.by_name(name)):  # type: ignore[misc]
        def add_subparser(self, parser: Any) -> argparse.ArgumentParser:
            import torch

            subparser = super().add_subparser(parser)
            command = subparser.get_default("func")
            if name == "train":
                folder = subparser._option_string_actions["-s"]
                folder.required = False
                folder.help += " (default = a new folder under runs/)"
                command = functools.partial(_train, command)
            elif torch.cuda.is_available():
                subparser.set_defaults(cuda_device=0)
            subparser.set_defaults(func=functools.partial(_without_traceback, command))
            return subparser


def _train(train: Command, args: argparse.Namespace) -> None:
    from allennlp.common.util import SigTermReceived

    if args.serialization_dir is None:
        args.serialization_dir = default_run_folder(args.param_path, args.recover or args.force)
    folder = Path(args.serialization_dir)
    started = {path.name for path in folder.glob("*")}
    if args.recover and folder.is_dir() and started <= {"config.json"}:
        # The run was killed while it wrote its config, so there is nothing to lose.
        args.recover, args.force = False, True
    try:
        train(args)
    except (KeyboardInterrupt, SigTermReceived) as stop:
        print(f"\n{_after_interrupt(args, folder)}", file=sys.stderr)
        sys.exit(130 if isinstance(stop, KeyboardInterrupt) else 143)
    if not args.dry_run:
        print(f"The trained model is {folder / 'model.tar.gz'}")
        metrics = folder / "metrics.json"  # Only the first machine of several writes it.
        if metrics.exists() and (verdict := json.loads(metrics.read_bytes()).get("verdict")):
            print(verdict)


def _after_interrupt(args: argparse.Namespace, folder: Path) -> str:
    if not (folder / "config.json").exists():
        return "Stopped before training began."
    command = ["allennlp", "train", args.param_path, "-s", str(folder), "--recover"]
    command += ["-o", args.overrides] if args.overrides else []
    command += ["--node-rank", str(args.node_rank)] if args.node_rank else []
    for package in args.include_package:
        command += ["--include-package", package]
    archive = folder / "model.tar.gz"
    state = f"The best model so far is {archive}" if archive.exists() else "There is no model yet"
    return (
        f"Training stopped. {state}. To go on, keep the same QFSUM_ variables and run:\n"
        f"    {shlex.join(command)}"
    )


def default_run_folder(config: str, reuse_latest: bool) -> str:
    """runs/NAME, then runs/NAME-2 and so on, so that a run never overwrites an earlier one."""
    path = Path(config)
    # The papers' configs have the names of the others, whose runs --force must not replace.
    prefix = "paper_" if path.absolute().parent.name == "paper" else ""
    latest = first = Path("runs", prefix + path.stem)
    numbered = (first.with_name(f"{first.name}-{number}") for number in itertools.count(2))
    for folder in itertools.chain([first], numbered):
        if not folder.exists():
            break
        latest = folder
    return str(latest if reuse_latest else folder)


def _without_traceback(command: Command, args: argparse.Namespace) -> Any:
    from allennlp.common.checks import ConfigurationError
    from torch.multiprocessing import ProcessRaisedException

    from qfsum_plugin.errors import QfsumError, printable

    try:
        return command(args)
    except (QfsumError, ConfigurationError, OSError) as error:
        sys.exit(f"error: {printable(str(error))}")
    except TypeError as error:  # How AllenNLP reports a setting of the wrong type or name.
        frames = traceback.extract_tb(error.__traceback__)
        is_building = any(Path(frame.filename).name == "from_params.py" for frame in frames)
        if not (is_building and _BAD_ARGUMENT.search(str(error))):
            raise
        sys.exit(f"error: in the config: {printable(str(error))}")
    except ProcessRaisedException as error:  # A rank's error arrives as the text of its traceback.
        _, is_ours, message = str(error).rpartition(f"{QfsumError.__module__}.QfsumError: ")
        if not is_ours:
            raise
        sys.exit(f"error: {printable(message.strip())}")
