"""`qfsum compare`."""

import argparse
import dataclasses
import functools
import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qfsum_plugin.cli import baselines
from qfsum_plugin.cli.dataset import Item, read_items
from qfsum_plugin.cli.progress import progress
from qfsum_plugin.corpora.record import Request
from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.evaluation.runs import read_config, recipe, teaching
from qfsum_plugin.evaluation.significance import PerDocument, describe
from qfsum_plugin.evaluation.tables import format_table
from qfsum_plugin.extraction.pipeline import Failure, Pipeline
from qfsum_plugin.files import write_text
from qfsum_plugin.preparation.scoring import score_choice
from qfsum_plugin.runtime.archive import open_archive
from qfsum_plugin.runtime.onnx_model import load_export
from qfsum_plugin.runtime.summarizer import BUNDLED, is_export
from qfsum_plugin.text.rouge import Rouge

_BASELINES = ("lead", "textrank", "bm25", "oracle")
_COLUMNS = {
    f"{prefix}rouge{order}{suffix}": f"{title}R-{order}"
    for prefix, suffix, title in (
        ("", "", ""),
        ("", "_recall", "Recall "),
        ("query_", "", "Query "),
    )
    for order in "12L"
} | {"choice_f1": "Choice F1"}


def run(args: argparse.Namespace) -> None:
    count = Request.of(args.sentences, None, None, args.focus).num_sentences
    items = list(read_items(args))
    has_queries = any(item.query for item in items)
    models = _name_models(args.models)
    baseline_names = [name for name in _BASELINES if has_queries or name != "bm25"]
    check_choice("--against", args.against, [*baseline_names, *models])
    rouge = Rouge(args.chinese)

    scores: dict[str, PerDocument] = {}
    for name, path in models.items():
        runs = []
        for pipeline in _pipelines(path, args.precision):
            count = count or pipeline.select.num_sentences
            keeps_own_length = pipeline.select.target_words and not args.sentences
            request = Request(num_sentences=None if keeps_own_length else count, focus=args.focus)
            runs.append(list(progress(_score(pipeline, items, request, rouge), name, len(items))))
        scores[name] = [
            {key: statistics.fmean(run[key] for run in document) for key in document[0]}
            for document in zip(*runs, strict=True)
        ]
    for name in baseline_names:
        pick = getattr(baselines, name)
        if name == "oracle":
            pick = functools.partial(pick, objective=args.oracle)
        scores[name] = [
            score_choice(rouge, item.record, item.query, item.units, pick(item, count or 3))
            for item in progress(items, name)
        ]
    report = {
        name: describe(
            scores[name], None if name == args.against else scores[args.against], args.seed
        )
        | (_run_facts(models[name]) if name in models else {})
        for name in [*baseline_names, *models]
    }
    as_json = json.dumps(report, indent=1)
    if args.save:
        with write_text(args.save) as file:
            print(as_json, file=file)
    print(as_json if args.format == "json" else _table(report, args, len(items)))


def _name_models(arguments: list[str]) -> dict[str, Path]:
    """Short names where they are unique, such as `dtm_title` for `runs/dtm_title/model.tar.gz`."""
    arguments = list(dict.fromkeys(arguments))
    paths = [BUNDLED if a == "bundled" and not Path(a).exists() else Path(a) for a in arguments]
    names = []
    for path in map(Path.absolute, paths):
        if not path.exists():
            raise QfsumError(f"there is no model at {path}")
        stem = path.name.removesuffix(".tar.gz")
        names.append(
            {"model": path.parent.name, "stage1": f"{path.parent.name}/stage1"}.get(stem, stem)
        )
    taken = [*_BASELINES, *names]
    return {
        name if taken.count(name) == 1 else f"./{argument}".replace(".//", "/"): path
        for name, argument, path in zip(names, arguments, paths, strict=True)
    }


def _checkpoints(path: Path) -> list[Path]:
    return sorted(path.glob("best_checkpoints/*.th")) if path.is_dir() else []


def _pipelines(path: Path, precision: str) -> Iterator[Pipeline]:
    """One for each of a run's best checkpoints. Each is good until the next is taken."""
    if is_export(path):
        yield load_export(path)
        return
    model, pipeline = open_archive(path)
    model.precision = precision
    if not _checkpoints(path):
        yield pipeline
    for checkpoint in _checkpoints(path):
        import torch

        model.load_state_dict(torch.load(checkpoint, map_location="cpu", weights_only=True))
        yield dataclasses.replace(pipeline, select=model.selector)


def _score(
    pipeline: Pipeline, items: list[Item], request: Request, rouge: Rouge
) -> Iterator[dict[str, float]]:
    results = pipeline.stream((item.row for item in items), request)
    for item, result in zip(items, results, strict=True):
        if isinstance(result, Failure):
            raise QfsumError(result.error)
        units = [sentence.text for sentence in result.sentences]
        chosen = [sentence.index for sentence in result.selected]
        yield score_choice(rouge, item.record, item.query, units, chosen)


def _run_facts(path: Path) -> dict[str, Any]:
    """For a run's folder: how many checkpoints were averaged, its λ, and its sweep."""
    if not _checkpoints(path):
        return {}
    facts: dict[str, Any] = {"checkpoints": len(_checkpoints(path))}
    config = read_config(path)
    if "weight" in teaching(config):
        facts |= {"teacher_weight": teaching(config)["weight"], "recipe": recipe(config)}
    return facts


def _table(report: dict[str, dict[str, Any]], args: argparse.Namespace, documents: int) -> str:
    keys = [key for key in _COLUMNS if key in report["lead"]]
    if not keys:
        raise QfsumError(f"{args.data} has neither summaries nor annotations to score against")
    main = "rouge1" if "rouge1" in keys else keys[-1]
    rows = [["System", *map(_COLUMNS.__getitem__, keys), f"{_COLUMNS[main]} gain", "p"]]
    for name, figures in report.items():
        row = [name, *(_with_margin(figures, key, "") for key in keys), "", ""]
        if name != args.against:
            row[-2:] = (
                _with_margin(figures, f"{main}_difference", "+"),
                f"{figures[f'{main}_p']:.3f}",
            )
        rows.append(row)
    return (
        f"{format_table(rows, markdown=args.format == 'markdown')}\n\n{documents:,} documents. "
        "± is half of a 95% bootstrap interval. The gain and p are paired by document."
    )


def _with_margin(figures: dict[str, Any], key: str, sign: str) -> str:
    low, high = figures[f"{key}_interval"]
    return f"{figures[key]:{sign}.2f} ±{(high - low) / 2:.2f}"
