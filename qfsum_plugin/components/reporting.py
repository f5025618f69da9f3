"""What a run tells its user: how long it will take, and whether its model beats lead."""

import itertools
import logging
import math
import statistics
import sys
import time
from collections.abc import Mapping
from typing import Any

from qfsum_plugin.components.loader import TokenBudgetLoader, rank_and_world_size
from qfsum_plugin.errors import counted

logger = logging.getLogger(__name__)

_TIMED_UPDATES = 30
_TIMED_SECONDS = 20
_FORWARD_SHARE = 1 / 3  # Of the time of a batch in training, which also goes backward.
_RECORDS_TO_JUDGE = 30


class Forecast:
    """Logs the number of updates at once, and the time left when it has seen a few."""

    def __init__(self, loaders: list[TokenBudgetLoader], epochs: int) -> None:
        self._training, *self._validation = loaders
        self._per_epoch = self._training.updates_per_epoch
        self._total = epochs * self._per_epoch
        self._done = self._training.updates_done_before_recovery
        self._wanted = min(_TIMED_UPDATES, 2 + (self._total - self._done) // 4)
        self._times: list[float] | None = []
        self._stage_1 = (self._training.epochs_in_stage_1 or 0) * self._per_epoch
        logger.info(
            "Training takes %s updates%s, on %s examples%s",
            f"{self._total:,}",
            f" ({self._stage_1:,} of them in stage 1)" if self._stage_1 else "",
            f"{len(self._training.store):,}",
            f". {self._done:,} updates are done" if self._done else "",
        )

    def count_update(self) -> None:
        self._done += 1
        if (times := self._times) is None:
            return
        times.append(time.monotonic())
        if len(times) >= self._wanted or times[-1] - times[0] > _TIMED_SECONDS:
            # The median passes over slow first updates, and over a validation in between.
            each = statistics.median(b - a for a, b in itertools.pairwise(times))
            if logger.isEnabledFor(logging.INFO):
                print(file=sys.stderr)  # Ends the progress bar's line.
            logger.info("Training will end in %s", about(each * self.updates_worth_left()))
            self._times = None

    def updates_worth_left(self) -> float:
        """With the validations and the teacher's pass, in the time of one update."""
        validation = sum(map(len, self._validation))
        batches: float = validation * math.ceil((self._total - self._done + 1) / self._per_epoch)
        if self._done <= self._stage_1:
            batches += (self._training.batches_per_pass + validation) / rank_and_world_size()[1]
        accumulation = len(self._training) // self._per_epoch
        return self._total - self._done + _FORWARD_SHARE * batches / accumulation


def about(seconds: float) -> str:
    if seconds < 90:
        return "under 2 minutes"
    minutes = round(seconds / 60)
    return f"about {minutes} minutes" if minutes < 120 else f"about {minutes / 60:.1f} hours"


def verdict(metrics: Mapping[str, Any], model: Any, loader: TokenBudgetLoader) -> str:
    """The best checkpoint's ROUGE beside lead's. Empty where there is no ROUGE."""
    if "best_validation_lead_rouge1" not in metrics:
        return ""
    ours, lead = (
        [metrics[f"best_validation_{system}rouge{order}"] for order in "12L"]
        for system in ("", "lead_")
    )
    reader: Any = loader.source
    selector, count = model.selector, len(loader.store)
    length = f"about {selector.target_words} words"
    if not selector.target_words:
        length = counted(selector.num_sentences, reader.prepare.unit)
    is_held_out = loader.corpus.part == "held_out"
    data = counted(count, "held-out record" if is_held_out else "validation record")
    scores = (" / ".join(f"{value:.2f}" for value in each) for each in (ours, lead))
    line = "ROUGE-1/2/L on {}, at {}: the model {}, lead {}.".format(data, length, *scores)
    if count < _RECORDS_TO_JUDGE:
        return f"{line} So few records say little."
    if selector.has_relevance and reader.rewrites_records:
        return f"{line} The model follows queries that were made for it, not the summaries."
    return line if ours[0] > lead[0] else f"{line} The model does NOT beat lead."
