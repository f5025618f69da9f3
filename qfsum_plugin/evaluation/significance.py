"""Bootstrap intervals and paired tests over documents."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

RESAMPLES = 2000
_BATCH = 200
PerDocument = Sequence[Mapping[str, float]]


def interval(values: np.ndarray, seed: int) -> list[float]:
    """The 95% percentile interval of the mean."""
    if np.ptp(values) == 0:
        return [float(values[0])] * 2
    result = stats.bootstrap(
        (values,), np.mean, n_resamples=RESAMPLES, batch=_BATCH, method="percentile", rng=seed
    )
    return [float(bound) for bound in result.confidence_interval]


def p_value(differences: np.ndarray, seed: int) -> float:
    """Two-sided, by flipping the signs of the paired differences."""
    if len(differences) < 2 or not differences.any():
        return 1.0
    result = stats.permutation_test(
        (differences,),
        np.mean,
        permutation_type="samples",
        n_resamples=RESAMPLES,
        batch=_BATCH,
        rng=seed,
    )
    return float(result.pvalue)


def describe(system: PerDocument, baseline: PerDocument | None, seed: int) -> dict[str, Any]:
    """Each figure's mean and interval, and its paired difference from the baseline's."""
    figures: dict[str, Any] = {}
    for key in dict.fromkeys(key for scores in system for key in scores):
        values = np.array([scores[key] for scores in system if key in scores])
        figures |= {key: float(values.mean()), f"{key}_interval": interval(values, seed)}
        if baseline is not None:
            differences = values - [scores[key] for scores in baseline if key in scores]
            figures[f"{key}_difference"] = float(differences.mean())
            figures[f"{key}_difference_interval"] = interval(differences, seed)
            figures[f"{key}_p"] = p_value(differences, seed)
    return figures
