"""Saved web pages: the main text, without menus, comments or code listings."""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

from qfsum_plugin.documents.converted import Converted
from qfsum_plugin.documents.decoding import decode
from qfsum_plugin.documents.limits import check_limit, read_bytes
from qfsum_plugin.documents.markup import Element, tree_blocks
from qfsum_plugin.documents.writer import Writer, is_finished
from qfsum_plugin.text.words import count_words

with warnings.catch_warnings(action="ignore"):  # About proxies for downloads, which we never make.
    import trafilatura

MAX_MEGABYTES = 50
MAX_TAGS = 500_000
_MAX_BYLINES, _MAX_BYLINE_WORDS = 12, 8

# Without a handler, Python prints the library's log beside our own message.
logging.getLogger("trafilatura").addHandler(logging.NullHandler())


def read(path: Path) -> Iterator[Converted]:
    data = read_bytes(path, MAX_MEGABYTES)
    check_limit("the page", data.count(b"<"), MAX_TAGS, "tags")
    html = decode(data)
    # The library refuses a fragment, such as a lone paragraph.
    page: Element = trafilatura.load_html(
        html if "<html" in html[:9999].lower() else f"<html>{html}"
    )
    title, writer = _title(page), Writer()
    for element in list(filter(_is_not_prose, page.iter("nav", "figcaption", "pre", "sup"))):
        element.clear(keep_tail=True)
    found = trafilatura.bare_extraction(page, include_comments=False)
    if isinstance(found, trafilatura.settings.Document):
        _write(list(tree_blocks(found.body)), writer)
    yield writer.finish(title, "the page has no main text; scripts are not run")


def _is_not_prose(element: Element) -> bool:
    """A <pre> counts if it is a code listing, and a <sup> if it links to a footnote."""
    if element.tag == "sup":
        return any(link.get("href", "").startswith("#") for link in element.iter("a"))
    return element.tag != "pre" or element.find("code") is not None


def _write(blocks: list[tuple[str, bool]], writer: Writer) -> None:
    """The author, date and section above an article's first sentence count as headings."""
    sentences = (n for n, (text, _) in enumerate(blocks[:_MAX_BYLINES]) if is_finished(text))
    opening = next(sentences, 0)
    for number, (text, is_heading) in enumerate(blocks):
        is_byline = number < opening and count_words(text) <= _MAX_BYLINE_WORDS
        (writer.heading if is_heading or is_byline else writer.paragraph)(text)


def _title(page: Element) -> str:
    """The headline where the page's title repeats it, since the title adds the site's name."""
    title = " ".join((page.findtext(".//title") or "").split())
    headlines = (" ".join("".join(each.itertext()).split()) for each in page.iter("h1"))
    repeated = [each for each in headlines if each in title and 3 * len(each) > len(title)]
    return max(repeated, key=len, default=title)
