"""JSON Lines: one record a line."""

import json
from collections.abc import Iterable, Iterator

from qfsum_plugin.corpora.record import NOT_UTF8, Row
from qfsum_plugin.corpora.textfile import MAX_LINE_LENGTH, at_line


def read_jsonl(lines: Iterable[str], path: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip("\0 \t\n"):
            yield parse_line(line, at_line(path, number))


def parse_line(line: str, where: str = "") -> Row:
    if len(line) > MAX_LINE_LENGTH:
        return Row(where=where, problem=f"the line is over {MAX_LINE_LENGTH:,} characters long")
    try:
        # Joining files leaves byte-order marks in the middle.
        fields = json.loads(line.lstrip("\ufeff").strip(), strict=False)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        problem = f"not valid JSON: {cause}; put one whole record on each line"
        return Row(where=where, problem=NOT_UTF8 if "\0" in line else problem)
    except ValueError, RecursionError:
        return Row(
            where=where, problem="not valid JSON: nested too deeply, or a number is too long"
        )
    if not isinstance(fields, dict):
        return Row(where=where, problem='each line must be one object, like {"document": "..."}')
    return Row(fields, where)


def dump_line(fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False).translate(_ESCAPED) + "\n"


# Legal in JSON as they are, but they end a line for some readers or steer a terminal.
_ESCAPED = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), *range(0x2028, 0x202F))}
