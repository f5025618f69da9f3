"""Tells a word that a typesetter broke at a line end from a compound such as "well-known"."""

import re

# Words that nearly always keep a hyphen at their side. No dictionary is needed for the rest,
# since in typeset text most hyphens at a line end are breaks.
_OPENS_COMPOUND = re.compile(
    "well|self|half|non|cross|long|short|high|low|full|large|small|real|best|world|year|so"
    "|two|three|four|five|eight|nine|(twen|thir|for|fif|six|seven|eigh|nine)ty"
)
_CLOSES_COMPOUND = re.compile(
    "based|known|related|specific|level|term|scale|free|friendly|driven|owned|oriented|making"
    "|old|year|class|range|quality|dependent|dimensional|up|off"
)
# These end one word even after an opener: "long-er", "high-way", "so-cial", "real-ity".
_ENDING = re.compile(
    "ers?|est|e?ly|ness|ish(ly|ness)?|ing|ens?|ened|ering|ered|age|ages|ways?|lights?|light(ed|ing)"
    "|lands?|wide|teen(th)?|sense|i[sz](e[sd]?|ing|ations?)|it(y|ies)|is(m|tic)|ci.*|lu.*|lar|viet"
)
_SUSPENDED = re.compile(r"(and|or|to) \w+-")
_WORD = re.compile(r"[^\W\d_]*")


def mend(before: str, after: str) -> str:
    """What stands for the hyphen that ended the line `before`: nothing, itself, or "- "."""
    if _SUSPENDED.match(after):  # "pre- and post-war"
        return "- "
    token = before.rpartition(" ")[2]
    left, right = _letters(token[::-1])[::-1], _letters(after)
    is_broken_word = (
        len(left) > 1
        and len(right) > 1
        and ((right.islower() and not left.isupper()) or (left + right).isupper())
        and not any(mark in token for mark in "/@")
        and not _is_compound(left.lower(), right.lower())
        and not _is_chain(token.removesuffix(left), left, right, after.removeprefix(right))
    )
    return "" if is_broken_word else "-"


def _letters(text: str) -> str:
    return _WORD.findall(text)[0]


def _is_compound(left: str, right: str) -> bool:
    if _OPENS_COMPOUND.fullmatch(left):
        return not _ENDING.fullmatch(right)
    return len(left) > 2 and bool(_CLOSES_COMPOUND.fullmatch(right))


def _is_chain(head: str, left: str, right: str, tail: str) -> bool:
    """A short link of "state-of-the-art" or "day-to-day"."""
    links = ("of", "the", "to", "in", "and", "by", "on", "for")
    return (head.endswith("-") and left in links) or (tail.startswith("-") and right in links)
