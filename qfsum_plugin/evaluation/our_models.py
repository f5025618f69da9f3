"""Our own models in a comparison: their names, their seeds and their summaries."""

import copy
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from more_itertools import all_unique, map_reduce

from qfsum_plugin.archives import STAGE_1_ARCHIVE, read_config
from qfsum_plugin.corpora.request import Request
from qfsum_plugin.corpora.row import Row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.evaluation import runs
from qfsum_plugin.evaluation.dataset import Item
from qfsum_plugin.evaluation.systems import Output
from qfsum_plugin.extraction.pipeline import Pipeline
from qfsum_plugin.extraction.results import Failure
from qfsum_plugin.runtime.opening import best_checkpoints
from qfsum_plugin.text.lines import unwrap


def short_name(model: Path) -> str:
    """`dtm_title` for `runs/dtm_title/model.tar.gz`."""
    path = Path(os.path.abspath(model))
    stem = path.name.removesuffix(".tar.gz")
    return {"model": path.parent.name, "stage1": f"{path.parent.name}/stage1"}.get(stem, stem)


def group_seeds(models: Sequence[Path]) -> list[list[Path]]:
    """Runs that differ only in their seed, in the order given. Repeats of one seed stay apart."""
    if len(models) < 2:
        return [[path] for path in models]
    groups = []
    for alike in map_reduce(models, runs.design).values():
        is_pool = all_unique(runs.seeds(read_config(path)) for path in alike)
        groups += [alike] if is_pool else [[path] for path in alike]
    return sorted(groups, key=lambda group: models.index(group[0]))


def pooled_name(group: Sequence[Path]) -> str:
    """What the runs' names share: `basic` for `basic_seed1` and `basic_seed2`."""
    names = list(map(short_name, group))
    if len(set(names)) == 1:
        return names[0]
    first, *others = (re.findall(r"([-_/]*)([^-_/]+)", name) for name in names)
    shared = [
        separator + word
        for separator, word in first
        if word != "seed" and all(word in (w for _, w in other) for other in others)
    ]
    return "".join(shared).lstrip("-_/") or "+".join(names)


def facts(group: Sequence[Path]) -> dict[str, Any]:
    """How many checkpoints were averaged, and for GTM or DTM the λ and what else defines it."""
    found: dict[str, Any] = {}
    if count := sum(len(best_checkpoints(path)) for path in group):
        found["checkpoints"] = count
    configs = list(map(read_config, group))
    if runs.teaching(configs[0]) and group[0].name != STAGE_1_ARCHIVE:
        found["teacher_weight"] = runs.teacher_weight(configs[0])
        found["recipe"] = "+".join(sorted(map(runs.recipe, configs)))
    return found


def summarize(pipeline: Pipeline, items: Sequence[Item], request: Request) -> Iterator[Output]:
    # A model trained on titles or captions finds its own. Any other gets the baselines' query.
    takes_plain_queries = pipeline.prepare.query_source == "query"
    rows = (_with_query(item) if takes_plain_queries else item.row for item in items)
    for result in pipeline.stream(rows, request):
        if isinstance(result, Failure):
            raise QfsumError(result.error)
        yield Output.extract(
            [s.text if s.start is None else unwrap(s.text) for s in result.sentences],
            {sentence.index for sentence in result.selected},
            (sentence.relevance for sentence in result.sentences),
        )


def _with_query(item: Item) -> Row:
    row = copy.copy(item.row)
    row["query"] = item.query
    return row
