"""Groups the rows of a pipe as they come, so that no answer waits for a later record."""

import os
import queue
import threading
from collections.abc import Iterable, Iterator

from qfsum_plugin.corpora.row import Row

_MAX_WAITING = 64


def is_pipe(path: str) -> bool:
    if path == "-":
        return not os.path.isfile("/dev/stdin")
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


class Arrivals:
    """Lists of the rows that came while the last list was dealt with."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._waiting: queue.Queue[Row | BaseException | None] = queue.Queue(_MAX_WAITING)
        self._reader = threading.Thread(target=self._read, args=[rows], daemon=True)
        self._reader.start()

    def _read(self, rows: Iterable[Row]) -> None:
        try:
            for row in rows:
                self._waiting.put(row)
            self._waiting.put(None)
        except BaseException as error:
            self._waiting.put(error)

    def may_be_several(self) -> bool:
        """False if the pipe has closed after one row, as with `echo`. Ask before iterating."""
        self._reader.join(timeout=0.2)
        return self._reader.is_alive() or self._waiting.qsize() > 2

    def __iter__(self) -> Iterator[list[Row]]:
        while True:
            items = [self._waiting.get()]
            items += [self._waiting.get() for _ in range(self._waiting.qsize())]
            yield [item for item in items if isinstance(item, Row)]
            if isinstance(items[-1], BaseException):
                raise items[-1]
            if items[-1] is None:
                return
