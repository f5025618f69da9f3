"""The formats that `qfsum summarize` writes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from qfsum_plugin import documents
from qfsum_plugin.cli import page
from qfsum_plugin.corpora.jsonl import dump_line
from qfsum_plugin.corpora.textfile import shown
from qfsum_plugin.errors import QfsumError, printable
from qfsum_plugin.extraction.results import Failure, Sentence, Summary
from qfsum_plugin.files import suffix

Results = Iterable[Summary | Failure]

_FORMATS = {
    **dict.fromkeys((".txt", ".text", ".md"), "text"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".html", ".htm"), "html"),
    ".json": "json",
}
_NOT_WRITTEN = (".csv", ".tsv", ".parquet", ".xml", ".yaml", ".yml", ".zip", ".tar", ".tgz")


def choose_format(path: Path | None, asked: str | None) -> str | None:
    """The format that suits both the file's name and `--format`. None leaves it to the input."""
    ending = suffix(path or "")
    named = _FORMATS.get(ending)
    if not named and _is_another_format(ending):
        raise QfsumError(f"qfsum does not write {ending} files; use .txt, .jsonl, .json or .html")
    if asked and named not in (None, "text", asked):  # Any of the formats is a text file.
        raise QfsumError(f"--format {asked} does not match the name {path}; change one of them")
    return asked or named


def _is_another_format(ending: str) -> bool:
    example = Path(f"output{ending}")
    try:
        documents.refuse_unread_format(example)
    except QfsumError:
        return True
    return ending in _NOT_WRITTEN or documents.is_document(example)


def write(file: IO[str], results: Results, kind: str, with_headings: bool, flush: bool) -> None:
    pieces = {
        "text": _as_text(results, with_headings),
        "jsonl": (dump_line(result.to_json()) for result in results),
        "json": _as_array_items(results),
        "html": page.render(results),
    }[kind]
    file.write("[\n" if kind == "json" else "")
    try:
        for piece in pieces:
            file.write(piece)
            if flush:
                file.flush()
    finally:  # What an interrupted run leaves must be valid too.
        file.write("\n]\n" if kind == "json" else "")


def _as_array_items(results: Results) -> Iterator[str]:
    for number, result in enumerate(results):
        yield (",\n" if number else "") + dump_line(result.to_json()).rstrip("\n")


def _as_text(results: Results, with_headings: bool) -> Iterator[str]:
    """One sentence a line."""
    for number, result in enumerate(results, 1):
        if isinstance(result, Summary):
            lines = list(map(_cited, result.selected))
            if with_headings:
                lines = [f"==> {number if result.id is None else result.id} <==", *lines, ""]
            yield "".join(printable(" ".join(line.split())) + "\n" for line in lines)


def _cited(sentence: Sentence) -> str:
    if sentence.source is None:
        return sentence.as_quoted
    citation = ", ".join(filter(None, (shown(str(sentence.source)), sentence.place)))
    return f"{sentence.as_quoted} [{citation}]"
