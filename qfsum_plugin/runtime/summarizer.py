"""The Python interface."""

import functools
import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from qfsum_plugin.corpora.reading import read_each, read_path
from qfsum_plugin.corpora.request import Request
from qfsum_plugin.corpora.row import Row, as_row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.manifest import BUNDLED
from qfsum_plugin.extraction.results import Failure, Sentence, Summary
from qfsum_plugin.files import model_files
from qfsum_plugin.runtime.opening import model_path, open_model

__all__ = ["Failure", "Sentence", "Summarizer", "Summary"]

Text = str | Sequence[str]
Source = Text | Path | Mapping[str, Any]
logger = logging.getLogger(__name__)


class Summarizer:
    """Picks the sentences of a document that matter and answer a query.

    >>> Summarizer.load().summarize(text, query="who pays?", num_sentences=2).summary

    It pickles as its model's path, and each process of a pool loads the model once.
    """

    def __init__(self, path: Path, threads: int | None = None) -> None:
        self._path, self._threads = path, threads
        self.pipeline = open_model(path, threads=threads)

    @classmethod
    def load(
        cls, model: str | os.PathLike[str] | None = None, *, threads: int | None = None
    ) -> Summarizer:
        """Load the bundled model, an exported folder or a trained archive.

        `threads` limits the cores that the bundled model or an export uses.
        """
        return cls(model_path(model).absolute(), threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (None if self._path == BUNDLED else self._path, self._threads)

    def summarize(
        self,
        document: Text | Path,
        query: str | None = None,
        *,
        num_sentences: int | None = None,
        max_words: int | None = None,
        ratio: float | None = None,
        focus: float | None = None,
        min_relevance: float | None = None,
    ) -> Summary:
        """Summarize raw text, a list of sentences or a file. Bad input raises `QfsumError`.

        Give at most one length: `num_sentences`, a `max_words` budget or a `ratio` of the
        sentences. `focus` runs from 0, salience only, to 1, relevance only. `min_relevance`
        drops the sentences below it, and with no length keeps all the rest: perhaps none.
        """
        request = Request.of(num_sentences, max_words, ratio, focus, min_relevance)
        row = _only_row(document) if isinstance(document, Path) else Row({"document": document})
        try:
            return self.pipeline.summarize(as_row(row, query), request)
        except QfsumError as error:
            if not row.where:
                raise
            raise QfsumError(f"{row.where}: {error}") from error

    def summarize_many(
        self,
        documents: Iterable[Source] | Path,
        query: str | None = None,
        *,
        num_sentences: int | None = None,
        max_words: int | None = None,
        ratio: float | None = None,
        focus: float | None = None,
        min_relevance: float | None = None,
    ) -> Iterator[Summary | Failure]:
        """Stream one result for each document or record, in order. A bad one gives a `Failure`.

        A file or folder stands for all that it holds. A record's own query, length, focus and
        `min_relevance` come before the arguments.
        """
        request = Request.of(num_sentences, max_words, ratio, focus, min_relevance)
        rows = (as_row(row, query) for row in _rows(documents, "summarize_many"))
        return self.pipeline.stream(rows, request)

    def summarize_together(
        self,
        documents: Iterable[Source] | Path,
        query: str | None = None,
        *,
        num_sentences: int | None = None,
        max_words: int | None = None,
        ratio: float | None = None,
        focus: float | None = None,
        min_relevance: float | None = None,
    ) -> Summary:
        """One summary of all the documents, under one length.

        Each sentence's `source` is its document's `id` or file name, or else its position from 0.
        A bad document is left out and listed in `failures`; if all are, `QfsumError` is raised.
        """
        request = Request.of(num_sentences, max_words, ratio, focus, min_relevance)
        row = Row({"documents": _rows(documents, "summarize_together"), "query": query})
        summary = self.pipeline.summarize(row, request)
        if failures := summary.failures:
            logger.warning(
                "Left out %d of the sources, such as %s", len(failures), failures[0].error
            )
        return summary


def _rows(documents: Iterable[Source] | Path, method: str) -> Iterator[Row]:
    if isinstance(documents, str | bytes | Mapping):
        raise QfsumError(f"{method} takes many documents; for one, use summarize")
    return itertools.chain.from_iterable(
        read_each([_file_name(each)]) if isinstance(each, Path) else [as_row(each)]
        for each in ([documents] if isinstance(documents, Path) else documents)
    )


def _only_row(path: Path) -> Row:
    try:
        rows = list(itertools.islice(read_path(_file_name(path)), 2))
    except OSError as error:
        raise QfsumError(str(error)) from error
    if not rows:
        raise QfsumError(f"{path} has no records")
    if len(rows) > 1:
        raise QfsumError(f"{path} holds many documents; use summarize_many or summarize_together")
    return rows[0]


def _file_name(path: Path) -> str:
    return "./-" if path == Path("-") else str(path)  # Only commands read standard input.


def _unpickle(path: Path | None, threads: int | None) -> Summarizer:
    # A model that is trained again keeps its path, and must not be taken for the old one.
    files = filter(Path.is_file, model_files(path)) if path else ()
    return _loaded(path, threads, tuple(file.stat().st_mtime_ns for file in files))


@functools.lru_cache(maxsize=4)
def _loaded(path: Path | None, threads: int | None, _times_written: tuple[int, ...]) -> Summarizer:
    return Summarizer.load(path, threads=threads)
