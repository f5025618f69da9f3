"""A record's fields as they were read, under the names that qfsum uses."""

import math
import re
from collections.abc import Mapping
from typing import Any

from qfsum_plugin.documents import Converted

# The names that public copies of CNN/DailyMail, LCSTS and SQuAD use.
ALIASES = {
    **dict.fromkeys(("article", "text", "content", "short_text", "context"), "document"),
    "question": "query",
    "highlights": "summary",
    "caption": "captions",
    "human_label": "rating",
}
# Beside the field's own name, these are a record's other data, such as a question's background.
_GIVES_WAY = ("context", "question")
SURROGATE = re.compile("[\ud800-\udfff]")

Id = str | int | float | None


class Row(dict[str, Any]):
    """The fields, with their place in a file and any problem in reading them.

    `names` holds each field's name as it was written.
    """

    converted: Converted | None = None

    def __init__(
        self, fields: Mapping[str, Any] | None = None, where: str = "", problem: str = ""
    ) -> None:
        super().__init__()
        self.where = where
        self.problem = problem
        self.names: dict[str, str] = {}
        written = [
            (str(name).strip().lower(), name, value) for name, value in (fields or {}).items()
        ]
        filled = {key for key, _, value in written if is_given(value)}
        for key, name, value in written:
            field = ALIASES.get(key, key)
            if key in _GIVES_WAY and field in filled:
                continue
            if not is_given(self.get(field)):
                self[field], self.names[field] = value, name
            elif field in ALIASES.values() and is_given(value) and str(value) != str(self[field]):
                both = f"{self.names[field]!r} and {name!r}"
                self.problem = self.problem or f"{both} both stand for the {field}; remove one"

    def explain(self, number: int, problem: object, noun: str = "record") -> str:
        return f"{noun} {number}: {problem}" + (f" ({self.where})" if self.where else "")

    @property
    def id(self) -> Id:
        value = self.get("id")
        if isinstance(value, float):
            return value if math.isfinite(value) else None
        if value is None or isinstance(value, int):
            return value
        return SURROGATE.sub("\ufffd", str(value))


class PlainText(Row):
    """A whole file taken as one document."""


def as_row(document: object, query: str | None = None) -> Row:
    """A record, a text or a list of sentences, with `query` unless it has its own."""
    if not isinstance(document, Row):
        document = Row(document if isinstance(document, Mapping) else {"document": document})
    if is_given(query) and not document.get("query"):
        document["query"] = query
    return document


def is_given(value: object) -> bool:
    return value is not None and not (isinstance(value, str) and not value)
