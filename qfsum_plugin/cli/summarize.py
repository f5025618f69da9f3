"""`qfsum summarize`."""

import argparse
import itertools
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

from qfsum_plugin.cli import page
from qfsum_plugin.cli.progress import progress
from qfsum_plugin.corpora.jsonl import dump_line
from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.corpora.record import PlainText, Row
from qfsum_plugin.errors import QfsumError, printable
from qfsum_plugin.files import check_is_not_input, write_text
from qfsum_plugin.runtime.summarizer import Failure, Summarizer, Summary

Results = Iterable[Summary | Failure]


def run(args: argparse.Namespace) -> None:
    if not args.inputs and sys.stdin.isatty():
        raise QfsumError("name a file, or pipe text in; 'qfsum summarize --help' has examples")
    check_is_not_input(args.output, args.inputs)
    rows = _rows(args.inputs or ["-"])
    head = list(itertools.islice(rows, 2))
    if not head:
        raise QfsumError("the input has no records")
    results = Summarizer.load(args.model).summarize_many(
        itertools.chain(head, rows),
        args.query,
        num_sentences=args.sentences,
        max_words=args.words,
        ratio=args.ratio,
        focus=args.focus,
    )
    counts = {"all": 0, "failed": 0}

    def reported() -> Iterator[Summary | Failure]:
        # On a terminal, the results themselves show progress.
        for result in results if not args.output and sys.stdout.isatty() else progress(results):
            counts["all"] += 1
            if isinstance(result, Failure):
                counts["failed"] += 1
                print(f"error: {printable(result.error)}", file=sys.stderr)
            yield result

    kind = args.format or _default_format(args.output, head[0])
    with write_text(Path(args.output)) if args.output else nullcontext(sys.stdout) as file:
        if kind == "html":
            file.writelines(page.render(reported()))
        elif kind == "jsonl":
            file.writelines(dump_line(result.to_json()) for result in reported())
        else:
            file.writelines(_as_text(reported(), with_headings=len(head) > 1))
    if counts["failed"]:
        raise QfsumError(f"{counts['failed']} of {counts['all']} records failed")


def _rows(paths: list[str]) -> Iterator[Row]:
    """Among several files, one that cannot be read costs only itself."""
    for path in paths:
        read_any = False
        try:
            for row in read_rows(path):
                read_any = True
                yield row
        except (QfsumError, OSError) as error:
            if len(paths) == 1 and not read_any:
                raise
            yield PlainText({"id": path}, problem=str(error))


def _default_format(output: str | None, first: Row) -> str:
    by_suffix = {".html": "html", ".jsonl": "jsonl"}.get(Path(output or "").suffix)
    return by_suffix or ("text" if isinstance(first, PlainText) else "jsonl")


def _as_text(results: Results, with_headings: bool) -> Iterator[str]:
    """One sentence a line."""
    for number, result in enumerate(results, 1):
        if isinstance(result, Summary):
            lines = [sentence.text for sentence in result.selected]
            if with_headings:
                lines = [f"==> {number if result.id is None else result.id} <==", *lines, ""]
            yield from (printable(" ".join(line.split())) + "\n" for line in lines)
