"""What a caller gets back: a summary with all its sentences, or a failure."""

from dataclasses import dataclass, field
from typing import Any

from qfsum_plugin.corpora.row import Id
from qfsum_plugin.text.lines import unwrap

GAP_MARK = "[…]"


@dataclass(frozen=True)
class Sentence:
    """One sentence or clause. `start` and `end` are None if the document came as a list.

    # Parameters

    source : Among several documents, this one's id, or else its position from 0.
    page : In a PDF, the page on which the sentence starts, from 1.
    time : In subtitles, the seconds from the start of the recording.
    after_gap : The sentence is chosen, but leans on the one before it, which is not.
        The summary then has `GAP_MARK` in front of it.
    """

    index: int
    text: str
    start: int | None
    end: int | None
    salience: float | None
    relevance: float | None
    score: float | None
    selected: bool
    source: Id = None
    page: int | None = None
    time: float | None = None
    after_gap: bool = False

    @property
    def place(self) -> str:
        """Where a person would look for it, such as `p. 3` or `1:02:05`. Empty if unknown."""
        if self.time is not None:
            minutes, seconds = divmod(int(self.time), 60)
            hours, minutes = divmod(minutes, 60)
            return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
        return "" if self.page is None else f"p. {self.page}"

    @property
    def as_quoted(self) -> str:
        """As a summary shows it: on one line, and with the mark if it follows a gap."""
        return f"{GAP_MARK} {unwrap(self.text)}" if self.after_gap else unwrap(self.text)

    def to_json(self) -> dict[str, Any]:
        fields = dict(vars(self))
        for name in ("source", "page", "time"):
            if fields[name] is None:
                del fields[name]
        if not self.after_gap:
            del fields["after_gap"]
        return fields


@dataclass(frozen=True)
class Failure:
    """Stands in for the summary of a bad record."""

    id: Id
    error: str

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "error": self.error}


@dataclass(frozen=True)
class Summary:
    """`summary` is the chosen sentences in document order; `sentences` lists all of them.

    # Parameters

    document : For a converted file, the extracted text, to which the offsets refer.
    documents : The same for each converted file among several, by `source`.
    failures : Among several documents, those that were left out as bad.
    extras : What a subclass of the model adds to its output, by name.
    """

    id: Id
    summary: str
    sentences: list[Sentence]
    query: str = ""
    document: str | None = None
    documents: dict[Id, str] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)

    @property
    def selected(self) -> list[Sentence]:
        return [sentence for sentence in self.sentences if sentence.selected]

    def __str__(self) -> str:
        return self.summary

    def to_json(self) -> dict[str, Any]:
        sentences = [sentence.to_json() for sentence in self.sentences]
        where_they_apply = {
            "document": self.document,
            "documents": [{"id": key, "document": text} for key, text in self.documents.items()],
            "failures": [failure.to_json() for failure in self.failures],
        }
        always = {"id": self.id, "summary": self.summary, "sentences": sentences}
        return always | {k: v for k, v in where_they_apply.items() if v} | self.extras
