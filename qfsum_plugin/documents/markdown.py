"""Markdown: its prose, without front matter, code blocks or markup."""

import re
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.footnote import footnote_plugin

from qfsum_plugin.documents import markup
from qfsum_plugin.documents.converted import Converted
from qfsum_plugin.documents.decoding import decode
from qfsum_plugin.documents.limits import check_text_length, read_bytes
from qfsum_plugin.documents.writer import Writer

MAX_MEGABYTES = 50

_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+) *\n((?:#.*\n)*[\w\"'-]+ *[:=].*\n(?:.*\n)*?)(?:\1|\.\.\.) *$", re.MULTILINE
)
_TITLE = re.compile(r"^title *[:=] *[\"']?([^>|\s].*)", re.MULTILINE)
_EMBEDDED_FILE = re.compile(r";base64,[\w+/=]+")
# Common additions that the parser would leave in the text.
_EXTENSIONS = re.compile(
    r"""\n:::.* | \n\$\$[^$]+\$\$ | \n\[(?:TOC|toc)\]    # containers, formulas, contents
      | \[(?<=>[ ]\[)![A-Za-z]+\]                       # alerts
      | \[(?<=[-*+][ ]\[)[ xX]\](?=[ ])                 # task lists
      | \{\#[\w-]+\} | \{\{[<%][^{}]*\}\} | \{%[^{}]*%\}  # anchors and template tags
      | !\[\[[^][]*\]\]                                 # embedded notes""",
    re.VERBOSE,
)
_WIKI_LINK = re.compile(r"\[\[(?:[^][|\n]*\|)?([^][|\n]+)\]\](?![(\[])")
# CommonMark leaves the stars in **注意：**请先备份, where no space follows them.
_UNPARSED_BOLD = re.compile(r"\*\*(?=[^\s*])(?=[^*\n]*?[^\x00-\x7f])([^*\n]++)\*\*")
_NOT_PROSE = (
    "//pre | //*[@class='footnote-ref' or @class='footnote-backref' or @class='admonition-title']"
)

PARSER = MarkdownIt().enable(["table", "strikethrough"]).use(footnote_plugin).use(admon_plugin)


def read(path: Path) -> Iterator[Converted]:
    source, title = _EMBEDDED_FILE.sub("", decode(read_bytes(path, MAX_MEGABYTES))), ""
    check_text_length(len(source) // 2)  # Before the slow parsing; half may be markup.
    if front := _FRONT_MATTER.match(source):
        source = source[front.end() :]
        title = found[1].rstrip("\"' ") if (found := _TITLE.search(front[2])) else ""
    source = _WIKI_LINK.sub(r"\1", _EXTENSIONS.sub(_blank, f"\n{source}"))
    html = _UNPARSED_BOLD.sub(r"\1", PARSER.render(source))
    writer = Writer()
    for text, is_heading in markup.tree_blocks(markup.parse(html, _NOT_PROSE)):
        (writer.heading if is_heading else writer.paragraph)(text)
    yield writer.finish(title, "there is no prose in it")


def _blank(match: re.Match[str]) -> str:
    return "\n" if match[0].startswith("\n") else ""
