"""The one path from rows to summaries, behind `allennlp predict`, `qfsum` and `Summarizer`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from qfsum_plugin.corpora.record import Record, Request, Row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.documents import Document, Preparer
from qfsum_plugin.extraction.rating import Logits
from qfsum_plugin.extraction.results import Failure, Summary
from qfsum_plugin.extraction.selection import Selector
from qfsum_plugin.extraction.windows import Windows

Scorer = Callable[[Sequence[Windows]], list[Logits]]
_BATCH_TOKENS = 30_000
_BATCH_ROWS = 256


@dataclass(frozen=True)
class Pipeline:
    prepare: Preparer
    score: Scorer
    select: Selector

    def summarize(self, row: Row, request: Request) -> Summary:
        document = self.prepare(Record.parse(row))
        return self.select(document, self.score([document.windows])[0], request)

    def stream(
        self, rows: Iterable[Row], request: Request, first_number: int = 1
    ) -> Iterator[Summary | Failure]:
        """One result for each row, in order. A bad row costs only itself."""
        batch: list[tuple[int, Row, Document | QfsumError]] = []
        tokens = 0
        for number, row in enumerate(rows, first_number):
            try:
                document = self.prepare(Record.parse(row))
                batch.append((number, row, document))
                tokens += sum(document.windows.lengths)
            except QfsumError as error:
                batch.append((number, row, error))
            if tokens >= _BATCH_TOKENS or len(batch) == _BATCH_ROWS:
                yield from self._finish(batch, request)
                batch, tokens = [], 0
        yield from self._finish(batch, request)

    def _finish(
        self, batch: list[tuple[int, Row, Document | QfsumError]], request: Request
    ) -> Iterator[Summary | Failure]:
        windows = [item.windows for _, _, item in batch if isinstance(item, Document)]
        logits = iter(self.score(windows) if windows else [])
        for number, row, item in batch:
            try:
                if isinstance(item, QfsumError):
                    raise item
                yield self.select(item, next(logits), request)
            except QfsumError as error:
                yield Failure(row.id, row.explain(number, error))
