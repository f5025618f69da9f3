"""A finished comparison, as a table, as JSON, or with one row an example."""

import csv
import json
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qfsum_plugin.errors import check_choice, counted
from qfsum_plugin.evaluation.dataset import Item
from qfsum_plugin.evaluation.measures import Scores
from qfsum_plugin.evaluation.systems import Output
from qfsum_plugin.evaluation.tables import format_table, spreadsheet_text
from qfsum_plugin.extraction.candidates import join
from qfsum_plugin.files import write_text

_COLUMNS = {
    f"{prefix}rouge{order}{suffix}": f"{title}R-{order}"
    for prefix, suffix, title in (
        ("", "", ""),
        ("", "_recall", "Recall "),
        ("query_", "", "Query "),
    )
    for order in "12L"
} | {"choice_f1": "Choice F1", "answer_auc": "Answer AUC"}


@dataclass(frozen=True)
class Trial:
    """One pass over the data: by a baseline, or by one checkpoint of one run."""

    system: str
    source: str
    outputs: list[Output]
    scores: Scores


@dataclass(frozen=True)
class Comparison:
    """`figures` maps each system's name to its figures, such as `rouge1` and `rouge1_interval`."""

    figures: dict[str, dict[str, Any]]
    against: str
    settings: dict[str, Any]
    items: list[Item] = field(repr=False)
    trials: list[Trial] = field(repr=False)

    def format(self, style: str = "table") -> str:
        """`table` for a terminal, `markdown`, `latex` (with booktabs) or `json`."""
        check_choice("format", style, ("table", "markdown", "latex", "json"))
        if style == "json":
            return json.dumps(self.figures, indent=1)
        notes = "\n".join(f"% {note}" if style == "latex" else note for note in self._notes())
        return f"{format_table(self._rows(), style)}\n\n{notes}"

    def save(self, path: str | os.PathLike[str]) -> None:
        with write_text(Path(path)) as file:
            print(self.format("json"), file=file)

    def save_examples(self, path: str | os.PathLike[str]) -> None:
        """A CSV file with a row for each record under each system, seed and checkpoint."""
        # One record has no AUC or balanced accuracy; its confidence stands in for them.
        found = (key for trial in self.trials for key in trial.scores)
        keys = [key for key in dict.fromkeys(found) if not key.startswith("answer_")]
        with write_text(Path(path)) as file:
            file.write("\ufeff")  # Without this mark, Excel misreads UTF-8.
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["record", "id", "system", "source", *keys, "confidence", "summary"])
            for trial in self.trials:
                for index, (item, output) in enumerate(zip(self.items, trial.outputs, strict=True)):
                    values = (
                        trial.scores[k][index] if k in trial.scores else math.nan for k in keys
                    )
                    cells = [item.number, item.record.id, trial.system, trial.source]
                    cells += [None if math.isnan(value) else float(value) for value in values]
                    cells += [output.confidence, join(output.sentences)]
                    writer.writerow(spreadsheet_text(c) if isinstance(c, str) else c for c in cells)

    def _rows(self) -> list[list[str]]:
        keys = [key for key in _COLUMNS if any(key in each for each in self.figures.values())]
        main = "rouge1" if "rouge1" in keys else "choice_f1"
        titles = [*map(_COLUMNS.__getitem__, keys), "Words", f"{_COLUMNS[main]} gain", "p"]
        rows = [["System", *titles]]
        for name, figures in self.figures.items():
            p = figures.get(f"{main}_p_holm")
            rows.append(
                [
                    f"{name} ({figures['seeds']} seeds)" if figures["seeds"] > 1 else name,
                    *(_with_margin(figures, key) for key in keys),
                    f"{figures['words']:.1f}",
                    _with_margin(figures, f"{main}_difference", "+"),
                    "" if p is None else "<0.001" if p < 0.0005 else f"{p:.3f}",
                ]
            )
        return rows

    def _notes(self) -> list[str]:
        settings, tests = self.settings, len(self.figures) - 1
        notes = [
            f"{counted(len(self.items), 'document')}. ± is half of a 95% bootstrap interval. "
            "The gain and p are paired by document, "
            f"and p has Holm's correction for {counted(tests, 'comparison')}."
        ]
        if any(figures["seeds"] > 1 for figures in self.figures.values()):
            notes.append("With several seeds, ± and p are Welch's t over both seeds and documents.")
        versions = ", ".join(map(" ".join, settings["versions"].items()))
        notes.append(
            f"Default length: {counted(settings['num_sentences'], settings['unit'])}. "
            "ROUGE: Porter stems, stop words kept, summary-level ROUGE-L, "
            f"Chinese by {settings['chinese']}. {versions}."
        )
        return notes


def _with_margin(figures: dict[str, Any], key: str, sign: str = "") -> str:
    if key not in figures:
        return ""
    low, high = figures[f"{key}_interval"]
    return f"{figures[key]:{sign}.2f} ±{(high - low) / 2:.2f}"
