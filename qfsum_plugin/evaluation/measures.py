"""From a system's summaries to its scores on each document."""

from collections.abc import Iterable, Sequence

import numpy as np

from qfsum_plugin.evaluation.dataset import Item
from qfsum_plugin.evaluation.systems import Output
from qfsum_plugin.preparation.scoring import has_answer, score_summary
from qfsum_plugin.text.rouge import Rouge
from qfsum_plugin.text.words import count_words

# For each figure, one value a document; NaN where the record does not allow it.
Scores = dict[str, np.ndarray]


def measure(rouge: Rouge, items: Sequence[Item], outputs: Sequence[Output]) -> Scores:
    # Choice F1 over only the summaries that happen to be extracts would flatter a system.
    is_extractive = all(output.chosen is not None for output in outputs)
    rows = [
        score_summary(rouge, i.record, i.query, o.sentences, o.chosen if is_extractive else None)
        | {"words": sum(map(count_words, o.sentences))}
        for i, o in zip(items, outputs, strict=True)
    ]
    keys = dict.fromkeys(key for row in rows for key in row)
    scores = {key: np.array([row.get(key, np.nan) for row in rows], dtype=float) for key in keys}
    answered = np.array([has_answer(item.record) for item in items])
    if answered.any() and not answered.all() and any(o.confidence is not None for o in outputs):
        scores |= answerability(answered, np.array([o.confidence or 0 for o in outputs]))
    return scores


def answerability(answered: np.ndarray, confidence: np.ndarray) -> Scores:
    """How well `confidence` tells the records with an answer: AUC, and balanced accuracy at 0.5.

    Neither is a mean over documents, so each document gets the figure plus its own influence on
    it, as in DeLong's test. These have the figure's mean and standard error, and can be paired.
    """

    def share_below(others: np.ndarray) -> np.ndarray:
        ordered = np.sort(others)
        ranks = [np.searchsorted(ordered, confidence, side) for side in ("left", "right")]
        return np.mean(ranks, axis=0) / len(others)

    def influence(values: np.ndarray, weight: float) -> np.ndarray:
        yes, no = values[answered].mean(), values[~answered].mean()
        share = np.where(answered, answered.mean(), 1 - answered.mean())
        return 100 * ((yes + no) / 2 + weight * (values - np.where(answered, yes, no)) / share)

    beats, loses = share_below(confidence[~answered]), 1 - share_below(confidence[answered])
    return {
        "answer_auc": influence(np.where(answered, beats, loses), 1),
        "answer_accuracy": influence((confidence >= 0.5) == answered, 0.5),
    }


def by_seed(runs: Iterable[Sequence[Scores]]) -> dict[str, np.ndarray]:
    """Arrays of shape (seeds, documents that have the figure). A run is its checkpoints' mean."""
    runs = list(runs)
    arrays = {}
    for key, first in runs[0][0].items():
        if all(key in scores for run in runs for scores in run):
            means = [np.mean([scores[key] for scores in run], axis=0) for run in runs]
            arrays[key] = np.array(means)[:, ~np.isnan(first)]
    return arrays
