"""Tables for a terminal, Markdown or LaTeX, in which users' text stays text."""

import re
from collections.abc import Sequence

from qfsum_plugin.errors import printable
from qfsum_plugin.text.lines import width

_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    # After a row's \\, LaTeX would read [ or * as that command's option.
    | {mark: f"{{{mark}}}" for mark in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


def format_table(rows: Sequence[Sequence[str]], style: str = "table") -> str:
    """The first row is the header. Only the first column may hold users' text."""
    cells = [[printable(" ".join(row[0].split())), *row[1:]] for row in rows]
    return {"table": _plain, "markdown": _markdown, "latex": _latex}[style](cells)


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a cell that opens as a formula does, unless an apostrophe leads."""
    return printable(f"'{text}" if _FORMULA.match(text) else text)


def _plain(cells: list[list[str]]) -> str:
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * size for size in widths])
    return "\n".join(
        "  ".join(c + " " * (size - width(c)) for c, size in zip(row, widths, strict=True)).rstrip()
        for row in cells
    )


def _markdown(cells: list[list[str]]) -> str:
    for row in cells:
        row[0] = re.sub(r"[\\`*<>\[\]|&~]|\b_|_\b", r"\\\g<0>", row[0])
    cells.insert(1, ["---"] * len(cells[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _latex(cells: list[list[str]]) -> str:
    def line(row: list[str]) -> str:
        name = re.sub("-(?=-)", "-{}", row[0].translate(_LATEX))  # Two hyphens would make a dash.
        figures = (re.sub("^[-+<]", r"$\g<0>$", cell).replace("±", r"$\pm$") for cell in row[1:])
        return " & ".join([name, *figures]) + r" \\"

    header, *body = map(line, cells)
    opening = rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}"
    return "\n".join(
        [opening, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    )
