"""The self-contained HTML page: the summary, linked to its place in the scored text below."""

import html
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from qfsum_plugin.errors import printable
from qfsum_plugin.extraction.results import GAP_MARK, Failure, Sentence, Summary
from qfsum_plugin.text.lines import unwrap
from qfsum_plugin.text.words import is_chinese


def render(results: Iterable[Summary | Failure]) -> Iterator[str]:
    yield Path(__file__).with_name("page_head.html").read_text(encoding="utf-8")
    for number, result in enumerate(results, 1):
        yield f'<article id="d{number}">\n<h1>{_text(_name(result, number))}</h1>\n'
        if isinstance(result, Failure):
            yield f'<p class="error">{_text(result.error)}</p>\n'
        else:
            yield from _summary(result, f"d{number}")
            yield from _full_text(result, f"d{number}")
        yield "</article>\n"
    yield "</body>\n</html>\n"


def _name(result: Summary | Failure, number: int) -> object:
    if result.id not in (None, "-"):
        return result.id
    sources = {s.source for s in result.sentences} if isinstance(result, Summary) else set()
    return f"Summary of {len(sources):,} sources" if len(sources) > 1 else f"Document {number}"


def _summary(result: Summary, anchor: str) -> Iterator[str]:
    if result.query:
        yield f'<p class="query">Query: <strong>{_text(result.query)}</strong></p>\n'
    for failure in result.failures:
        yield f'<p class="error">Left out: {_text(failure.error)}</p>\n'
    if not result.selected:
        yield '<p class="summary">Nothing answers the query.</p>\n'
        return
    yield '<ul class="summary">\n'
    for position, sentence in enumerate(result.sentences):
        if sentence.selected:
            gap = f"{GAP_MARK} " if sentence.after_gap else ""
            place = sentence.place or f"sentence {sentence.index + 1}"
            cited = ", ".join(filter(None, (_source(sentence), place)))
            yield (
                f'<li>{gap}<a href="#{anchor}-{position}"{_language(sentence.text)}>'
                f"{_text(sentence.text)}</a> <cite>{_text(cited)}</cite>\n"
            )
    yield "</ul>\n"


def _full_text(result: Summary, anchor: str) -> Iterator[str]:
    has_relevance = any(sentence.relevance is not None for sentence in result.sentences)
    scores = ("salience", "relevance") if has_relevance else ("salience",)
    labels = "".join(f'<th class="{name}">{name.title()}' for name in scores)
    for source, group in itertools.groupby(enumerate(result.sentences), lambda x: _source(x[1])):
        yield f"<h2>{_text(source or 'Full text')}</h2>\n"
        yield f"<table>\n<thead><tr><th>#<th>Sentence{labels}</thead>\n"
        place = ""
        for position, sentence in group:
            text = _text(sentence.text)
            if sentence.selected:
                text = f'<mark>{text}</mark> <a class="back" href="#{anchor}">summary ↑</a>'
            if sentence.place != place:
                place = sentence.place
                text = f"<cite>{place}</cite> {text}"
            yield (
                f'<tr id="{anchor}-{position}"><td>{sentence.index + 1}'
                f"<td{_language(sentence.text)}>{text}"
                f"{''.join(_bar(name, getattr(sentence, name)) for name in scores)}\n"
            )
        yield "</table>\n"


def _source(sentence: Sentence) -> str:
    if sentence.source is None:
        return ""
    return sentence.source if isinstance(sentence.source, str) else f"source {sentence.source}"


def _text(value: object) -> str:
    return html.escape(printable(unwrap(str(value))))


def _language(text: str) -> str:
    """Without it, a browser may draw Chinese characters in their Japanese forms."""
    return ' lang="zh"' if is_chinese(text) else ""


def _bar(name: str, score: float | None) -> str:
    if score is None:
        return "<td>–"
    return f'<td class="{name}">{score:.2f}<div class="bar" style="--score:{score:.0%}"></div>'
