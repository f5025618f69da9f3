"""Decides which stops end a sentence, from the few words on either side of each."""

import functools
import re
from collections.abc import Iterator

import sentencex

from qfsum_plugin.text.words import HAN

CLOSERS = "\"'”’)\\]」』）》】"
FOOTNOTE = r"\[[\w ,?–-]{1,30}(?<=[\x00-\x7f])\]|[¹²³⁰⁴-⁹†‡]"
_CONTEXT = 40

# A stop, with what follows it and still belongs to its sentence: closing marks, footnote marks
# ("[12]", or the bare number in "a decade.12 Wages") and emoji.
_STOP = re.compile(
    rf"""(?P<mark>[.!?…。！？．]++(?:\ \.(?!\w))*+)
    (?P<closers>(?:[{CLOSERS}]|\ (?:[”)]|'')(?!\w)){{0,4}})
    (?P<notes>
        (?:{FOOTNOTE}|\ \[[\d,–-]{{1,12}}\]){{1,12}}
        | (?<=[a-z)]{{2}}[a-z).][.”"])\d{{1,3}}(?:[,–-]\d{{1,3}}){{0,6}}(?=\ [A-Z])
    )?
    (?:\ ?(?:[:;]-?[()DP](?!\w)|[\U0001f300-\U0001faff\u2600-\u27bf\ufe0f]))*+
    \ *+""",
    re.VERBOSE,
)
# A short remark, title or quoted phrase in the middle of a sentence.
_ASIDE = re.compile(
    rf"""\((?:(?<=[\w,]\()|(?<=[\w,]\ \())[^()]{{1,120}}\)
    | （(?<=\w（)[^（）]{{1,60}}）
    | 《[^《》]{{1,60}}》
    | [“「](?<=[{HAN}].)[^“”「」]{{1,30}}[”」]""",
    re.VERBOSE,
)
_STRAIGHT_QUOTATION = re.compile('"[^"]*"')
_HAN = re.compile(f"[{HAN}]")
_NUMBER_OR_INITIAL = re.compile(r"(?<![\dA-Za-z.．])(\d{1,3}|[A-Za-z])$")
_LIST_NUMBER = re.compile(r" *\(?(\d{1,3}(\.\d{1,2})*|[a-z]|[IVX]{1,4})|.*: 1")
# What no sentence opens with: more punctuation, or who spoke the quotation before it.
_CONTINUATION = re.compile(r"[,;:，、；：。]")
_SPEAKER = re.compile(
    r"(\w+ ){1,3}(said|says|asked|asks|replied|cried|shouted|wrote|added)\."
    rf"|[{HAN}]{{1,10}}[说說问問道喊]。|[的等]"
)

# sentencex knows most abbreviations. These lists correct it.
_NEVER_LAST = re.compile(r"Ms|v|(?i:mrs?|dr|prof|vs|e\.?g|i\.e|cf|viz)")
_BEFORE_A_NAME = re.compile(
    r"c|ie|Ft|(?i:al|st|mt|ca|esp|incl|excl|approx|govt|dept|intl|natl|attn|resp)"
)
_BEFORE_A_SMALL_WORD = re.compile(
    r"est|max|misc|avg|vols?|eds?|eqn?s?|figs|refs|chap|tel|apt|appt|oz|yrs?|assoc|orig|pop"
    r"|mon|tues?|wed|thu|thurs?|fri|[b-df-hj-np-tv-xz]{2,4}|(\w{1,2}\.)+\w",
    re.I,
)
_ORDINARY_WORD = re.compile(r"no|me|may|art|ill|miss|ok|fed|ore|arc|ken", re.I)
_INITIALS = re.compile(r"([A-Z]\.)+[A-Z]")
_MONTH = re.compile(r"Jan|Feb|Mar|Apr|Ju[nl]|Aug|Sept?|Oct|Nov|Dec")
# A letter after one of these is a label, and not someone's initial.
_LETTER_LABEL = re.compile(
    r"(?i:\b(vitamin|hepatitis|plan|type|grade|class|group|option|phase|part|section|appendix"
    r"|figure|table|model|series|block|gate|war|generation)|°) ?[A-Z]$|\w-[A-Z]$"
    r"|\b[a-z]+ I$"
)
_LAST_WORD = re.compile(r"[\w.'’]*")
_NEXT_WORD = re.compile(r"[\"'“‘(\[]*([^\W_]*\.?)")
_GLUED_OPENING = re.compile(r"[“‘]?([A-Z][a-z]+|I|A)([ ,]|['’][a-z])")


def sentence_ends(text: str) -> Iterator[int]:
    """Where each sentence but the last ends, in a paragraph whose only blanks are spaces.

    Quotation marks are not paired: a stray one would hide every stop after it.
    """
    has_capitals = text != text.lower()
    has_chinese_stops = "。" in text
    asides = _ASIDE.finditer(text)
    aside = next(asides, None)
    # Chinese has no space to show whether a straight quotation mark opens or closes.
    openers = {q.start() for q in _STRAIGHT_QUOTATION.finditer(text)} if has_chinese_stops else ()
    start = 0
    for stop in _STOP.finditer(text):
        at, end, mark = stop.start(), stop.end(), stop["mark"]
        if end == len(text) or _CONTINUATION.match(text, end):
            continue
        while aside and aside.end() <= at:
            aside = next(asides, None)
        if aside and aside.start() < at and (end < aside.end() or mark not in ".。"):
            continue
        before, after = text[max(start, at - _CONTEXT) : at], text[end : end + _CONTEXT]
        if mark[-1] in "。！？" and stop.end("mark") in openers:
            end = stop.end("mark")
        elif stop["closers"] and mark != "." and _SPEAKER.match(after):
            continue
        elif mark[-1] in "。！？．" or _is_beside_chinese(stop[0], before, after):
            if not _ends_chinese(mark, before, after, has_chinese_stops):
                continue
        elif not _ends_english(stop, before, after, has_capitals):
            continue
        yield end
        start = end


def _is_beside_chinese(stop: str, before: str, after: str) -> bool:
    return bool(_HAN.search(before[-1:] + after[:1])) and not stop.endswith(" ")


def _ends_chinese(mark: str, before: str, after: str, has_chinese_stops: bool) -> bool:
    if mark in ".．":  # Also a decimal point, a list's number, and the dot in a foreign name.
        if before[-1:].isdigit() and after[0].isdigit():
            return False
        return not has_chinese_stops and not _NUMBER_OR_INITIAL.search(before[-4:])
    if mark[-1] in ".…":  # Also a hesitation, and the rest of a list.
        clause = before.rpartition("，")[2]
        return len(clause) > 4 and "、" not in clause and after[0] not in "等的"
    return True


def _ends_english(stop: re.Match[str], before: str, after: str, has_capitals: bool) -> bool:
    mark, word = stop["mark"], _LAST_WORD.findall(before[::-1])[0][::-1].lstrip(".'’")
    following = _NEXT_WORD.findall(after)[0]
    goes_on = has_capitals and following[:1].islower()
    if not stop[0].endswith(" ") and not _is_missing_space(stop, before, word, after):
        return False
    if goes_on and (stop["closers"] or stop["notes"] or word == "Yahoo"):
        return False
    if mark[-1] in "!?":
        return True
    if mark != ".":  # An ellipsis
        return following[:1].isupper() and any(map(str.isalnum, before))
    if _LIST_NUMBER.fullmatch(before):
        return False
    if stop["closers"] and not following[:1].isdigit():
        return True
    return _is_full_stop(before, word, following)


def _is_missing_space(stop: re.Match[str], before: str, word: str, after: str) -> bool:
    """A sentence ends in "late.It was", but not in an address or in "java.util.List"."""
    if not _GLUED_OPENING.match(after) or "." in word:
        return False
    token = before.rpartition(" ")[2]
    if "/" in token or "@" in token:
        return False
    is_name = stop[0] == "." and word[:1].isupper()  # As "System.Console" is.
    return not is_name or (len(word) > 1 and _library_splits("etc", after.split()[0]))


def _is_full_stop(before: str, word: str, following: str) -> bool:
    is_capital = following[:1].isupper()
    if not word or not word[-1].isalpha():
        return True
    if _NEVER_LAST.fullmatch(word):
        return False
    if _ORDINARY_WORD.fullmatch(word) and following[:1].isalpha():
        return True
    if _BEFORE_A_NAME.fullmatch(word) or _INITIALS.fullmatch(word):
        return _library_splits("etc", following)
    if not is_capital:
        return not _BEFORE_A_SMALL_WORD.fullmatch(word) and _library_splits(word, following)
    if len(word) == 1 and following[1:] == ".":  # Initials
        return False
    if (word.islower() and "." not in word) or _MONTH.fullmatch(word):
        return True
    return bool(len(word) == 1 and _LETTER_LABEL.search(before)) or _library_splits(word, following)


@functools.lru_cache(maxsize=1 << 14)
def _library_splits(word: str, following: str) -> bool:
    """After an abbreviation, sentencex splits only before a word that often opens a sentence."""
    return len(sentencex.segment("en", f"We saw {word}. {following.rstrip('.')} came")) > 1
