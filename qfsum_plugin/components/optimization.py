"""Fused Adam, and a learning rate that starts again with each stage."""

from typing import Any

import torch
from allennlp.training.learning_rate_schedulers import LearningRateScheduler
from allennlp.training.optimizers import Optimizer, make_parameter_groups

from qfsum_plugin.errors import QfsumError, check_choice


@Optimizer.register("qfsum_fused_adam")
class FusedAdam(Optimizer, torch.optim.AdamW):
    """Registered as `qfsum_fused_adam`. Adam in one kernel; `weight_decay` is decoupled."""

    def __init__(
        self,
        model_parameters: list[tuple[str, torch.nn.Parameter]],
        parameter_groups: list[tuple[list[str], dict[str, Any]]] | None = None,
        lr: float = 1e-4,
        betas: tuple[float, float] = (0.9, 0.999),
        weight_decay: float = 0.0,
    ) -> None:
        groups = make_parameter_groups(model_parameters, parameter_groups)
        super().__init__(groups, lr=lr, betas=betas, weight_decay=weight_decay, fused=True)


@LearningRateScheduler.register("qfsum_stagewise")
class StagewiseSchedule(LearningRateScheduler):
    """Registered as `qfsum_stagewise`. Linear warm-up, then decay, counted within each stage.

    # Parameters

    stage_1_epochs : The first of two stages' epochs, if they are not equal.
    warmup : The share of a stage that warms up.
    decay : `paper` is factor * min(step^-0.5, step * warmup_steps^-1.5), except that a short
        warm-up never lifts a group's peak above its `lr`. `linear` falls from `lr` to zero.
    """

    def __init__(
        self,
        optimizer: torch.optim.Optimizer,
        num_epochs: int,
        num_steps_per_epoch: int,
        stages: int = 1,
        stage_1_epochs: int | None = None,
        warmup: float = 0.2,
        decay: str = "paper",
        factor: float = 2e-3,
    ) -> None:
        check_choice("decay", decay, ("paper", "linear"))
        if stages not in (1, 2):
            raise QfsumError(f"'stages' must be 1 or 2, not {stages!r}")
        self.total_steps = num_epochs * num_steps_per_epoch
        self.stages = stages
        self.stage_1_epochs = stage_1_epochs or num_epochs // stages
        self.stage_1_steps = self.stage_1_epochs * num_steps_per_epoch
        self.warmup = warmup
        self.decay = decay
        self.factor = factor
        super().__init__(optimizer)

    def step(self, metric: float | None = None) -> None:
        """Epochs do not matter here."""

    def step_batch(self, batch_num_total: int) -> None:
        step, length = batch_num_total, self.stage_1_steps
        if step > length:
            step, length = step - length, self.total_steps - length
        warmup = max(1, round(self.warmup * length))
        for group, peak in zip(self.optimizer.param_groups, self.base_values, strict=True):
            if self.decay == "paper":
                peak, falling = min(peak, self.factor / warmup**0.5), (warmup / step) ** 0.5
            else:
                falling = (length + 1 - step) / (length + 1 - warmup)
            group["lr"] = peak * min(step / warmup, falling)
