"""A data set for training or evaluation: files, joined titles and filters."""

import functools
import hashlib
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qfsum_plugin.corpora import lcsts
from qfsum_plugin.corpora.held_out import document_key, held_out_documents
from qfsum_plugin.corpora.reading import is_url_list, read_rows, split_archive_path, split_paths
from qfsum_plugin.corpora.request import number
from qfsum_plugin.corpora.row import Row, as_row
from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.files import suffix
from qfsum_plugin.settings import Settings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus(Settings):
    """
    # Parameters

    path : Any path that `read_rows` takes.
    titles : A table of `id`, `title` and `captions`, joined to the records by id.
    min_rating : Leave out records rated lower. Unrated ones stay.
    exclude : Leave out records whose document is also in this data set.
    max_records : Take only the first ones.
    lcsts_custom : Without `min_rating`, still leave out the LCSTS pairs rated under 3.
    part : Of the records that the rest leave, only those `kept` for training or `held_out` of it.
    read : Gives a path's records, for a format of the user's own. No config can set it.
    """

    path: str
    titles: str | None = None
    min_rating: float | None = None
    exclude: str | None = None
    max_records: int | None = None
    lcsts_custom: bool = False
    part: str | None = None
    read: Callable[[str], Iterable[Mapping[str, Any]]] = field(default=read_rows, repr=False)

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each kept row, with its number in the data set."""
        if self.part is None:
            yield from self._filtered_rows()
            return
        check_choice("part", self.part, ("kept", "held_out"))
        held_out, wanted = self._held_out, self.part == "held_out"
        if wanted and not held_out:
            raise QfsumError(
                f"{self.path} has too few documents to hold one out for validation. "
                "Give validation data, or set 'hold_out' to false"
            )
        for position, row in self._filtered_rows():
            if (document_key(row) in held_out) == wanted:
                yield position, row

    @functools.cached_property
    def _held_out(self) -> frozenset[bytes]:
        return held_out_documents(row for _, row in self._filtered_rows())

    def _filtered_rows(self) -> Iterator[tuple[int, Row]]:
        titles = _titles_by_id(self.titles) if self.titles else {}
        excluded = set(map(document_key, self._rows_in(self.exclude))) if self.exclude else set()
        empty_stories = low_rated = kept = untitled = 0
        for position, row in enumerate(self._rows_in(self.path), 1):
            if kept == self.max_records:
                break
            if suffix(row.where) == ".story" and row.get("document") == "":
                empty_stories += 1  # The official corpus has over a hundred.
            elif not self._is_rated_well(row):
                low_rated += 1
            elif not (excluded and document_key(row) in excluded):
                for name, value in titles.get(str(row.id), {}).items():
                    row[name] = row.get(name) or value
                kept += 1
                untitled += str(row.id) not in titles
                yield position, row
        if self.titles and untitled:
            message = "%s has a row for only %d of the %d records in %s"
            logger.warning(message, self.titles, kept - untitled, kept, self.path)
        if low_rated:
            least = lcsts.MIN_RATING if self.min_rating is None else self.min_rating
            logger.warning("Left out %d records of %s rated under %g", low_rated, self.path, least)
        if empty_stories:
            logger.warning("Left out %d stories of %s that have no text", empty_stories, self.path)

    def _rows_in(self, path: str) -> Iterator[Row]:
        return map(as_row, self.read(path))

    def _is_rated_well(self, row: Row) -> bool:
        if row.get("rating") in (None, ""):
            return True
        least = self.min_rating
        if least is None and self.lcsts_custom and lcsts.is_lcsts(row):
            least = lcsts.MIN_RATING
        if least is None:
            return True
        rating = number(row, "rating")
        if math.isnan(rating):
            row.problem = f"the rating must be a number, not {row['rating']!r:.60}"
        return not rating < least

    def fingerprint(self) -> str:
        """Changes whenever any row does, including the stories that a URL list points to."""
        filters = (self.min_rating, self.lcsts_custom, self.max_records, not self.titles)
        digest = hashlib.sha256(f"{filters!r}{self.part or ''}".encode())
        if self.read is not read_rows:  # The user's code may change while the files do not.
            for _, row in self.rows():
                digest.update(ascii(row).encode())
            return digest.hexdigest()
        for paths in filter(None, (self.path, self.titles, self.exclude)):
            for path in split_paths(paths):
                file, inner_folder = split_archive_path(path)
                if Path(file).is_file() and not is_url_list(file):
                    with open(file, "rb") as content:
                        digest.update(hashlib.file_digest(content, "sha256").digest())
                    digest.update(repr((Path(file).suffixes, inner_folder)).encode())
                else:
                    for row in read_rows(path):
                        digest.update(ascii(row).encode())
            digest.update(b"\0")
        return digest.hexdigest()


def _titles_by_id(path: str) -> dict[str, dict[str, object]]:
    table = {}
    for position, row in enumerate(read_rows(path, required_column="id"), 1):
        if row.problem or row.id is None:
            raise QfsumError(row.explain(position, row.problem or "'id' is missing"))
        table[str(row.id)] = {name: row.get(name) for name in ("title", "captions")}
    return table
