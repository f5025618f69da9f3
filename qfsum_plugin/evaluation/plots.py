"""The English paper's two figures, and the trade that λ makes."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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

Figures = dict[str, Any]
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
    with _figure(Path(image)) as (axes,):
        for name, shares in label_positions(progress(data, "", None), Labeller(oracle)).items():
            axes.plot(range(1, _POSITIONS + 1), shares, marker=".", label=name)
        axes.set(xlabel=f"Position of the {data.unit}", ylabel="Share of the labels (%)")


def plot_lambda(scores: Comparison | PathLike, image: PathLike) -> None:
    """Draw the gain in ROUGE as λ varies, from a comparison of a sweep's runs or its saved file."""
    with _figure(Path(image)) as (axes,):
        draw_gains(axes, scores)


def plot_trade(
    scores: Sequence[PathLike] | Mapping[str, Comparison | PathLike],
    image: PathLike,
    *,
    gains: bool = False,
) -> None:
    """Draw ROUGE-1 against the summary over ROUGE-1 against the query, with a point for each λ.

    Each comparison is a panel, named by its key or its file. `gains` draws paired differences
    from the comparison's baseline, whose intervals are narrower.
    """
    named = scores.items() if isinstance(scores, Mapping) else [(Path(s).stem, s) for s in scores]
    with _figure(Path(image), len(named)) as panels:
        for axes, (name, each) in zip(panels, named, strict=True):
            draw_trade(axes, each, gains)
            axes.set_title(name, parse_math=False)


@contextmanager
def _figure(image: Path, count: int = 1) -> Iterator[Sequence[Axes]]:
    check_choice("the image's suffix", image.suffix, (".png", ".svg", ".pdf"))
    require_training("matplotlib")
    from matplotlib.figure import Figure

    figure = Figure(figsize=(max(6.4, 4.8 * count), 3.8), dpi=130, layout="constrained")
    panels = figure.subplots(1, count, squeeze=False)[0]
    yield panels
    for axes in panels:
        if axes.get_legend_handles_labels()[0]:
            for text in axes.legend(frameon=False).get_texts():
                text.set_parse_math(False)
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


def _source(scores: Comparison | PathLike) -> PathLike:
    return "the comparison" if isinstance(scores, Comparison) else scores


def _read_sweeps(scores: Comparison | PathLike) -> tuple[list[dict[str, Figures]], str]:
    """Groups of runs that differ only in λ, and the system that they were set against."""
    try:
        report = (
            scores.figures
            if isinstance(scores, Comparison)
            else json.loads(Path(scores).read_bytes())
        )
        (baseline,) = (name for name, run in report.items() if "rouge1_difference" not in run)
    except (ValueError, AttributeError, TypeError) as error:
        message = f"{_source(scores)} must hold ROUGE from 'qfsum compare --save'"
        raise QfsumError(message) from error
    taught = ((name, run) for name, run in report.items() if "teacher_weight" in run)
    groups = map_reduce(taught, lambda row: row[1].get("recipe"), reducefunc=dict)
    return list(groups.values()), baseline


def _by_weight(sweep: dict[str, Figures]) -> list[Figures]:
    return sorted(sweep.values(), key=lambda run: run["teacher_weight"])


def _with_errors(runs: list[Figures], key: str) -> tuple[np.ndarray, np.ndarray]:
    """The values, and their intervals' two arms. The baseline has no difference: it is at 0."""
    values = np.array([run.get(key, 0) for run in runs])
    bounds = np.array([run.get(f"{key}_interval", (0, 0)) for run in runs]).T
    return values, np.abs(bounds - values)


def draw_trade(axes: Axes, scores: Comparison | PathLike, gains: bool = False) -> None:
    sweeps, baseline = _read_sweeps(scores)
    if not sweeps or any("query_rouge1" not in run for each in sweeps for run in each.values()):
        raise QfsumError(f"{_source(scores)} must hold GTM or DTM runs, on data with queries")
    suffix = "_difference" if gains else ""
    for sweep in sweeps:
        runs = _by_weight(sweep)
        x, x_errors = _with_errors(runs, f"query_rouge1{suffix}")
        y, y_errors = _with_errors(runs, f"rouge1{suffix}")
        label = _sweep_name(list(sweep)) if len(sweeps) > 1 else None
        axes.errorbar(x, y, y_errors, x_errors, fmt="o-", elinewidth=0.6, label=label)
        for index, (run, *point) in enumerate(zip(runs, x, y, strict=True)):
            text = f"λ = {run['teacher_weight']:g}"
            # Neighbours may lie on one spot, so their labels take opposite corners.
            offset, side = ((-4, -12), "right") if index % 2 else ((4, 4), "left")
            axes.annotate(
                text, tuple(point), offset, textcoords="offset points", ha=side, fontsize=8
            )
    if gains:
        axes.axhline(0, color="grey", linewidth=0.8)
    gain = f"\n(gain over {baseline})" if gains else ""
    axes.set_xlabel(f"ROUGE-1 against the query{gain}", parse_math=False)
    axes.set_ylabel(f"ROUGE-1 against the summary{gain}", parse_math=False)


def _sweep_name(rows: list[str]) -> str:
    """`runs/gtm` for `./runs/gtm/seed_1/lambda_0` and its like, or else the rows' own names."""
    folders = {re.sub(r"^\./|/?(seed_\d+/)?lambda_[^/]*$", "", row) for row in rows} - {""}
    return ", ".join(sorted(folders) or rows)


def draw_gains(axes: Axes, scores: Comparison | PathLike) -> None:
    groups, baseline = _read_sweeps(scores)
    sweeps = [each for each in groups if len(each) > 1]
    if not sweeps:
        raise QfsumError(f"{_source(scores)} must hold at least two runs that differ only in λ")
    if len(sweeps) > 1:
        listed = "; ".join(map(", ".join, sweeps))
        raise QfsumError(
            f"{_source(scores)} holds several sweeps ({listed}); compare one at a time"
        )
    runs = _by_weight(sweeps[0])
    weights = np.array([run["teacher_weight"] for run in runs])
    for shift, order in enumerate("12L", -1):
        gains, errors = _with_errors(runs, f"rouge{order}_difference")
        axes.errorbar(weights + shift / 150, gains, errors, fmt="o-", label=f"ROUGE-{order}")
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="λ", xticks=weights)
    axes.set_ylabel(f"F1 gain over {baseline}, with its 95% interval", parse_math=False)
