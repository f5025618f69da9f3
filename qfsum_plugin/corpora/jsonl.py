"""JSON Lines, with one record a line, and JSON, with one record or an array of them."""

import json
import re
from collections.abc import Iterable, Iterator

from qfsum_plugin.corpora.record import NOT_UTF8
from qfsum_plugin.corpora.row import Row
from qfsum_plugin.corpora.textfile import MAX_LINE_LENGTH, at_line, shown
from qfsum_plugin.errors import QfsumError

MAX_JSON_LENGTH = 200_000_000
_TOO_DEEP = "not valid JSON: nested too deeply, or a number is too long"
_AN_OBJECT = 'must be one object, like {"document": "..."}'
_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def read_jsonl(lines: Iterable[str], path: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip("\0 \t\n"):
            yield parse_line(line, at_line(path, number))


def read_json(lines: Iterable[str], path: str) -> Iterator[Row]:
    """Item by item, so that each has its line, and damage spares those before it."""
    text = _whole(lines, path)
    decoder = json.JSONDecoder(strict=False)
    position, counted, number, in_array = 0, 0, 1, False
    while (position := _BETWEEN_ITEMS.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        number, counted = number + text.count("\n", counted, position), position
        if text[position] == ("]" if in_array else "["):
            position, in_array = position + 1, not in_array
            continue
        where = at_line(path, number)
        try:
            fields, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            problem = f"{_invalid(error)}; nothing from line {number} on was read"
            raise QfsumError(f"{at_line(path, error.lineno)}: {problem}") from error
        except (ValueError, RecursionError) as error:
            raise QfsumError(f"{where}: {_TOO_DEEP}") from error
        is_record = isinstance(fields, dict)
        yield Row(fields, where) if is_record else Row(None, where, f"each item {_AN_OBJECT}")
    if in_array:
        raise QfsumError(f"{at_line(path, number)}: the JSON array is cut off")


def _whole(lines: Iterable[str], path: str) -> str:
    kept, length = [], 0
    for line in lines:
        kept.append(line)
        length += len(line)
        if length > MAX_JSON_LENGTH or len(line) > MAX_LINE_LENGTH:
            raise QfsumError(
                f"{shown(path)} is over the limit for JSON, {MAX_JSON_LENGTH:,} characters and "
                f"{MAX_LINE_LENGTH:,} a line; save it as JSON Lines"
            )
    return "".join(kept)


def _invalid(error: json.JSONDecodeError) -> str:
    return f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"


def parse_line(line: str, where: str = "") -> Row:
    if len(line) > MAX_LINE_LENGTH:
        return Row(where=where, problem=f"the line is over {MAX_LINE_LENGTH:,} characters long")
    try:
        # Joining files leaves byte-order marks in the middle.
        fields = json.loads(line.lstrip("\ufeff").strip(), strict=False)
    except json.JSONDecodeError as error:
        problem = f"{_invalid(error)}; put one whole record on each line"
        return Row(where=where, problem=NOT_UTF8 if "\0" in line else problem)
    except ValueError, RecursionError:
        return Row(where=where, problem=_TOO_DEEP)
    if not isinstance(fields, dict):
        return Row(where=where, problem=f"each line {_AN_OBJECT}")
    return Row(fields, where)


def dump_line(fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False).translate(_ESCAPED) + "\n"


# Legal in JSON as they are, but they end a line for some readers or steer a terminal.
_ESCAPED = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), *range(0x2028, 0x202F))}
