"""Intervals and paired tests. Each takes scores as an array of shape (seeds, documents)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

RESAMPLES = 2000
_BATCH = 200


def interval(values: np.ndarray, seed: int) -> list[float]:
    """The 95% percentile bootstrap interval of the mean of one value a document."""
    from scipy import stats

    if np.ptp(values) == 0:
        return [float(values[0])] * 2
    result = stats.bootstrap(
        (values,), np.mean, n_resamples=RESAMPLES, batch=_BATCH, method="percentile", rng=seed
    )
    return [float(bound) for bound in result.confidence_interval]


def p_value(differences: np.ndarray, seed: int) -> float:
    """Two-sided, by flipping the signs of the paired differences."""
    from scipy import stats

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


def welch(by_document: np.ndarray, by_seed: Sequence[np.ndarray]) -> tuple[list[float], float]:
    """The 95% interval and two-sided p of a mean that varies with the documents and the seeds.

    The squared standard errors add, with Satterthwaite's degrees of freedom. A bootstrap over
    three seeds would be far too sure of itself; Student's t allows for having so few.
    """
    from scipy import stats

    mean = float(by_document.mean())
    samples = [each for each in (by_document, *by_seed) if len(each) > 1]
    variances = np.array([each.var(ddof=1) / len(each) for each in samples])
    if not variances.any():
        return [mean, mean], float(mean == 0)
    freedom = variances.sum() ** 2 / (variances**2 / [len(each) - 1 for each in samples]).sum()
    error = stats.t(freedom, scale=np.sqrt(variances.sum()))
    return [mean + float(bound) for bound in error.interval(0.95)], float(2 * error.sf(abs(mean)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays under the threshold."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)[np.argsort(order)].tolist()


def describe(
    system: Mapping[str, np.ndarray], baseline: Mapping[str, np.ndarray], seed: int
) -> dict[str, Any]:
    """Each figure's mean and interval, and its paired difference if the baseline has it too."""
    figures: dict[str, Any] = {}
    for key, scores in system.items():
        values, by_seed = scores.mean(axis=0), [scores.mean(axis=1)]
        bounds = welch(values, by_seed)[0] if len(scores) > 1 else interval(values, seed)
        figures |= {key: float(values.mean()), f"{key}_interval": bounds}
        if key not in baseline:
            continue
        differences = values - baseline[key].mean(axis=0)
        if len(scores) > 1 or len(baseline[key]) > 1:
            bounds, p = welch(differences, [*by_seed, baseline[key].mean(axis=1)])
        else:
            bounds, p = interval(differences, seed), p_value(differences, seed)
        figures[f"{key}_difference"] = float(differences.mean())
        figures |= {f"{key}_difference_interval": bounds, f"{key}_p": p}
    return figures


def add_holm(report: Mapping[str, dict[str, Any]]) -> None:
    """Give each `_p` a `_p_holm`, corrected over all the systems tested on that figure."""
    for key in dict.fromkeys(k for figures in report.values() for k in figures if k.endswith("_p")):
        tested = [figures for figures in report.values() if key in figures]
        for figures, p in zip(tested, holm([each[key] for each in tested]), strict=True):
            figures[f"{key}_holm"] = p
