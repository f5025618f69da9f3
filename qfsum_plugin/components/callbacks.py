"""The trainer callback for a single stage, on which those of GTM and DTM build."""

import shutil
from pathlib import Path
from typing import Any

import torch
from allennlp.training import GradientDescentTrainer, TrainerCallback
from allennlp.training.util import get_train_and_validation_metrics
from more_itertools import consume

from qfsum_compat.internals import TrainerInternals
from qfsum_plugin.components.checkpointer import link_atomically, save_atomically
from qfsum_plugin.components.data_checks import check_validation_is_unseen
from qfsum_plugin.components.encoder_model import EncoderModel
from qfsum_plugin.components.loader import TokenBudgetLoader
from qfsum_plugin.components.reporting import Forecast, verdict
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.modules.allocator import needs_onednn, reuse_freed_memory

BEST_FOLDER = "best_checkpoints"


@TrainerCallback.register("qfsum_single_stage")
class SingleStage(TrainerCallback):
    """Registered as `qfsum_single_stage`. Keeps the best checkpoints, and makes recovery exact.

    It also says how long the run will take, and writes its `verdict` among the last metrics.

    # Parameters

    keep_best : How many checkpoints stay in `best_checkpoints/`, by the validation metric.
    """

    def __init__(self, serialization_dir: str, keep_best: int = 3) -> None:
        super().__init__(serialization_dir)
        self.folder = Path(serialization_dir)
        self.stage = 1
        self._keep_best = max(1, keep_best)
        self._best: list[tuple[float, str]] = []
        self._fingerprints: dict[str, str] = {}
        self._forecast: Forecast | None = None
        self._had_onednn = torch.backends.mkldnn.enabled

    def state_dict(self) -> dict[str, Any]:
        return {"stage": self.stage, "best": self._best, "data": self._fingerprints}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.stage, self._best = state_dict["stage"], state_dict["best"]
        self._fingerprints = state_dict.get("data", {})

    def on_start(self, trainer: GradientDescentTrainer, is_primary: bool = True, **_: Any) -> None:
        self.trainer, self.internals = trainer, TrainerInternals(trainer)
        self._check_data()
        reuse_freed_memory()
        if isinstance(trainer.model, EncoderModel) and not needs_onednn(trainer.model.autocast()):
            torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
        if isinstance(trainer.data_loader, TokenBudgetLoader):
            done = self.internals.updates_done_before_recovery()
            trainer.data_loader.updates_done_before_recovery = done
        if self._best:
            # The trainer links best.th after it checkpoints, and a kill can fall in between.
            self.internals.set_best_weights(self.folder / "best.th")
            if is_primary:
                link_atomically(self._best_weights, self.folder / "best.th")
        if is_primary:
            for leftover in self.folder.rglob(".partial-*"):
                shutil.rmtree(leftover, ignore_errors=True)
        self._start_stage(trainer, is_primary)
        if is_primary and self._has_our_loaders:
            self._forecast = Forecast(self.internals.loaders, self.internals.num_epochs)

    def _start_stage(self, trainer: GradientDescentTrainer, is_primary: bool) -> None:
        """Sets up the stage in which the run starts, or to which it has recovered."""

    @property
    def _has_our_loaders(self) -> bool:
        return all(isinstance(loader, TokenBudgetLoader) for loader in self.internals.loaders)

    def on_batch(self, *_: Any, is_training: bool, **__: Any) -> None:
        if is_training and self._forecast:
            self._forecast.count_update()

    def _check_data(self) -> None:
        loaders = self.internals.loaders
        corpora = [each.corpus for each in loaders if isinstance(each, TokenBudgetLoader)]
        for role, corpus in zip(("training", "validation"), corpora, strict=False):
            now = corpus.fingerprint()
            if self._fingerprints.setdefault(role, now) != now:
                raise QfsumError(
                    f"the {role} data, {corpus.path} or a table that it uses, has changed since "
                    "this run began. Put it back to recover, or train in a new folder"
                )
        if len(corpora) == 2:
            check_validation_is_unseen(*corpora)
        elif corpora and corpora[0].titles:
            consume(corpora[0].rows())  # It counts the titles, which cached examples never do.

    @property
    def _is_last_stage(self) -> bool:
        return True

    @property
    def _best_weights(self) -> Path:
        return self.folder / BEST_FOLDER / self._best[0][1]

    def on_epoch(
        self,
        trainer: GradientDescentTrainer,
        metrics: dict[str, Any],
        epoch: int,
        is_primary: bool = True,
        **_: Any,
    ) -> None:
        if is_primary:
            self._remove_displaced()  # Only now: the last checkpoint still counted on them.
        validation = get_train_and_validation_metrics(metrics)[1]
        if validation:
            score = self.internals.score(validation)
        else:  # The latest weights count as the best.
            score = epoch
            self.internals.count_this_epoch_as_best()
        entry = (score, f"epoch_{epoch}.th")
        # The trainer keeps the earliest of equals. Stage 1 takes the latest, since all its epochs
        # tie when no validation record has a query.
        entries = [*self._best, entry] if self._is_last_stage else [entry, *self._best]
        best = sorted(entries, key=lambda each: -each[0])[: self._keep_best]
        if is_primary and entry in best:
            save_atomically(trainer.model.state_dict(), self.folder / BEST_FOLDER / entry[1])
        self._best = best
        for callback in self.internals.callbacks:
            if is_primary and hasattr(callback, "log_scalars"):
                callback.log_scalars({"stage": self.stage}, "train", epoch)

    def on_end(
        self,
        trainer: GradientDescentTrainer,
        metrics: dict[str, Any] | None = None,
        is_primary: bool = True,
        **_: Any,
    ) -> None:
        torch.backends.mkldnn.enabled = self._had_onednn
        if metrics is None:
            # After an interrupt the trainer archives this file. Its own best.th may be half
            # replaced, or hold stage 1's relevance model, which is not the model asked for.
            has_model = self._best and self._is_last_stage
            self.internals.set_best_weights(self._best_weights if has_model else None)
        elif is_primary:
            self._remove_displaced()
            last = self.internals.loaders[-1]
            if self._has_our_loaders and (line := verdict(metrics, trainer.model, last)):
                metrics["verdict"] = line

    def _remove_displaced(self) -> None:
        kept = {name for _, name in self._best}
        for path in (self.folder / BEST_FOLDER).glob("*.th"):
            if path.name not in kept:
                path.unlink()
