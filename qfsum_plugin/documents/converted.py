"""What every format is turned into."""

from dataclasses import dataclass, field


@dataclass
class Converted:
    """The text of a file. Each paragraph, list item, heading or table row is one line of `text`,
    and a blank line separates them.

    `pages` and `times` say, in order, at which offset each page or subtitle cue starts, and
    `headings` are spans of `text`. `name` tells the messages of a mailbox apart. `problem` says
    why one of them could not be read; its `text` is then empty.
    """

    text: str
    title: str = ""
    name: str = ""
    pages: list[tuple[int, int]] = field(default_factory=list)
    times: list[tuple[int, float]] = field(default_factory=list)
    headings: list[tuple[int, int]] = field(default_factory=list)
    problem: str = ""
