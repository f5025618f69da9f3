"""The Python interface."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from qfsum_plugin.corpora.record import Request, Row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.manifest import MANIFEST
from qfsum_plugin.extraction.results import Failure, Sentence, Summary
from qfsum_plugin.extraction.subwords import TOKENIZER
from qfsum_plugin.runtime.archive import open_archive
from qfsum_plugin.runtime.onnx_model import WINDOW_GRAPH, load_export

__all__ = ["Failure", "Sentence", "Summarizer", "Summary"]

BUNDLED = Path(__file__).with_name("bundled")
Text = str | Sequence[str]


def is_export(path: Path) -> bool:
    return (path / MANIFEST).exists() or (path / WINDOW_GRAPH).exists()


def model_files(model: str | os.PathLike[str] | None) -> list[Path]:
    """The files that opening `model` reads. A run's folder may also hold a user's results."""
    path = BUNDLED if model is None else Path(model)
    patterns = ("*.onnx", "*.tar.gz", "**/*.th", "encoder/*", "config.json", MANIFEST, TOKENIZER)
    return [path, *(file for pattern in patterns for file in path.glob(pattern))]


class Summarizer:
    """Picks the sentences of a document that matter and answer a query.

    >>> Summarizer.load().summarize(text, query="who pays?", num_sentences=2).summary

    It pickles as its model's path, so each process of a pool loads its own copy.
    """

    def __init__(self, path: Path, threads: int | None = None) -> None:
        self._path, self._threads = path, threads
        self.pipeline = load_export(path, threads) if is_export(path) else open_archive(path)[1]

    @classmethod
    def load(
        cls, model: str | os.PathLike[str] | None = None, *, threads: int | None = None
    ) -> Summarizer:
        """Load the bundled model, an exported folder or a trained archive.

        `threads` limits the cores that the bundled model or an export uses.
        """
        path = BUNDLED if model is None else Path(model).absolute()
        if not path.exists():
            raise QfsumError(f"there is no model at {model}")
        return cls(path, threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (None if self._path == BUNDLED else self._path, self._threads)

    def summarize(
        self,
        document: Text,
        query: str | None = None,
        *,
        num_sentences: int | None = None,
        max_words: int | None = None,
        ratio: float | None = None,
        focus: float | None = None,
    ) -> Summary:
        """Summarize raw text or a list of sentences. Bad input raises `QfsumError`.

        Give at most one length: `num_sentences`, a `max_words` budget or a `ratio` of the
        sentences. `focus` runs from 0, salience only, to 1, relevance only.
        """
        request = Request.of(num_sentences, max_words, ratio, focus)
        return self.pipeline.summarize(Row({"document": document, "query": query}), request)

    def summarize_many(
        self,
        documents: Iterable[Text | Mapping[str, Any]],
        query: str | None = None,
        *,
        num_sentences: int | None = None,
        max_words: int | None = None,
        ratio: float | None = None,
        focus: float | None = None,
    ) -> Iterator[Summary | Failure]:
        """Stream one result for each document or record, in order. A bad one gives a `Failure`.

        A record's own query, length and focus come before the arguments.
        """
        if isinstance(documents, str | Mapping):
            raise QfsumError("summarize_many takes many documents; for one, use summarize")
        request = Request.of(num_sentences, max_words, ratio, focus)
        return self.pipeline.stream((_as_row(each, query) for each in documents), request)


def _as_row(document: Text | Mapping[str, Any], query: str | None) -> Row:
    if not isinstance(document, Row):
        document = Row(document if isinstance(document, Mapping) else {"document": document})
    if query and not document.get("query"):
        document["query"] = query
    return document


def _unpickle(path: Path | None, threads: int | None) -> Summarizer:
    return Summarizer.load(path, threads=threads)
