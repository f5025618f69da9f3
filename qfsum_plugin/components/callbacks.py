"""Trainer callbacks: one stage, and the two stages of GTM and DTM."""

import dataclasses
import logging
import shutil
from pathlib import Path
from typing import Any

import torch
from allennlp.models.archival import archive_model
from allennlp.training import GradientDescentTrainer, TrainerCallback
from allennlp.training.util import get_train_and_validation_metrics
from more_itertools import consume

from qfsum_plugin.components.checkpointer import link_atomically, save_atomically
from qfsum_plugin.components.data_checks import check_validation_is_unseen
from qfsum_plugin.components.loader import TokenBudgetLoader
from qfsum_plugin.components.teacher import load_teacher, teacher_scores
from qfsum_plugin.errors import QfsumError, check_teacher_weight
from qfsum_plugin.files import atomic
from qfsum_plugin.modules.allocator import reuse_freed_memory
from qfsum_plugin.modules.losses import Objective
from qfsum_plugin.modules.pretrained import ENCODER_FOLDER

logger = logging.getLogger(__name__)

BEST_FOLDER = "best_checkpoints"
STAGE_1_ARCHIVE = "stage1.tar.gz"


@TrainerCallback.register("qfsum_single_stage")
class SingleStage(TrainerCallback):
    """Registered as `qfsum_single_stage`. Keeps the best checkpoints, and makes recovery exact.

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

    def state_dict(self) -> dict[str, Any]:
        return {"stage": self.stage, "best": self._best, "data": self._fingerprints}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.stage, self._best = state_dict["stage"], state_dict["best"]
        self._fingerprints = state_dict.get("data", {})

    def on_start(self, trainer: GradientDescentTrainer, is_primary: bool = True, **_: Any) -> None:
        self.trainer = trainer
        self._check_data()
        reuse_freed_memory()
        if isinstance(trainer.data_loader, TokenBudgetLoader):
            per_epoch = len(trainer.data_loader) // trainer._num_gradient_accumulation_steps
            trainer.data_loader.updates_done_before_recovery = (
                trainer._start_after_epochs_completed * per_epoch
                + trainer._start_after_batches_in_epoch_completed
            )
        if self._best:
            # The trainer links best.th after it checkpoints, and a kill can fall in between.
            trainer._best_model_filename = str(self.folder / "best.th")
            if is_primary:
                link_atomically(self._best_weights, self.folder / "best.th")
        if is_primary:
            for leftover in self.folder.rglob(".partial-*"):
                shutil.rmtree(leftover, ignore_errors=True)

    @property
    def _loaders(self) -> list[TokenBudgetLoader]:
        loaders = (self.trainer.data_loader, self.trainer._validation_data_loader)
        return [loader for loader in loaders if loader is not None]

    def _check_data(self) -> None:
        corpora = [each.corpus for each in self._loaders if isinstance(each, TokenBudgetLoader)]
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
            score = trainer._metric_tracker.combined_score(validation)
        else:  # The latest weights count as the best.
            score, trainer._metric_tracker._is_best_so_far = epoch, True
        entry = (score, f"epoch_{epoch}.th")
        best = sorted([*self._best, entry], key=lambda each: -each[0])[: self._keep_best]
        if is_primary and entry in best:
            save_atomically(trainer.model.state_dict(), self.folder / BEST_FOLDER / entry[1])
        self._best = best
        for callback in trainer._callbacks:
            if is_primary and hasattr(callback, "log_scalars"):
                callback.log_scalars({"stage": self.stage}, "train", epoch)

    def on_end(
        self,
        trainer: GradientDescentTrainer,
        metrics: dict[str, Any] | None = None,
        is_primary: bool = True,
        **_: Any,
    ) -> None:
        if metrics is None:
            # After an interrupt the trainer archives this file. Its own best.th may be half
            # replaced, or hold stage 1's relevance model, which is not the model asked for.
            has_model = self._best and self._is_last_stage
            trainer._best_model_filename = str(self._best_weights) if has_model else None
        elif is_primary:
            self._remove_displaced()

    def _remove_displaced(self) -> None:
        kept = {name for _, name in self._best}
        for path in (self.folder / BEST_FOLDER).glob("*.th"):
            if path.name not in kept:
                path.unlink()


class TwoStages(SingleStage):
    """Trains relevance for the first half of the epochs, then salience with that as teacher.

    # Parameters

    weight : λ, the share of the teacher's term in the second stage's loss. The rest of that
        loss is the model's own objective.
    teacher : A finished `stage1.tar.gz`. All the epochs then go to the second stage.
    """

    def __init__(
        self, serialization_dir: str, weight: float, teacher: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(serialization_dir, **kwargs)
        check_teacher_weight("'weight'", weight)
        self.weight = weight
        self._given_teacher = teacher

    @property
    def _is_last_stage(self) -> bool:
        return self.stage == 2

    def with_teachers_term(self, objective: Objective) -> Objective:
        raise NotImplementedError

    def start_student(self, model: Any, teacher_weights: dict[str, torch.Tensor]) -> None:
        raise NotImplementedError

    def on_start(self, trainer: GradientDescentTrainer, is_primary: bool = True, **_: Any) -> None:
        super().on_start(trainer, is_primary)
        if not all(isinstance(loader, TokenBudgetLoader) for loader in self._loaders):
            raise QfsumError("GTM and DTM need the data loader 'qfsum_token_budget'")
        if trainer._metric_tracker._patience is not None:
            raise QfsumError("'patience' would end the whole run in stage 1; remove it")
        if not self._given_teacher and trainer._num_epochs % 2:
            raise QfsumError("'num_epochs' must be even: each stage takes half")
        self._own_objective = trainer.model.objective
        if not self._given_teacher:
            trainer.data_loader.epochs_in_stage_1 = trainer._num_epochs // 2
        if self.stage == 2:
            self._install_teacher()
        elif self._given_teacher:
            load_teacher(Path(self._given_teacher), self.folder / "config.json")
            if is_primary:
                with atomic(self.folder / STAGE_1_ARCHIVE) as partial:
                    shutil.copyfile(self._given_teacher, partial)
            self._start_stage_2()
        else:
            trainer.model.objective = Objective(salience=0, relevance=1)

    def on_epoch(
        self,
        trainer: GradientDescentTrainer,
        metrics: dict[str, Any],
        epoch: int,
        is_primary: bool = True,
        **_: Any,
    ) -> None:
        super().on_epoch(trainer, metrics, epoch, is_primary)
        if self.stage == 2 or epoch + 1 < trainer._num_epochs // 2:
            return
        if is_primary:
            weights, archive = self._best_weights.absolute(), self.folder / STAGE_1_ARCHIVE
            archive_model(self.folder, str(weights), archive, [ENCODER_FOLDER])
        self._start_stage_2()
        trainer.optimizer.state.clear()
        tracker = trainer._metric_tracker
        tracker.clear()
        tracker._epoch_number = epoch + 1
        # Otherwise the trainer would save the untrained student as the best model.
        tracker._is_best_so_far = False
        trainer._best_model_filename = None

    def _start_stage_2(self) -> None:
        if torch.distributed.is_initialized():
            torch.distributed.barrier()
        logger.info("Stage 2 begins, taught by %s", self.folder / STAGE_1_ARCHIVE)
        self.stage, self._best = 2, []
        self.start_student(self.trainer.model, self._install_teacher())

    def _install_teacher(self) -> dict[str, torch.Tensor]:
        model = self.trainer.model
        weights = load_teacher(self.folder / STAGE_1_ARCHIVE, self.folder / "config.json")
        for loader in self._loaders:
            loader.teacher_scores = teacher_scores(model, weights, loader)
        own = self._own_objective
        model.objective = self.with_teachers_term(
            dataclasses.replace(own, salience=own.salience * (1 - self.weight))
        )
        return weights


@TrainerCallback.register("qfsum_gtm")
class GuidedTraining(TwoStages):
    """Registered as `qfsum_gtm`. Stage 2 goes on from stage 1's weights."""

    def __init__(self, serialization_dir: str, weight: float = 0.1, **kwargs: Any) -> None:
        super().__init__(serialization_dir, weight, **kwargs)

    def with_teachers_term(self, objective: Objective) -> Objective:
        return dataclasses.replace(objective, guide=self.weight)

    def start_student(self, model: Any, teacher_weights: dict[str, torch.Tensor]) -> None:
        model.load_state_dict(teacher_weights)


@TrainerCallback.register("qfsum_dtm")
class DistillationTraining(TwoStages):
    """Registered as `qfsum_dtm`. The student starts from the pretrained encoder again."""

    def __init__(self, serialization_dir: str, weight: float = 0.3, **kwargs: Any) -> None:
        super().__init__(serialization_dir, weight, **kwargs)

    def with_teachers_term(self, objective: Objective) -> Objective:
        return dataclasses.replace(objective, distill=self.weight)

    def start_student(self, model: Any, teacher_weights: dict[str, torch.Tensor]) -> None:
        # In place, because the optimizer and DDP hold these parameters.
        model.network.load_state_dict(model.untrained_network().state_dict())
        model.trained_heads.zero_()
