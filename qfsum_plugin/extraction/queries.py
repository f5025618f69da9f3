"""Tells a question from a topic, and fits a long query into its share of a window."""

import re

from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.text import units

# These ask who, when or how, which a yes or a no cannot settle.
OPEN_QUESTION = re.compile(
    r"\b(?:who|whom|whose|what|when|where|which|why|how)\b"
    r"|什[么麼]|怎|[如为為]何|何[时時处處地人种種]|哪|[谁誰]|多[少久]|[几幾][个個岁歲点點天年月]",
    re.IGNORECASE,
)
_OTHER_QUESTION = re.compile(
    r"[?？吗嗎]|是否|^(?:is|are|was|were|do|does|did|can|could|should|would|has|have) ",
    re.IGNORECASE,
)


def is_question(query: str) -> bool:
    """People often leave the question mark out, so question words count too."""
    return bool(OPEN_QUESTION.search(query) or _OTHER_QUESTION.search(query))


def fit_query(query: str, ids: list[int], room: int, subwords: Subwords) -> list[int]:
    """At most `room` of `ids`, the query's tokens, with background giving way to the request.

    Questions are kept first. Then come the last sentence and the first, where requests stand.
    """
    if len(ids) <= room:
        return ids
    sentences = [query[start:end] for start, end in units.split(query)]
    encoded, last = subwords.encode(sentences), len(sentences) - 1

    def priority(index: int) -> tuple[bool, ...]:
        text = sentences[index]
        return bool(re.search("[?？]", text)), index == last, index == 0, is_question(text)

    kept: dict[int, list[int]] = {}
    for index in sorted(range(last, -1, -1), key=priority, reverse=True):
        kept[index] = _both_ends(encoded[index], room)
        room -= len(kept[index])
    return [token for index in sorted(kept) for token in kept[index]]


def _both_ends(ids: list[int], room: int) -> list[int]:
    if len(ids) <= room:
        return ids
    return ids[: room // 3] + ids[len(ids) - (room - room // 3) :]
