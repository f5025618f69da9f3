"""Other systems' summaries, read from a file and joined to the records by id."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.corpora.record import Record
from qfsum_plugin.corpora.row import PlainText, Row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.evaluation.dataset import Item
from qfsum_plugin.evaluation.systems import Output
from qfsum_plugin.text.lines import unwrap


def read_outputs(path: Path, items: Sequence[Item]) -> list[Output]:
    """One for each item. The file may hold more, as when the data set is a sample or filtered."""
    wanted = _by_id((item.number, item.row) for item in items)
    found = _by_id(enumerate(read_rows(str(path), required_column="summary"), 1))
    if missing := [key for key in wanted if key not in found]:
        raise QfsumError(
            f"{path} has no summary for {len(missing):,} of the {len(items):,} records, "
            f"such as id {missing[0]!r}"
        )
    outputs = []
    for item in items:
        number, row = found[str(item.row.id)]
        try:
            outputs.append(_parse(row, item))
        except QfsumError as error:
            raise QfsumError(row.explain(number, error)) from error
    return outputs


def _by_id(rows: Iterable[tuple[int, Row]]) -> dict[str, tuple[int, Row]]:
    """Ids are compared as text, since a table cannot tell 7 from "7"."""
    joined: dict[str, tuple[int, Row]] = {}
    for number, row in rows:
        if isinstance(row, PlainText):
            raise QfsumError(f"{row.where} must be JSON Lines or a table, with 'id' and 'summary'")
        if row.problem or row.id is None:
            problem = row.problem or "'id' is missing, and summaries are joined to records by id"
            raise QfsumError(row.explain(number, problem))
        if (key := str(row.id)) in joined:
            raise QfsumError(row.explain(number, f"id {key!r} repeats record {joined[key][0]}'s"))
        joined[key] = number, row
    return joined


def _parse(row: Row, item: Item) -> Output:
    if row.get("summary") is None:
        cause = f"; the system said: {row['error']}" if row.get("error") else ""
        raise QfsumError(f"'summary' is missing{cause}")
    if (own := _from_prediction(row, item)) is not None:
        return own
    # It is checked and split exactly as the reference is.
    sentences = Record.parse(Row({"document": "-", "summary": row["summary"]})).summary
    chosen = _find_units(sentences, item.units)
    return Output(sentences) if chosen is None else Output.extract(item.units, chosen)


def _from_prediction(row: Row, item: Item) -> Output | None:
    """What `qfsum summarize` and `allennlp predict` write also has the choice and the relevance."""
    sentences = row.get("sentences")
    if not (sentences and isinstance(sentences, list)) or not all(
        isinstance(each, dict)
        and isinstance(each.get("text"), str)
        and isinstance(each.get("selected"), bool)
        and isinstance(each.get("relevance"), int | float | None)
        for each in sentences
    ):
        return None
    texts = [unwrap(each["text"]) for each in sentences]
    chosen = {index for index, each in enumerate(sentences) if each["selected"]}
    output = Output.extract(texts, chosen, (each.get("relevance") for each in sentences))
    if texts == list(map(unwrap, item.units)):
        return output
    return Output(output.sentences, _find_units(output.sentences, item.units), output.confidence)


def _find_units(sentences: Sequence[str], units: Sequence[str]) -> set[int] | None:
    """The units that make up the summary, if it is nothing else. Spacing does not count."""

    def squeeze(text: str) -> str:
        return "".join(unwrap(text).split())

    texts = list(map(squeeze, units))
    longest_first = sorted(
        filter(texts.__getitem__, range(len(units))), key=lambda i: -len(texts[i])
    )
    summary, position = "".join(map(squeeze, sentences)), 0
    chosen: set[int] = set()
    while position < len(summary):
        matches = (i for i in longest_first if summary.startswith(texts[i], position))
        index = next((i for i in matches if i not in chosen), None)
        if index is None:
            return None
        chosen.add(index)
        position += len(texts[index])
    return chosen
