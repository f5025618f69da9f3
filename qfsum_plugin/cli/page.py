"""The self-contained HTML page: every sentence with its scores, and the chosen ones marked."""

import html
from collections.abc import Iterable, Iterator
from pathlib import Path

from qfsum_plugin.errors import printable
from qfsum_plugin.runtime.summarizer import Failure, Sentence, Summary
from qfsum_plugin.text.words import is_chinese


def _text(value: object) -> str:
    return html.escape(printable(" ".join(str(value).split())))


def render(results: Iterable[Summary | Failure]) -> Iterator[str]:
    yield Path(__file__).with_name("page_head.html").read_text(encoding="utf-8")
    for number, result in enumerate(results, 1):
        name = f"Document {number}" if result.id in (None, "-") else result.id
        yield f"<article>\n<h1>{_text(name)}</h1>\n"
        if isinstance(result, Failure):
            yield f'<p class="error">{_text(result.error)}</p>\n'
        else:
            yield from _summary(result)
        yield "</article>\n"
    yield "</body>\n</html>\n"


def _summary(result: Summary) -> Iterator[str]:
    language = "zh" if is_chinese(result.summary) else "en"
    if result.query:
        yield f'<p class="query">Query: <strong>{_text(result.query)}</strong></p>\n'
    yield f'<p class="summary" lang="{language}">{_text(result.summary)}</p>\n'
    yield f'<table lang="{language}">\n'
    yield "<thead><tr><th>#<th>Sentence<th>Salience<th>Relevance</thead>\n"
    yield from map(_row, result.sentences)
    yield "</table>\n"


def _row(sentence: Sentence) -> str:
    text = _text(sentence.text)
    return (
        f"<tr><td>{sentence.index + 1}<td>{f'<mark>{text}</mark>' if sentence.selected else text}"
        f"{_bar('salience', sentence.salience)}{_bar('relevance', sentence.relevance)}\n"
    )


def _bar(name: str, score: float | None) -> str:
    if score is None:
        return "<td>–"
    return f'<td>{score:.2f}<div class="bar {name}"><div style="width:{score:.0%}"></div></div>'
