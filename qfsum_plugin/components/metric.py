"""The ROUGE metric."""

from collections import Counter, defaultdict
from collections.abc import Collection

from allennlp.training.metrics import Metric

from qfsum_plugin.extraction.documents import Document
from qfsum_plugin.preparation.scoring import score_choice
from qfsum_plugin.text.rouge import Rouge


@Metric.register("qfsum_rouge")
class RougeMetric(Metric):
    """Registered as `qfsum_rouge`. Mean ROUGE against the summary and the query, from 0 to 100.

    The keys `lead_rouge*` are for as many of each document's first units as the model chose.
    It does not reduce across ranks, because each rank validates on all the data.

    # Parameters

    chinese : Count Chinese by `character` or by jieba `word`.
    """

    def __init__(self, chinese: str = "character") -> None:
        self._rouge = Rouge(chinese)
        self.reset()

    def __call__(self, document: Document, chosen: Collection[int]) -> None:
        units = document.units
        scores = score_choice(self._rouge, document.record, document.query, units, chosen)
        if summary := document.record.summary:
            lead = self._rouge.score(units[: len(chosen)], summary)
            scores |= {f"lead_rouge{order}": lead[f"rouge{order}"] for order in "12L"}
        for key, value in scores.items():
            self._totals[key] += value
            self._counts[key] += 1

    def get_metric(self, reset: bool = False) -> dict[str, float]:
        means = {key: total / self._counts[key] for key, total in self._totals.items()}
        if reset:
            self.reset()
        return means

    def reset(self) -> None:
        self._totals: dict[str, float] = defaultdict(float)
        self._counts: Counter[str] = Counter()
