"""The one path from rows to summaries, behind `allennlp predict`, `qfsum` and `Summarizer`."""

import copy
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from qfsum_plugin.corpora.record import Bundle, Record
from qfsum_plugin.corpora.request import Request
from qfsum_plugin.corpora.row import Id, Row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.documents import Document, Preparer
from qfsum_plugin.extraction.rating import Logits
from qfsum_plugin.extraction.results import Failure, Summary
from qfsum_plugin.extraction.selection import Selector
from qfsum_plugin.extraction.windows import Windows

Scorer = Callable[[Sequence[Windows]], list[Logits]]
_BATCH_TOKENS = 30_000
_BATCH_ROWS = 256


class Reading(NamedTuple):
    """A model's output for one document, with its summary if the model has chosen that too."""

    logits: Logits
    result: Summary | Failure | None = None


@dataclass
class _Task:
    """The documents behind one summary. The rest is only for a record with `documents`."""

    documents: list[Document] = field(default_factory=list)
    bundle: Bundle | None = None
    names: list[Id] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class Pipeline:
    prepare: Preparer
    score: Scorer
    select: Selector

    def summarize(self, row: Row, request: Request) -> Summary:
        task = self._task(row)
        return self._select(task, list(self._readings(task.documents, request)), request)

    def stream(
        self, rows: Iterable[Row], request: Request, first_number: int = 1
    ) -> Iterator[Summary | Failure]:
        """One result for each row, in order. A bad row costs only itself."""
        tasks = ((n, row, self._task_or_error(row)) for n, row in enumerate(rows, first_number))
        for batch in _batches(tasks, lambda entry: _documents(entry[2])):
            documents = [each for _, _, task in batch for each in _documents(task)]
            readings = self._readings(documents, request)
            for number, row, task in batch:
                try:
                    if isinstance(task, QfsumError):
                        raise task
                    outputs = list(itertools.islice(readings, len(task.documents)))
                    yield self._select(task, outputs, request)
                except QfsumError as error:
                    yield Failure(row.id, row.explain(number, error))

    def read(self, documents: Sequence[Document], request: Request) -> list[Reading]:
        return list(map(Reading, self.score([document.windows for document in documents])))

    def _task_or_error(self, row: Row) -> _Task | QfsumError:
        try:
            return self._task(row)
        except QfsumError as error:
            return error

    def _task(self, row: Row) -> _Task:
        if row.get("documents") is None:
            return _Task([self.prepare(Record.parse(row))])
        bundle = Bundle.parse(row, self.prepare.query_source)
        task = _Task(bundle=bundle)
        for position, source in enumerate(bundle.sources):
            name = position if source.id in (None, "") else source.id
            try:
                task.documents.append(self.prepare(Record.parse(source)))
                task.names.append(name)
            except QfsumError as error:
                task.failures.append(Failure(name, source.explain(position, error, "source")))
        if not task.documents:
            raise QfsumError(f"none of the documents can be read; {task.failures[0].error}")
        return task

    def _readings(self, documents: Sequence[Document], request: Request) -> Iterator[Reading]:
        for batch in _batches(documents, lambda document: [document]):
            yield from self.read(batch, request)

    def _select(self, task: _Task, outputs: list[Reading], request: Request) -> Summary:
        if task.bundle is None:
            ((logits, result),) = outputs
            if isinstance(result, Failure):
                raise QfsumError(result.error)
            return result or self.select(task.documents[0], logits, request)
        sources = list(zip(task.names, task.documents, (o.logits for o in outputs), strict=True))
        summary = self.select.together(task.bundle, sources, request)
        return copy.replace(summary, failures=task.failures)


def _documents(task: _Task | QfsumError) -> list[Document]:
    return task.documents if isinstance(task, _Task) else []


def _batches[Item](
    items: Iterable[Item], documents_of: Callable[[Item], list[Document]]
) -> Iterator[list[Item]]:
    """Large enough to keep every core busy, and small enough to bound memory."""
    batch: list[Item] = []
    tokens = 0
    for item in items:
        batch.append(item)
        tokens += sum(sum(document.windows.lengths) for document in documents_of(item))
        if tokens >= _BATCH_TOKENS or len(batch) == _BATCH_ROWS:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch
