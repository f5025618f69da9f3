"""Checkpoints that survive a kill at any moment."""

from pathlib import Path

import torch
from allennlp.common.file_utils import hardlink_or_copy
from allennlp.training import Checkpointer, Trainer

from qfsum_compat.internals import checkpoint_paths
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.files import atomic


def save_atomically(state: object, path: Path) -> None:
    try:
        with atomic(path) as partial:
            torch.save(state, partial)
    except RuntimeError as error:  # How torch reports a failed write.
        raise QfsumError(f"cannot write {path}; free some disk space, then --recover") from error


def link_atomically(source: Path, path: Path) -> None:
    with atomic(path) as partial:
        hardlink_or_copy(source, partial)


@Checkpointer.register("qfsum_atomic")
class AtomicCheckpointer(Checkpointer):
    """Registered as `qfsum_atomic`. A checkpoint is either whole or absent."""

    def save_checkpoint(self, trainer: Trainer) -> None:
        if checkpoint := trainer.get_checkpoint_state():
            state, weights = checkpoint_paths(self, checkpoint.trainer_state)
            # Recovery looks for the weights, so they go last.
            save_atomically(checkpoint.trainer_state, state)
            save_atomically(checkpoint.model_state, weights)
        super().save_checkpoint(trainer)  # It finds both written, and removes older ones.
