"""Training examples on disk: made once, in parallel, then read in any order in little memory."""

import functools
import hashlib
import importlib.metadata
import itertools
import logging
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import filelock
import joblib
import numpy as np
from more_itertools import chunked

from qfsum_plugin.corpora.record import Record, Row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.files import atomic, cache_folder

logger = logging.getLogger(__name__)

# Makes a record's examples, each with its size in tokens.
Maker = Callable[[Record], Sequence[tuple[int, Any]]]
NumberedRows = Iterable[tuple[int, Row]]
_CHUNK_ROWS = 500
_MAX_REPORTED = 10


class ExampleStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)
        (sizes,) = self._database.execute("SELECT sizes FROM summary").fetchone()
        self.sizes = np.frombuffer(sizes, dtype=np.int32)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Any:
        query = "SELECT example FROM examples WHERE rowid = ?"
        return pickle.loads(self._database.execute(query, (index + 1,)).fetchone()[0])

    def __del__(self) -> None:
        self._database.close()

    @classmethod
    def open(
        cls, name: str, key: object, rows: NumberedRows, make: Maker, skip_bad_records: bool
    ) -> ExampleStore:
        """Read `rows` only if nothing is cached for `key` and this version of the code."""
        digest = hashlib.sha256(ascii((key, skip_bad_records, _code_version())).encode())
        path = cache_folder() / f"{digest.hexdigest()[:32]}.sqlite"
        with filelock.FileLock(path.with_suffix(".lock")):
            if not path.exists():
                logger.info("Splitting, tokenizing and labelling %s", name)
                try:
                    with atomic(path) as partial, closing(sqlite3.connect(partial)) as database:
                        _fill(database, name, _make_all(rows, make), skip_bad_records)
                except sqlite3.OperationalError as error:
                    raise QfsumError(f"cannot write the cache in {path.parent}: {error}") from error
        store = cls(path)
        skipped, report = store._database.execute("SELECT skipped, report FROM summary").fetchone()
        if skipped:
            logger.warning("Skipped %d bad records in %s, such as:\n%s", skipped, name, report)
        return store


@functools.cache
def _code_version() -> str:
    package = Path(__file__).parent.parent
    folders = ("text", "corpora", "extraction", "preparation")
    sources = [path.read_bytes() for f in folders for path in sorted((package / f).glob("*.py"))]
    libraries = ("sentencex", "tokenizers", "jieba", "nltk", "PyStemmer", "numpy")
    versions = [importlib.metadata.version(name).encode() for name in libraries]
    return hashlib.sha256(b"".join(sources + versions)).hexdigest()


def _make_chunk(rows: NumberedRows, make: Maker) -> list[tuple[int, bytes] | str]:
    """The size and bytes of each example, or a message for a bad record."""
    results: list[tuple[int, bytes] | str] = []
    for number, row in rows:
        try:
            results += [(size, pickle.dumps(example)) for size, example in make(Record.parse(row))]
        except QfsumError as error:
            results.append(row.explain(number, error))
    return results


# A worker keeps its maker, since a new one must rebuild the tokenizer and its word cache.
_load_maker = functools.lru_cache(maxsize=1)(pickle.loads)


def _make_in_worker(rows: NumberedRows, maker: bytes) -> list[tuple[int, bytes] | str]:
    return _make_chunk(rows, _load_maker(maker))


def _make_all(rows: NumberedRows, make: Maker) -> Iterator[tuple[int, bytes] | str]:
    chunks = chunked(rows, _CHUNK_ROWS)
    # A small or wrong-format data set is done with before any worker has to start.
    yield from _make_chunk(next(chunks, []), make)
    workers = min(joblib.cpu_count(), 16)
    for group in chunked(chunks, 4 * workers):
        if len(group) == 1:
            yield from _make_chunk(group[0], make)
        else:
            maker = pickle.dumps(make)
            tasks = (joblib.delayed(_make_in_worker)(chunk, maker) for chunk in group)
            yield from itertools.chain(*joblib.Parallel(workers)(tasks))


def _fill(
    database: sqlite3.Connection,
    name: str,
    results: Iterable[tuple[int, bytes] | str],
    skip_bad_records: bool,
) -> None:
    database.executescript(
        "PRAGMA journal_mode = OFF; CREATE TABLE examples (example);"
        "CREATE TABLE summary (sizes, skipped, report);"
    )
    sizes: list[int] = []
    problems: list[str] = []
    skipped = 0
    for result in results:
        if not isinstance(result, str):
            sizes.append(result[0])
            database.execute("INSERT INTO examples VALUES (?)", result[1:])
            continue
        skipped += 1
        problems = [*problems, result][:_MAX_REPORTED]
        if skipped == _MAX_REPORTED and not skip_bad_records:
            break
    report = "\n".join(problems)
    if problems and not (skip_bad_records and sizes):
        raise QfsumError(
            f"{name} has bad records. Fix them, or set 'skip_bad_records' to true:\n{report}"
        )
    if not sizes:
        raise QfsumError(f"{name} has no records")
    summary = (np.array(sizes, dtype=np.int32).tobytes(), skipped, report)
    database.execute("INSERT INTO summary VALUES (?, ?, ?)", summary)
    database.commit()
