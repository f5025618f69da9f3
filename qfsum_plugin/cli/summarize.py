"""`qfsum summarize`."""

import argparse
import itertools
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

from qfsum_plugin.cli import output
from qfsum_plugin.cli.progress import progress
from qfsum_plugin.corpora.arrivals import Arrivals, is_pipe
from qfsum_plugin.corpora.reading import files_read, read_inputs
from qfsum_plugin.corpora.request import Request
from qfsum_plugin.corpora.row import PlainText, Row, as_row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.pipeline import Pipeline
from qfsum_plugin.extraction.results import Failure, Summary
from qfsum_plugin.extraction.writing import Tally, write_results
from qfsum_plugin.files import check_is_not_input, model_files
from qfsum_plugin.runtime.summarizer import BUNDLED, Summarizer


def run(args: argparse.Namespace) -> None:
    if not args.inputs and sys.stdin.isatty():
        raise QfsumError("name a file, or pipe text in; 'qfsum summarize --help' has examples")
    inputs = args.inputs or ["-"]
    path = Path(args.output) if args.output not in (None, "-") else None
    request = Request.of(args.sentences, args.words, args.ratio, args.focus, args.min_relevance)
    kind = output.choose_format(path, args.format)
    check_is_not_input(
        path or "/dev/stdout", files_read(*inputs), model_files(args.model or BUNDLED)
    )
    is_live = not args.together and any(map(is_pipe, inputs))

    rows = read_inputs(inputs)
    head = list(itertools.islice(rows, 1 if is_live else 2))
    is_text = isinstance(head[0], PlainText)
    with_headings = len(head) > 1 or len(inputs) > 1
    rows = itertools.chain(head, rows)
    if args.together and head[0].get("documents") is None:
        rows, is_text, with_headings = iter([_as_one(rows, args.query)]), True, False
    rows = (as_row(row, args.query) for row in rows)
    kind = kind or ("text" if is_text else "jsonl")
    pipeline = Summarizer.load(args.model).pipeline
    if is_live:
        arrivals = Arrivals(rows)
        with_headings = with_headings or (kind == "text" and arrivals.may_be_several())
        results = _as_they_arrive(pipeline, arrivals, request)
    else:
        results = pipeline.stream(rows, request)
    if path or not sys.stdout.isatty():  # On a terminal, the results themselves show progress.
        results = iter(progress(results))

    tally = Tally()
    with write_results(path, tally) if path else nullcontext(sys.stdout) as file:
        output.write(file, map(tally.count, results), kind, with_headings, flush=is_live)
    tally.finish()


def _as_one(rows: Iterable[Row], query: str | None) -> Row:
    """Records that all ask the same need no `--query`."""
    sources: Iterable[Row] = rows
    if not query:
        sources = list(rows)
        queries = {str(row["query"]) for row in sources if row.get("query")}
        if len(queries) > 1:
            raise QfsumError("the records have different queries; give one with --query")
        query = next(iter(queries), None)
    return Row({"documents": sources, "query": query})


def _as_they_arrive(
    pipeline: Pipeline, arrivals: Arrivals, request: Request
) -> Iterator[Summary | Failure]:
    number = 1
    for group in arrivals:
        yield from pipeline.stream(group, request, number)
        number += len(group)
