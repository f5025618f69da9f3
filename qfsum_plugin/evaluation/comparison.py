"""Scores baselines, models and other systems' summaries on one data set."""

import functools
import os
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from qfsum_plugin.corpora.request import Request
from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.evaluation import our_models
from qfsum_plugin.evaluation.baselines import BASELINES, Baseline, cross_encoder, oracle
from qfsum_plugin.evaluation.dataset import Dataset, Item, PathLike, Progress, no_progress
from qfsum_plugin.evaluation.measures import by_seed, measure
from qfsum_plugin.evaluation.outputs import read_outputs
from qfsum_plugin.evaluation.report import Comparison, Trial
from qfsum_plugin.evaluation.significance import add_holm, describe
from qfsum_plugin.evaluation.systems import Run, System
from qfsum_plugin.extras import require_training
from qfsum_plugin.preparation.scoring import has_answer
from qfsum_plugin.runtime.opening import model_path, open_checkpoints
from qfsum_plugin.text.oracle import OBJECTIVES
from qfsum_plugin.text.rouge import Rouge


def compare(
    data: Dataset | PathLike,
    models: Sequence[PathLike] = (),
    *,
    outputs: Sequence[PathLike] = (),
    cross_encoders: Sequence[str] = (),
    baselines: Sequence[str] | None = None,
    against: str = "lead",
    num_sentences: int | None = None,
    focus: float | None = None,
    pool_seeds: bool = True,
    oracle: str = "bertsum",
    chinese: str = "character",
    precision: str = "auto",
    seed: int = 13,
    progress: Progress = no_progress,
) -> Comparison:
    """Score every system on `data`, with intervals and paired tests.

    # Parameters

    models : `"bundled"`, exports, archives, or runs' folders for their best checkpoints' mean.
    outputs : Files of other systems' summaries, with `id` and `summary`.
    cross_encoders : Hugging Face rerankers, by name or folder.
    baselines : Some of `BASELINES`. By default all, with BM25 only if there are queries.
    against : The name of the system that the others are tested against.
    num_sentences : By default the first model's own, or 3.
    focus : For every model, in place of its own.
    pool_seeds : Runs that differ only in their seed make one row.
    oracle : The oracle's objective, `bertsum` or `paper`.
    chinese : ROUGE counts Chinese by `character` or by `word`.
    precision : For archives and cross-encoders: `auto`, `fp32` or `bf16`.
    seed : For the resampling.
    progress : Wraps each system's pass over the data, as `tqdm` does.
    """
    require_training("rank_bm25", "rouge_score", "scipy", "sumy")
    request = Request.parse({"num_sentences": num_sentences, "focus": focus})
    rouge = Rouge(chinese)
    data = data if isinstance(data, Dataset) else Dataset(data)
    items = list(data)
    _check_data(data, items, cross_encoders)
    if baselines is not None and against in BASELINES:
        baselines = [against, *baselines]
    rankers = _baselines(baselines, items, oracle)
    paths = list(dict.fromkeys(map(model_path, models)))
    groups = our_models.group_seeds(paths) if pool_seeds else [[path] for path in paths]
    encoders, files, named_groups = _name(rankers, cross_encoders, outputs, groups)
    against = _find_row(against, [*rankers, *encoders, *files, *named_groups], named_groups)

    # Whatever may be refused comes first, before the slow work.
    given = {name: System([{str(f): read_outputs(f, items)}]) for name, f in files.items()}
    rankers |= {name: cross_encoder(source, precision) for name, source in encoders.items()}
    runner = _Runner(items, request, precision, progress)
    trained = {
        name: System([runner.model(name, path) for path in group], our_models.facts(group))
        for name, group in named_groups.items()
    }
    systems = {name: runner.baseline(name, rank) for name, rank in rankers.items()}
    settings = {"unit": data.unit, "num_sentences": runner.count or 3, "chinese": chinese}
    settings["versions"] = {name: version(name) for name in ("qfsum", "rouge-score", "nltk")}
    return _score(systems | given | trained, items, rouge, against, seed, settings)


def _check_data(data: Dataset, items: list[Item], cross_encoders: Sequence[str]) -> None:
    records = [item.record for item in items]
    if not any(each.summary or (each.annotations and has_answer(each)) for each in records):
        raise QfsumError(f"{data.path} has neither summaries nor annotations to score against")
    if cross_encoders and not any(item.query for item in items):
        raise QfsumError(f"a cross-encoder needs queries, and {data.path} has none")


def _baselines(
    names: Sequence[str] | None, items: list[Item], objective: str
) -> dict[str, Baseline]:
    check_choice("oracle", objective, OBJECTIVES)
    usable = BASELINES | {"oracle": functools.partial(oracle, objective=objective)}
    if not any(item.query for item in items):
        del usable["bm25"]
    for name in names or ():
        check_choice("baselines", name, usable)
    return usable if names is None else {name: usable[name] for name in names}


def _name(
    taken: Iterable[str],
    cross_encoders: Sequence[str],
    outputs: Sequence[PathLike],
    groups: list[list[Path]],
) -> tuple[dict[str, str], dict[str, Path], dict[str, list[Path]]]:
    """Each row's short name, or its path where another row has the same one."""
    encoders = {name: Path(name).name for name in cross_encoders}
    files = {path: Path(path.name.removesuffix(".gz")).stem for path in map(Path, outputs)}
    pools = {group[0]: our_models.pooled_name(group) for group in groups}
    names = [*taken, *encoders.values(), *files.values(), *pools.values()]

    def unique(name: str, source: PathLike) -> str:
        return name if names.count(name) == 1 else os.path.join(".", source)

    return (
        {unique(name, source): source for source, name in encoders.items()},
        {unique(name, path): path for path, name in files.items()},
        {unique(pools[group[0]], group[0]): group for group in groups},
    )


def _find_row(name: str, rows: list[str], groups: dict[str, list[Path]]) -> str:
    """A pooled row also answers to the name of any of its runs."""
    pools = [row for row, group in groups.items() if name in map(our_models.short_name, group)]
    if name not in rows and len(pools) == 1:
        return pools[0]
    check_choice("against", name, rows)
    return name


class _Runner:
    """Runs each system at one length: the one asked for, or else the first model's own."""

    def __init__(
        self, items: list[Item], request: Request, precision: str, progress: Progress
    ) -> None:
        self._items, self._request = items, request
        self._precision, self._progress = precision, progress
        self.count = request.num_sentences

    def model(self, name: str, path: Path) -> Run:
        run = {}
        for source, pipeline in open_checkpoints(path, self._precision):
            self.count = self.count or pipeline.select.num_sentences
            length = Request(num_sentences=None if pipeline.select.target_words else self.count)
            summaries = our_models.summarize(pipeline, self._items, self._request.over(length))
            run[str(source)] = list(self._progress(summaries, name, len(self._items)))
        return run

    def baseline(self, name: str, rank: Baseline) -> System:
        items = self._progress(self._items, name, len(self._items))
        return System([{"": [rank(item, self.count or 3) for item in items]}])


def _score(
    systems: dict[str, System],
    items: list[Item],
    rouge: Rouge,
    against: str,
    seed: int,
    settings: dict[str, Any],
) -> Comparison:
    trials, scores = [], {}
    for name, system in systems.items():
        runs = [
            [Trial(name, source, each, measure(rouge, items, each)) for source, each in run.items()]
            for run in system.runs
        ]
        trials += [trial for run in runs for trial in run]
        scores[name] = by_seed([trial.scores for trial in run] for run in runs)
    figures = {
        name: describe(scores[name], {} if name == against else scores[against], seed)
        | {"seeds": len(system.runs), "against": against, "settings": settings}
        | system.facts
        for name, system in systems.items()
    }
    add_holm(figures)
    return Comparison(figures, against, settings, items, trials)
