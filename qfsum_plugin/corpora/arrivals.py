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


def arrivals(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Each list holds the rows that came while the last was dealt with."""
    waiting: queue.Queue[Row | BaseException | None] = queue.Queue(_MAX_WAITING)

    def read() -> None:
        try:
            for row in rows:
                waiting.put(row)
            waiting.put(None)
        except BaseException as error:
            waiting.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        items = [waiting.get(), *(waiting.get() for _ in range(waiting.qsize()))]
        yield [item for item in items if isinstance(item, Row)]
        if isinstance(items[-1], BaseException):
            raise items[-1]
        if items[-1] is None:
            return
