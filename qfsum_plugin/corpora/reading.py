"""Reads any supported file, choosing the format from its name and first lines."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from qfsum_plugin import documents
from qfsum_plugin.corpora import jsonl, lcsts, stories, tables
from qfsum_plugin.corpora.folders import list_folder
from qfsum_plugin.corpora.record import MAX_DOCUMENT_LENGTH, MAX_QUERY_LENGTH, NOT_UTF8
from qfsum_plugin.corpora.row import PlainText, Row
from qfsum_plugin.corpora.textfile import Lines, read_lines, shown
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.files import is_compressed, suffix

logger = logging.getLogger(__name__)

_URL = re.compile(r"https?://\S+\s*")
_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_ARRAY = re.compile(r'\s*\[\s*(?:\{|"[^"]*"\s*[,\]]|\]?\s*$)')
_CONTROL = re.compile("[\x00-\x06]")
# How formats open that are read only from a file with their suffix.
_SIGNATURES = {
    ".pdf": r"%PDF-",
    ".rtf": r"\{\\rtf",
    ".html": r"(?i)\s*(?:<!doctype html|<html[\s>])",
    ".vtt": r"WEBVTT\b",
    ".srt": r"\d+\s+\d\d:\d\d:\d\d,\d+ --> ",
}


def split_paths(paths: str) -> list[str]:
    """A data set may be several paths with commas between them."""
    return [paths] if Path(paths).exists() else paths.split(",")


def split_archive_path(path: str) -> tuple[str, str]:
    """`stories.tgz!cnn/train` names a folder inside an archive."""
    outer, _, inner = path.partition("!")
    return (outer, inner) if stories.is_archive(outer) else (path, "")


def files_read(*data_sets: str | None) -> Iterator[str | Path]:
    """The real files behind data sets, which no output may replace."""
    for path in (path for paths in data_sets if paths for path in split_paths(paths)):
        file = Path("/dev/stdin" if path == "-" else split_archive_path(path)[0])
        yield from list_folder(file)[0] if file.is_dir() else [file]
        if path != "-" and file.is_file() and is_url_list(str(file)):
            yield from (row.where for row in read_path(path))


def read_rows(paths: str, required_column: str = "document") -> Iterator[Row]:
    for path in split_paths(paths):
        yield from read_path(path, required_column)


def read_each(paths: Iterable[str], required_column: str = "document") -> Iterator[Row]:
    """A file that cannot be read, or not to its end, gives a row with that problem."""
    for path in paths:
        try:
            yield from read_path(path, required_column)
        except (QfsumError, OSError) as error:
            yield PlainText({"id": path}, problem=str(error))


def read_inputs(data_sets: Iterable[str]) -> Iterator[Row]:
    """For prediction: a bad file costs only itself, and is an error if there is nothing else."""
    paths = [path for paths in data_sets for path in split_paths(paths)]
    rows = read_each(paths)
    first = next(rows, None)
    if first is None:
        raise QfsumError("the input has no records")
    if [first.id] == paths and first.problem and not first.where:
        raise QfsumError(first.problem)
    yield first
    yield from rows


def read_path(path: str, required_column: str = "document") -> Iterable[Row]:
    path, inner_folder = split_archive_path(path)
    file, kind = Path(path), suffix(path)
    if path != "-" and not file.exists():
        raise QfsumError(f"{path} does not exist")
    if file.is_dir():
        return _read_folder(file, required_column)
    if stories.is_archive(path):
        return stories.read_archive(path, inner_folder)
    if stories.is_story(path):
        return [stories.read_story(file)]
    unpacked = file.with_suffix("") if is_compressed(path) else file
    documents.refuse_unread_format(unpacked)
    if unpacked != file and (kind == ".parquet" or documents.is_document(unpacked)):
        raise QfsumError(f"{path}: qfsum does not read compressed {kind} files; unpack it first")
    if documents.is_document(file):
        return (_converted(each, path) for each in documents.read_documents(file))
    if kind == ".parquet":
        return tables.read_parquet(path)
    return _read_text(Lines(read_lines(path)), path, required_column)


def _read_folder(folder: Path, required_column: str) -> Iterator[Row]:
    files, skipped = list_folder(folder)
    if not files:
        raise QfsumError(f"the folder {folder} holds no file that qfsum reads")
    if skipped:
        logger.warning("Skipped %d of the %d files in %s", skipped, skipped + len(files), folder)
    return read_each(map(str, files), required_column)


def _converted(converted: documents.Converted, path: str) -> Row:
    name = f"{path}, {converted.name}" if converted.name else path
    fields = {"id": name, "document": converted.text, "title": converted.title[:MAX_QUERY_LENGTH]}
    row = PlainText(fields, name, converted.problem)
    row.converted = converted
    return row


def _read_text(lines: Lines, path: str, required_column: str) -> Iterable[Row]:
    kind, first = suffix(path), next(lines.filled(1), "")
    is_one_a_line = kind in (".jsonl", ".ndjson")
    if first.strip() in ("{", "[") or (
        _JSON_ARRAY.match(first) and (not is_one_a_line or len(list(lines.filled(2))) == 1)
    ):
        return jsonl.read_json(lines, path)
    if is_one_a_line or kind == ".json" or _JSON_OBJECT.match(first):
        return jsonl.read_jsonl(lines, path)
    if kind == ".csv" or (kind == ".tsv" and tables.find_header(lines, required_column)):
        return tables.read_csv(lines, path, required_column)
    if lcsts.DOC_START.match(first):
        return lcsts.read_lcsts(lines, path)
    if kind != ".tsv" and tables.looks_like_table(lines, required_column):
        return tables.read_csv(lines, path, required_column)
    if kind == ".tsv" or lcsts.looks_like_pairs(lines):
        lcsts.check_column_order(lines, path)
        return lcsts.read_pairs(lines, path)
    if _are_urls(lines):
        return stories.read_url_list(lines, path)
    return [_plain_text(lines, path)]


def _are_urls(lines: Lines) -> bool:
    return any(lines.filled(1)) and all(map(_URL.fullmatch, lines.filled(10)))


def is_url_list(path: str) -> bool:
    with suppress(QfsumError, OSError):  # Whatever reads it will report that.
        return _are_urls(Lines(read_lines(path)))
    return False


def _plain_text(lines: Lines, path: str) -> Row:
    opening = "".join(line[:1000] for line in lines.filled(2))
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, opening):
            raise QfsumError(f"{shown(path)} is not plain text; save it as a {kind} file")
    kept, length = [], 0
    for line in lines:
        if _CONTROL.search(line):
            raise QfsumError(f"{shown(path)} is a binary file, or {NOT_UTF8}")
        kept.append(line)
        length += len(line)
        if length > MAX_DOCUMENT_LENGTH:
            problem = f"the text is over the limit of {MAX_DOCUMENT_LENGTH:,} characters"
            return PlainText({"id": path}, shown(path), problem)
    if "@highlight\n" in kept:
        return PlainText(stories.parse_story("".join(kept), path, "") | {"id": path}, shown(path))
    return PlainText({"id": path, "document": "".join(kept)}, shown(path))
