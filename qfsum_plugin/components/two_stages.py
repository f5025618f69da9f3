"""GTM and DTM: trainer callbacks that train relevance first, and then let it teach salience."""

import copy
import logging
import shutil
from pathlib import Path
from typing import Any

import torch
from allennlp.common import Params
from allennlp.models import Model
from allennlp.models.archival import archive_model
from allennlp.training import GradientDescentTrainer, TrainerCallback

from qfsum_plugin.archives import STAGE_1_ARCHIVE, read_config
from qfsum_plugin.components.callbacks import SingleStage
from qfsum_plugin.components.optimization import StagewiseSchedule
from qfsum_plugin.components.stage_1_teacher import Weights, load_teacher, teacher_scores
from qfsum_plugin.errors import QfsumError, check_teacher_weight
from qfsum_plugin.files import atomic
from qfsum_plugin.modules.branched import BranchedExtractor
from qfsum_plugin.modules.losses import Objective

logger = logging.getLogger(__name__)


class TwoStages(SingleStage):
    """Trains relevance for the first epochs, then salience with that as teacher.

    # Parameters

    weight : λ, the share of the teacher's term in the second stage's loss. The rest of that
        loss is the model's own objective.
    teacher : A finished `stage1.tar.gz`. All the epochs then go to the second stage.
    stage_1_epochs : How many of the trainer's epochs train relevance. By default, half.
    """

    def __init__(
        self,
        serialization_dir: str,
        weight: float,
        teacher: str | None = None,
        stage_1_epochs: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(serialization_dir, **kwargs)
        check_teacher_weight("'weight'", weight)
        self.weight = weight
        self._given_teacher = teacher
        self._stage_1_epochs = stage_1_epochs

    @property
    def _is_last_stage(self) -> bool:
        return self.stage == 2

    def with_teachers_term(self, objective: Objective) -> Objective:
        raise NotImplementedError

    def start_student(self, model: Model, teacher_weights: Weights) -> None:
        raise NotImplementedError

    def _start_stage(self, trainer: GradientDescentTrainer, is_primary: bool) -> None:
        if not self._has_our_loaders:
            raise QfsumError("GTM and DTM need the data loader 'qfsum_token_budget'")
        if isinstance(trainer.model.network, BranchedExtractor):
            raise QfsumError("GTM and DTM cannot train a branched network")
        if self.internals.has_patience:
            raise QfsumError("'patience' would end the whole run in stage 1; remove it")
        self._own_objective = trainer.model.objective
        if not self._given_teacher:
            trainer.data_loader.epochs_in_stage_1 = self._epochs_in_stage_1()
        if self.stage == 2:
            self._install_teacher()
        elif self._given_teacher:
            load_teacher(Path(self._given_teacher), trainer.model)
            if is_primary:
                with atomic(self.folder / STAGE_1_ARCHIVE) as partial:
                    shutil.copyfile(self._given_teacher, partial)
            self._start_stage_2()
        else:
            trainer.model.objective = Objective(salience=0, relevance=1)

    def _epochs_in_stage_1(self) -> int:
        total, own = self.internals.num_epochs, self._stage_1_epochs
        if own is None and total % 2:
            raise QfsumError("'num_epochs' must be even: each stage takes half")
        if own is not None and not 0 < own < total:
            raise QfsumError(f"'stage_1_epochs' must leave each stage some of the {total} epochs")
        epochs, schedule = own or total // 2, self.internals.scheduler
        has_two_stages = isinstance(schedule, StagewiseSchedule) and schedule.stages == 2
        if has_two_stages and schedule.stage_1_epochs != epochs:
            raise QfsumError(
                f"'stage_1_epochs' is {epochs} for the callback, but {schedule.stage_1_epochs} for "
                "the learning rate's scheduler; give both the same"
            )
        return epochs

    def on_epoch(
        self,
        trainer: GradientDescentTrainer,
        metrics: dict[str, Any],
        epoch: int,
        is_primary: bool = True,
        **_: Any,
    ) -> None:
        super().on_epoch(trainer, metrics, epoch, is_primary)
        if self.stage == 2 or epoch + 1 < trainer.data_loader.epochs_in_stage_1:
            return
        if is_primary:
            weights, archive = self._best_weights.absolute(), self.folder / STAGE_1_ARCHIVE
            archive_model(self.folder, str(weights), archive)
        self._start_stage_2()
        trainer.optimizer.state.clear()
        self.internals.forget_the_best(next_epoch=epoch + 1)

    def _start_stage_2(self) -> None:
        if torch.distributed.is_initialized():
            torch.distributed.barrier()
        logger.info("Stage 2 begins, taught by %s", self.folder / STAGE_1_ARCHIVE)
        self.stage, self._best = 2, []
        self.start_student(self.trainer.model, self._install_teacher())

    def _install_teacher(self) -> Weights:
        model = self.trainer.model
        weights = load_teacher(self.folder / STAGE_1_ARCHIVE, model)
        for loader in self.internals.loaders:
            loader.teacher_scores = teacher_scores(model, weights, loader)
        own = self._own_objective
        model.objective = self.with_teachers_term(
            copy.replace(own, salience=own.salience * (1 - self.weight))
        )
        return weights


@TrainerCallback.register("qfsum_gtm")
class GuidedTraining(TwoStages):
    """Registered as `qfsum_gtm`. Stage 2 goes on from stage 1's weights."""

    def __init__(self, serialization_dir: str, weight: float = 0.1, **kwargs: Any) -> None:
        super().__init__(serialization_dir, weight, **kwargs)

    def with_teachers_term(self, objective: Objective) -> Objective:
        return copy.replace(objective, guide=self.weight)

    def start_student(self, model: Model, teacher_weights: Weights) -> None:
        model.load_state_dict(teacher_weights)


@TrainerCallback.register("qfsum_dtm")
class DistillationTraining(TwoStages):
    """Registered as `qfsum_dtm`. The student starts from the pretrained encoder again."""

    def __init__(self, serialization_dir: str, weight: float = 0.3, **kwargs: Any) -> None:
        super().__init__(serialization_dir, weight, **kwargs)
        self._seed = torch.initial_seed()

    def with_teachers_term(self, objective: Objective) -> Objective:
        return copy.replace(objective, distill=self.weight)

    def start_student(self, model: Model, teacher_weights: Weights) -> None:
        params = Params(read_config(self.folder)["model"])
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._seed)  # So it starts where Basic does.
            fresh = Model.from_params(params, vocab=model.vocab, serialization_dir=str(self.folder))
        # In place, because the optimizer and DDP hold these parameters.
        model.load_state_dict(fresh.state_dict())
