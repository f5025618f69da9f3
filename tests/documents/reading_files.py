"""Shortcuts for the tests of the readers."""

from qfsum_plugin.documents import read_documents


def convert(path, content=None, encoding="utf-8"):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    (document,) = read_documents(path)
    return document


def blocks(document):
    return document.text.split("\n\n")


def headings(document):
    return [document.text[start:end] for start, end in document.headings]


def mark_at(document, marks, words):
    """The page or time at which `words` start."""
    return [value for offset, value in marks if offset <= document.text.index(words)][-1]
