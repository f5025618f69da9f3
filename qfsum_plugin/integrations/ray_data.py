"""Summarizes a corpus on a Ray cluster. Ray Data schedules, retries and writes."""

import io
import json
import os
import re
from collections.abc import Iterator
from typing import Any

try:
    import pyarrow
    import ray.data
except ModuleNotFoundError as error:
    error.add_note("In qfsum's folder, run: pip install '.[ray]'")
    raise

from qfsum_plugin.corpora.jsonl import parse_line
from qfsum_plugin.corpora.request import Request
from qfsum_plugin.corpora.row import Row
from qfsum_plugin.runtime.summarizer import Failure, Summarizer, Summary

_LINE = "qfsum_line"
_RESULTS = pyarrow.schema(
    dict.fromkeys(("qfsum_summary", "qfsum_sentences", "qfsum_error"), pyarrow.string())
)
_NUMBER_IN_BATCH = re.compile(r"^record \d+: ")


def read_jsonl(paths: str | list[str], **options: Any) -> ray.data.Dataset:
    """Rows of `path`, `line_number` and the unparsed line, for `summarize_dataset`.

    Ray's own `read_json` gives up on a whole file at one bad line.
    `options` go to `ray.data.read_binary_files`.
    """
    return ray.data.read_binary_files(paths, include_paths=True, **options).flat_map(_lines)


def summarize_dataset(
    dataset: ray.data.Dataset,
    query: str | None = None,
    *,
    model: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    rows_per_task: int = 64,
    **request: float | None,
) -> ray.data.Dataset:
    """Add the columns `qfsum_summary`, `qfsum_sentences` and `qfsum_error`.

    `request` takes the lengths, `focus` and `min_relevance` of `Summarizer.summarize_many`.
    Each worker uses one core, and by default there is one for every core of the cluster.
    """
    Request.parse(vars(Request(**request)))  # type: ignore[arg-type]
    # It travels as its model's path, and each worker process loads the model once.
    summarizer = Summarizer.load(model, threads=1)
    # Ray gives a block to one worker, and a whole file may be one block.
    return dataset.repartition(target_num_rows_per_block=rows_per_task).map_batches(
        _summarize,  # type: ignore[arg-type]
        fn_args=(summarizer, query, request),
        batch_format="pyarrow",
        compute=ray.data.TaskPoolStrategy(size=workers),
    )


def _lines(file: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(io.BytesIO(file["bytes"]), 1):
        if line.strip():
            yield {"path": file["path"], "line_number": number, _LINE: line}


def _summarize(
    batch: pyarrow.Table, summarizer: Summarizer, query: str | None, request: dict[str, Any]
) -> pyarrow.Table:
    if _LINE in batch.column_names:
        lines = batch[_LINE].to_pylist()
        rows = [parse_line(line.decode(errors="surrogateescape")) for line in lines]
        # As text, because a column has one type and JSON's ids need not.
        ids = pyarrow.array([None if row.id is None else str(row.id) for row in rows], "string")
        batch = batch.drop_columns(_LINE).append_column("id", ids)
    else:
        rows = [Row(fields) for fields in batch.to_pylist()]
    batch = batch.drop_columns([name for name in _RESULTS.names if name in batch.column_names])
    results = map(_columns, summarizer.summarize_many(rows, query, **request))
    added = pyarrow.Table.from_pylist(list(results), _RESULTS)
    return pyarrow.table(batch.columns + added.columns, batch.column_names + added.column_names)


def _columns(result: Summary | Failure) -> dict[str, str]:
    if isinstance(result, Failure):
        return {"qfsum_error": _NUMBER_IN_BATCH.sub("", result.error)}
    chosen = json.dumps([each.to_json() for each in result.selected], ensure_ascii=False)
    return {"qfsum_summary": result.summary, "qfsum_sentences": chosen}
