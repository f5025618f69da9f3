"""Writes a run's results, so that neither they nor an earlier output can be lost."""

import itertools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from qfsum_plugin.errors import QfsumError, printable
from qfsum_plugin.extraction.results import Failure, Summary
from qfsum_plugin.files import atomic, open_output, replace


@dataclass
class Tally:
    """Reports each failure as it comes, and their count at the end."""

    records: int = 0
    failed: int = 0
    bad_sources: int = 0
    unanswered: int = 0

    def count(self, result: Summary | Failure) -> Summary | Failure:
        self.records += 1
        if isinstance(result, Failure):
            self.failed += 1
        else:
            self.bad_sources += len(result.failures)
            self.unanswered += not result.summary
        for failure in [result] if isinstance(result, Failure) else result.failures:
            print(f"error: {printable(failure.error)}", file=sys.stderr)
        return result

    def finish(self) -> None:
        if self.unanswered:
            among = f" in {self.unanswered} of {self.records} records" if self.records > 1 else ""
            print(f"Nothing answers the query{among}.", file=sys.stderr)
        if self.failed:
            raise QfsumError(f"{self.failed} of {self.records} records failed")
        if self.bad_sources:
            raise QfsumError(f"{self.bad_sources} of the sources could not be read")


@contextmanager
def write_results(path: Path, tally: Tally) -> Iterator[IO[str]]:
    """Only a finished run with something to show replaces `path`."""
    if path.is_dir():
        raise QfsumError(f"{path} is a folder; name a file to write")
    with atomic(path) as partial:
        try:
            with open_output(partial) as file:
                yield file
        except BaseException:
            if partial != path and tally.records > tally.failed:
                replace(partial, kept := _spare_name(path), like=path)
                print(
                    printable(f"Stopped early. The results so far are in {kept}"), file=sys.stderr
                )
            raise
        if partial != path and tally.failed == tally.records and path.exists():
            problem = f"{tally.failed} of {tally.records} records failed"
            raise QfsumError(f"{problem}, so {path} was left as it was")


def _spare_name(path: Path) -> Path:
    stem, dot, suffixes = path.name.partition(".")
    labels = itertools.chain(["partial"], map("partial-{}".format, itertools.count(2)))
    names = (path.with_name(f"{stem}.{label}{dot}{suffixes}") for label in labels)
    return next(name for name in names if not name.exists(follow_symlinks=False))
