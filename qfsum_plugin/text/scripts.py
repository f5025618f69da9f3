"""Tells text in a script that we cannot read from English or Chinese that only quotes one."""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict

from qfsum_plugin.text.words import HAN, count_han

# Latin letters, punctuation, symbols, Chinese characters and emoji need no closer look.
_UNFAMILIAR = re.compile(f"[^\x00-\u036f\u1e00-\u1eff\u2000-\u2bff\u3000-\u303f{HAN}\uff00-\uff65]")
_SAMPLES, _SAMPLE_LENGTH = 24, 100
# By the first word of a character's Unicode name, where that is not the name that people use.
_NAMES = {
    "CJK": "Chinese",
    "IDEOGRAPHIC": "Chinese",
    "BOPOMOFO": "Chinese",
    "HIRAGANA": "Japanese",
    "KATAKANA": "Japanese",
    "HANGUL": "Korean",
    "COMBINING": None,
    "MODIFIER": None,
    "VARIATION": None,
}
_WORDS_PER_CHARACTER = {"Chinese": 0.6, "Japanese": 0.2, "Korean": 0.4}
_KANA_RUN = re.compile("[\u3041-\u3096\u30a1-\u30fa\u30fc]+")
_CHINESE_GRAMMAR = re.compile("[的了是這們說他她很嗎]")


def foreign_script(text: str) -> str | None:
    """The script's name, if most words of `text` are in neither Latin nor Chinese letters."""
    if text.isascii() or not _UNFAMILIAR.search(sample := _sample(text)):
        return None
    words: dict[str, float] = defaultdict(float)
    for script, run in itertools.groupby(sample, _script):
        if script:
            words[script] += _count_words(script, len(list(run)))
    if "Japanese" in words and _is_kanji(sample):
        words["Japanese"] += words.pop("Chinese", 0)
    familiar = words.pop("Latin", 0) + words.pop("Chinese", 0)
    is_foreign = sum(words.values()) > 1.2 * familiar  # A near tie is a long name in a question.
    return max(words, key=words.__getitem__) if is_foreign else None


def _sample(text: str) -> str:
    if len(text) <= _SAMPLES * _SAMPLE_LENGTH:
        return text
    starts = range(0, len(text), len(text) // _SAMPLES)
    return " ".join(text[start : start + _SAMPLE_LENGTH] for start in starts)


@functools.lru_cache(maxsize=1 << 14)
def _script(character: str) -> str | None:
    plain = unicodedata.normalize("NFKC", character)[0]
    if unicodedata.category(character)[0] not in "LM" or not unicodedata.name(plain, ""):
        return None
    name = re.split("[ -]", unicodedata.name(plain))[0]
    return _NAMES.get(name, name.title())


def _count_words(script: str, length: int) -> float:
    if script in _WORDS_PER_CHARACTER:
        return length * _WORDS_PER_CHARACTER[script]
    # A lone letter is a symbol, as α is. A long run is several words, as Thai has no spaces.
    return 0 if length == 1 else max(1, length / 10)


def _is_kanji(text: str) -> bool:
    """Japanese has kana all through it. Chinese has them in a name, or の as an ornament."""
    japanese = sum(run != "の" for run in _KANA_RUN.findall(text))
    chinese = len(_CHINESE_GRAMMAR.findall(text))
    for character in re.findall(f"[{HAN}]", text):
        # Each country's standard encoding lists the forms of the characters that it writes.
        in_japan, in_china, in_taiwan = (
            bool(character.encode(encoding, "ignore")) for encoding in ("cp932", "gb2312", "big5")
        )
        japanese += in_japan and not (in_china or in_taiwan)
        chinese += not in_japan
    return japanese > chinese and japanese >= count_han(text) / 20
