"""What each AllenNLP module needs before or after it runs."""

import builtins
import functools
import glob
import os
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType, SimpleNamespace
from typing import Any

from qfsum_compat import archives, commands, configs, hooks, installation


class Missing:
    """Stands for a class of a library that is absent. It can be subclassed but not used."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise ImportError("this part of AllenNLP needs a library that is missing or has changed")


class Library:
    """One module's private view of a library, with its gaps filled."""

    def __init__(self, real: ModuleType | None) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        if name == "AdamW":
            return _adamw()
        if name in ("ops", "boxes") and self._real is None:
            return self
        return getattr(self._real, name, Missing)


def _adamw() -> type:
    import torch

    class AdamW(torch.optim.AdamW):
        def __init__(self, *args: Any, correct_bias: bool = True, **kwargs: Any) -> None:
            if not correct_bias:
                raise ValueError("correct_bias=False was removed from transformers")
            super().__init__(*args, **kwargs)

    return AdamW


def _import_with_gaps_filled(library: str, name: str, *args: Any, **kwargs: Any) -> Any:
    if name.partition(".")[0] != library:
        return builtins.__import__(name, *args, **kwargs)
    try:
        return Library(builtins.__import__(name, *args, **kwargs))
    except ImportError, RuntimeError:  # torchvision raises the latter beside a CPU torch.
        return Library(None)


def _repair_tokenizers(module: Any) -> None:
    load = module.get_tokenizer

    def get_tokenizer(model_name: str, **kwargs: Any) -> Any:
        kwargs.pop("add_special_tokens", None)
        tokenizer = load(model_name, **kwargs)
        tokenizer.encode_plus = tokenizer.__call__
        return tokenizer

    module.get_tokenizer = get_tokenizer


def _skip_default_plugins(module: Any) -> None:
    # Importing all of allennlp_models needs a dozen more libraries and the network.
    module.DEFAULT_PLUGINS = ()


def _glob_in_folder(pattern: str) -> list[str]:
    """The folders that exist are taken literally: `runs/r[1]` is a name, not a pattern."""
    folder = os.path.dirname(pattern)
    while folder and not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return glob.glob(glob.escape(folder) + pattern[len(folder) :])


def _repair_glob(module: Any) -> None:
    module.glob = SimpleNamespace(glob=_glob_in_folder, iglob=_glob_in_folder)


def _repair_archival(module: Any) -> None:
    _repair_glob(module)
    archives.make_safe(module)
    archives.show_readers_the_config(module)


BEFORE_IMPORT: dict[str, Callable[[], None]] = {"allennlp": installation.stop_an_incomplete_command}
LIBRARY_WITH_GAPS = {
    "allennlp.common.push_to_hf": "huggingface_hub",
    "allennlp.data.image_loader": "torchvision",
    "allennlp.modules.vision.grid_embedder": "torchvision",
    "allennlp.modules.vision.region_detector": "torchvision",
    "allennlp.nn.checkpoint.fairscale_checkpoint_wrapper": "fairscale",
    "allennlp.nn.parallel.fairscale_fsdp_accelerator": "fairscale",
    "allennlp.training.optimizers": "transformers",
}
AFTER_IMPORT: dict[str, Callable[[Any], None]] = {
    "allennlp.commands": commands.adjust,
    "allennlp.commands.evaluate": hooks.check_before_evaluating,
    "allennlp.commands.predict": hooks.let_predictors_run_the_command,
    "allennlp.common.cached_transformers": _repair_tokenizers,
    "allennlp.common.params": configs.adjust,
    "allennlp.common.plugins": _skip_default_plugins,
    "allennlp.common.registrable": archives.refuse_foreign_types,
    "allennlp.models.archival": _repair_archival,
    "allennlp.training.checkpointer": _repair_glob,
}


class RepairingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        if prepare := BEFORE_IMPORT.get(self.name):
            prepare()
        if library := LIBRARY_WITH_GAPS.get(self.name):
            # A private __import__ keeps stand-ins out of sys.modules, where others would probe.
            private_import = functools.partial(_import_with_gaps_filled, library)
            vars(module)["__builtins__"] = {**vars(builtins), "__import__": private_import}
        super().exec_module(module)
        if repair := AFTER_IMPORT.get(self.name):
            repair(module)


def repaired_spec(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    if name not in {*BEFORE_IMPORT, *LIBRARY_WITH_GAPS, *AFTER_IMPORT}:
        return None
    spec = PathFinder.find_spec(name, path)
    if spec and spec.origin:
        spec.loader = RepairingLoader(name, spec.origin)
    return spec
