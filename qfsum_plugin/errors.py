"""Errors that a user can act on. Commands print them as one sentence."""

import re
from collections.abc import Collection

# Control and direction-override characters could redraw a terminal.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class QfsumError(ValueError):
    """Bad input, a bad setting or a damaged model."""


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise QfsumError(f"'{name}' must be one of {', '.join(choices)}, not {value!r}")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def check_teacher_weight(name: str, weight: float) -> None:
    if not 0 <= weight < 1:
        raise QfsumError(f"{name} must be from 0 to below 1, not {weight:g}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
