"""Tables for a terminal or for Markdown."""

import re
from collections.abc import Sequence

from qfsum_plugin.errors import printable
from qfsum_plugin.text.lines import width


def format_table(rows: Sequence[Sequence[str]], markdown: bool = False) -> str:
    """The first row is the header. Only the first column may hold users' text."""
    cells = [[printable(" ".join(row[0].split())), *row[1:]] for row in rows]
    if markdown:
        for row in cells:
            row[0] = re.sub(r"[\\`*<>\[\]|&~]|\b_|_\b", r"\\\g<0>", row[0])
        cells.insert(1, ["---"] * len(cells[0]))
        return "\n".join(f"| {' | '.join(row)} |" for row in cells)
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * size for size in widths])
    return "\n".join(
        "  ".join(c + " " * (size - width(c)) for c, size in zip(row, widths, strict=True)).rstrip()
        for row in cells
    )
