"""The English paper's two figures."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from more_itertools import map_reduce

from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.evaluation.dataset import Dataset, Item, PathLike, Progress, no_progress
from qfsum_plugin.evaluation.report import Comparison
from qfsum_plugin.extras import require_training
from qfsum_plugin.files import atomic
from qfsum_plugin.preparation.labels import Labeller
from qfsum_plugin.text.rouge import stemmed_tokens

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POSITIONS = 30


def plot_positions(
    data: Dataset | PathLike,
    image: PathLike,
    *,
    oracle: str = "paper",
    progress: Progress = no_progress,
) -> None:
    """Draw where in a document the labels fall, as a .png, .svg or .pdf file."""
    data = data if isinstance(data, Dataset) else Dataset(data)
    with _figure(Path(image)) as axes:
        for name, shares in label_positions(progress(data, "", None), Labeller(oracle)).items():
            axes.plot(range(1, _POSITIONS + 1), shares, marker=".", label=name)
        axes.set(xlabel=f"Position of the {data.unit}", ylabel="Share of the labels (%)")


def plot_lambda(scores: Comparison | PathLike, image: PathLike) -> None:
    """Draw the gain in ROUGE as λ varies, from a comparison of a sweep's runs or its saved file."""
    with _figure(Path(image)) as axes:
        draw_gains(axes, scores)


@contextmanager
def _figure(image: Path) -> Iterator[Axes]:
    check_choice("the image's suffix", image.suffix, (".png", ".svg", ".pdf"))
    require_training("matplotlib")
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.8), dpi=130, layout="constrained")
    axes = figure.subplots()
    yield axes
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    with atomic(image) as partial:
        figure.savefig(partial)


def label_positions(items: Iterable[Item], labeller: Labeller) -> dict[str, np.ndarray]:
    """For each kind of label, the percentage that falls at each of the first positions."""
    counts: dict[str, np.ndarray] = {}
    for item in items:
        record = item.record
        tokens = list(map(stemmed_tokens, item.units))
        references = {
            "Salience": " ".join(record.summary),
            "Title": record.title,
            "First caption": "".join(record.captions[:1]),
            "Query": record.query,
        }
        for name, reference in references.items():
            if reference:
                positions = np.flatnonzero(labeller.against(tokens, reference))
                found = np.bincount(positions.clip(max=_POSITIONS), minlength=_POSITIONS + 1)
                counts[name] = counts.get(name, 0) + found
    return {name: 100 * found[:-1] / max(1, found.sum()) for name, found in counts.items()}


def _read_sweep(scores: Comparison | PathLike) -> tuple[list[dict[str, Any]], str]:
    """The runs that differ only in λ, in its order, and the system that they were set against."""
    source = "the comparison" if isinstance(scores, Comparison) else scores
    try:
        report = (
            scores.figures
            if isinstance(scores, Comparison)
            else json.loads(Path(scores).read_bytes())
        )
        (baseline,) = (name for name, run in report.items() if "rouge1_difference" not in run)
    except (ValueError, AttributeError, TypeError) as error:
        raise QfsumError(f"{source} must hold ROUGE from 'qfsum compare --save'") from error
    taught = (name for name, run in report.items() if "teacher_weight" in run)
    groups = map_reduce(taught, lambda name: report[name].get("recipe")).values()
    sweeps = [names for names in groups if len(names) > 1]
    if not sweeps:
        raise QfsumError(f"{source} must hold at least two runs that differ only in λ")
    if len(sweeps) > 1:
        listed = "; ".join(map(", ".join, sweeps))
        raise QfsumError(f"{source} holds several sweeps ({listed}); compare one at a time")
    return sorted((report[name] for name in sweeps[0]), key=itemgetter("teacher_weight")), baseline


def draw_gains(axes: Axes, scores: Comparison | PathLike) -> None:
    runs, baseline = _read_sweep(scores)
    weights = np.array([run["teacher_weight"] for run in runs])
    for shift, order in enumerate("12L", -1):
        key = f"rouge{order}_difference"
        gains = np.array([run.get(key, 0) for run in runs])
        bounds = np.array([run.get(f"{key}_interval", (0, 0)) for run in runs]).T
        errors = np.abs(bounds - gains)
        axes.errorbar(weights + shift / 150, gains, errors, fmt="o-", label=f"ROUGE-{order}")
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="λ", xticks=weights)
    axes.set_ylabel(f"F1 gain over {baseline}, with its 95% interval", parse_math=False)
