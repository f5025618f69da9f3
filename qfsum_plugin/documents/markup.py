"""The text of an HTML tree, for web pages, Markdown and mail."""

from collections.abc import Iterator

from lxml import etree

from qfsum_plugin.documents.writer import one_line, table_row

type Element = etree._Element

# Each set has HTML's names, then trafilatura's.
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "head"}
_BREAKS = {"br", "lb"}
_ROWS = {"tr", "row"}
_BLOCKS = {
    *("p", "div", "li", "ul", "ol", "dl", "dt", "dd", "blockquote", "pre", "hr", "address"),
    *("table", "caption", "td", "th", "section", "article", "details", "summary", "figcaption"),
    *("list", "item", "quote", "cell"),
    *_HEADINGS,
    *_ROWS,
}
_UNSEEN = {"script", "style", "title", "template", "svg", "del", "s", "strike", "rt"}


def parse(html: str, unwanted: str) -> Element:
    """The tree, less the elements that the XPath `unwanted` selects."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    root = etree.fromstring(f"<div></div>{html}".encode(errors="replace"), parser)
    for element in root.xpath(unwanted):
        element.clear(keep_tail=True)
    return root


def tree_blocks(root: Element) -> Iterator[tuple[str, bool]]:
    """Each block's text, with a line break for each <br>, and whether it is a heading."""
    lines: list[list[str]] = [[]]
    walk = etree.iterwalk(root, ("start", "end"))
    for event, element in walk:
        tag = element.tag
        if tag in _BLOCKS or element is root:
            if text := "\n".join([one_line("".join(line)) for line in lines]).strip():
                yield text, event == "end" and tag in _HEADINGS
            lines = [[]]
        if event == "end":
            lines[-1].append(element.tail or "")
        elif tag in _UNSEEN:
            walk.skip_subtree()
        elif tag in _ROWS and _holds_data(element):
            walk.skip_subtree()
            yield table_row(map(_cell_text, element)), False
        elif tag in _BREAKS:
            lines.append([])
        else:
            lines[-1].append(element.text or "")


def _holds_data(row: Element) -> bool:
    """Pages and mail also use tables for layout, with whole articles in a cell."""
    return len(row) > 1 and not any(_has_paragraphs(cell) for cell in row if len(cell))


def _has_paragraphs(cell: Element) -> bool:
    parts = cell.iterdescendants(*_BLOCKS, *_BREAKS)
    return next(parts, None) is not None and next(parts, None) is not None


def _cell_text(cell: Element) -> str:
    return " ".join(text for text, _ in tree_blocks(cell)) if len(cell) else cell.text or ""
