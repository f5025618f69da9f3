"""Reads any supported file, choosing the format from its name and first lines."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from qfsum_plugin.corpora import jsonl, lcsts, stories, tables
from qfsum_plugin.corpora.record import MAX_DOCUMENT_LENGTH, PlainText, Row
from qfsum_plugin.corpora.textfile import read_lines, suffix
from qfsum_plugin.errors import QfsumError

_URL = re.compile(r"https?://\S+\s*")
_JSON_OBJECT = re.compile(r'\s*\{\s*"')


def split_paths(paths: str) -> list[str]:
    """A data set may be several paths with commas between them."""
    return [paths] if Path(paths).exists() else paths.split(",")


def split_archive_path(path: str) -> tuple[str, str]:
    """`stories.tgz!cnn/train` names a folder inside an archive."""
    outer, _, inner = path.partition("!")
    return (outer, inner) if outer.endswith(stories.ARCHIVE_SUFFIXES) else (path, "")


def read_rows(paths: str, required_column: str = "document") -> Iterator[Row]:
    for path in split_paths(paths):
        yield from _read_one(path, required_column)


def files_read(*data_sets: str | None) -> Iterator[str | Path]:
    """The real files behind data sets, which no output may replace."""
    for path in (path for paths in data_sets if paths for path in split_paths(paths)):
        file = Path("/dev/stdin" if path == "-" else split_archive_path(path)[0])
        yield from stories.story_files(file) if file.is_dir() else [file]
        if file.is_file() and path != "-" and is_url_list(str(file)):
            yield from (row.where for row in read_rows(path))


def _read_one(path: str, required_column: str) -> Iterable[Row]:
    path, inner_folder = split_archive_path(path)
    if path != "-" and not Path(path).exists():
        raise QfsumError(f"{path} does not exist")
    if Path(path).is_dir():
        if not (files := stories.story_files(Path(path))):
            raise QfsumError(f"the folder {path} holds no .story files; name a file instead")
        return map(stories.read_story, files)
    if path.endswith(stories.ARCHIVE_SUFFIXES):
        return stories.read_archive(path, inner_folder)
    if path.endswith(stories.STORY_SUFFIXES):
        return [stories.read_story(Path(path))]
    kind = suffix(path)
    if kind == ".parquet":
        return tables.read_parquet(path)
    if kind in (".pdf", ".doc", ".docx", ".xls", ".xlsx", ".ods", ".odt"):
        raise QfsumError(f"{path}: {kind} files are not read; save it as plain text or CSV UTF-8")

    lines = read_lines(path)
    head = list(itertools.islice(lines, tables.HEADER_SEARCH_LINES))
    first = next((line for line in head if line.strip()), "")
    lines = itertools.chain(head, lines)
    if kind in (".jsonl", ".json", ".ndjson") or _JSON_OBJECT.match(first):
        return jsonl.read_jsonl(lines, path)
    if kind == ".csv" or (kind == ".tsv" and tables.find_header(head, required_column)):
        return tables.read_csv(lines, path, required_column)
    if kind == ".tsv":
        lcsts.check_column_order(head, path)
        return lcsts.read_pairs(lines, path)
    if lcsts.DOC_START.match(first):
        return lcsts.read_lcsts(lines, path)
    if _are_urls(head):
        return stories.read_url_list(lines, path)
    return [_plain_text(lines, path)]


def _are_urls(lines: Iterable[str]) -> bool:
    return {bool(_URL.fullmatch(line)) for line in lines if line.strip()} == {True}


def is_url_list(path: str) -> bool:
    return _are_urls(itertools.islice(read_lines(path), tables.HEADER_SEARCH_LINES))


def _plain_text(lines: Iterable[str], path: str) -> Row:
    where = "standard input" if path == "-" else path
    kept, length = [], 0
    for line in lines:
        kept.append(line)
        length += len(line)
        if length > MAX_DOCUMENT_LENGTH:
            problem = f"the text is over the limit of {MAX_DOCUMENT_LENGTH:,} characters"
            return PlainText({"id": path}, where, problem)
    return PlainText({"id": path, "document": "".join(kept)}, where)
