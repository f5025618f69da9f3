"""Baselines, intervals, tables, plots and sweeps: what `qfsum compare`, `plot` and `sweep` do.

>>> comparison = compare("test.jsonl", ["runs/basic", "runs/dtm_title"], against="basic")
>>> comparison.figures["dtm_title"]["rouge1_difference"]
>>> print(comparison.format("latex"))

SciPy, Matplotlib, torch and AllenNLP are imported only by the functions that need them.
"""

from qfsum_plugin.evaluation.comparison import compare
from qfsum_plugin.evaluation.dataset import Dataset
from qfsum_plugin.evaluation.plots import plot_lambda, plot_positions, plot_trade
from qfsum_plugin.evaluation.report import Comparison
from qfsum_plugin.evaluation.sweeps import sweep

__all__ = [
    "Comparison",
    "Dataset",
    "compare",
    "plot_lambda",
    "plot_positions",
    "plot_trade",
    "sweep",
]
