"""A progress bar that appears only on a terminal, and only for long work."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def progress[Item](
    items: Iterable[Item], name: str = "", total: int | None = None
) -> Iterable[Item]:
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, name, total, leave=False, unit=" documents", delay=1)
