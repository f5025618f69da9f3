"""The private parts of AllenNLP that the plugin needs, under public names."""

from pathlib import Path
from typing import Any


class TrainerInternals:
    """Of a `GradientDescentTrainer`."""

    def __init__(self, trainer: Any) -> None:
        self._trainer = trainer
        self._tracker = trainer._metric_tracker
        self.num_epochs: int = trainer._num_epochs
        self.callbacks: list[Any] = trainer._callbacks
        self.scheduler: Any = trainer._learning_rate_scheduler
        self.has_patience: bool = self._tracker._patience is not None
        both = (trainer.data_loader, trainer._validation_data_loader)
        self.loaders: list[Any] = [loader for loader in both if loader is not None]

    def updates_done_before_recovery(self) -> int:
        trainer = self._trainer
        per_epoch = len(trainer.data_loader) // trainer._num_gradient_accumulation_steps
        return (
            trainer._start_after_epochs_completed * per_epoch
            + trainer._start_after_batches_in_epoch_completed
        )

    def score(self, validation_metrics: dict[str, float]) -> float:
        """Higher is better."""
        return self._tracker.combined_score(validation_metrics)

    def count_this_epoch_as_best(self) -> None:
        self._tracker._is_best_so_far = True

    def set_best_weights(self, path: Path | None) -> None:
        """The file that the trainer archives if it is interrupted."""
        self._trainer._best_model_filename = path and str(path)

    def forget_the_best(self, next_epoch: int) -> None:
        self._tracker.clear()
        self._tracker._epoch_number = next_epoch
        # Clearing marks this epoch as the best, and the trainer would then save its weights.
        self._tracker._is_best_so_far = False
        self.set_best_weights(None)


def checkpoint_paths(checkpointer: Any, trainer_state: dict[str, Any]) -> tuple[Path, Path]:
    """Where a `Checkpointer` looks for the trainer's state, and for the weights."""
    point = trainer_state["epochs_completed"], trainer_state["batches_in_epoch_completed"]
    state, weights = checkpointer._training_state_path, checkpointer._model_state_path
    return Path(state(*point)), Path(weights(*point))


def counted_tokens(vocab: Any, namespace: str) -> list[str]:
    """A namespace's tokens, without those that stand for padding and for the unknown."""
    tokens = vocab.get_index_to_token_vocabulary(namespace).values()
    return [token for token in tokens if token not in (vocab._padding_token, vocab._oov_token)]
