"""`qfsum plot`."""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from more_itertools import map_reduce

from qfsum_plugin.cli.dataset import Item, read_items
from qfsum_plugin.cli.progress import progress
from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.files import atomic
from qfsum_plugin.preparation.labels import Labeller
from qfsum_plugin.text.rouge import stemmed_tokens

_POSITIONS = 30


def run(args: argparse.Namespace) -> None:
    check_choice("the image's suffix", args.image.suffix, (".png", ".svg", ".pdf"))
    figure = Figure(figsize=(6.4, 3.8), dpi=130, layout="constrained")
    axes = figure.subplots()
    if args.figure == "positions":
        shares = label_positions(progress(read_items(args)), Labeller(args.oracle))
        for name, values in shares.items():
            axes.plot(range(1, _POSITIONS + 1), values, marker=".", label=name)
        axes.set(xlabel=f"Position of the {args.unit}", ylabel="Share of the labels (%)")
    else:
        _draw_gains(axes, args.scores)
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    with atomic(args.image) as partial:
        figure.savefig(partial)
    print(f"Wrote {args.image}")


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


def _read_sweep(scores: Path) -> tuple[list[dict[str, Any]], str]:
    """The runs that differ only in λ, in its order, and the system that they were set against."""
    try:
        report = json.loads(scores.read_bytes())
        (baseline,) = (name for name, run in report.items() if "rouge1_difference" not in run)
    except (ValueError, AttributeError, TypeError) as error:
        raise QfsumError(f"{scores} must hold ROUGE from 'qfsum compare --save'") from error
    taught = (name for name, run in report.items() if "teacher_weight" in run)
    groups = map_reduce(taught, lambda name: report[name].get("recipe")).values()
    sweeps = [names for names in groups if len(names) > 1]
    if not sweeps:
        raise QfsumError(f"{scores} must hold at least two runs that differ only in λ")
    if len(sweeps) > 1:
        listed = "; ".join(map(", ".join, sweeps))
        raise QfsumError(f"{scores} holds several sweeps ({listed}); compare one at a time")
    return sorted(map(report.get, sweeps[0]), key=lambda run: run["teacher_weight"]), baseline


def _draw_gains(axes: Axes, scores: Path) -> None:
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
