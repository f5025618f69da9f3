"""Words in English, Chinese and mixed text."""

import functools
import logging
import re
import warnings
from typing import Any

HAN = "\u3400-\u9fff"
INVISIBLE = "\u00ad\u200b\u200c\u200d\u2060\ufeff"
STOP_WORDS = frozenset(
    re.findall(
        r"\S+",
        """a about after all also an and any are as at be because been before being but by can
        could d did do does for from had has have he her here him his how i if in into is it its
        just ll m me more most my no not of on one only or other our out over re s said says she
        so some such t than that the their them then there these they this those to up us ve very
        was we were what when where which while who whom whose why will with would you your
        的 了 是 在 和 有 这 這 那 个 個 什 么 麼 哪 谁 誰 何 吗 嗎 呢 为 為 被 于 於 与 與 也""",
    )
)

_HAN_RUN = re.compile(f"[{HAN}]+")
_TOKEN = re.compile(f"[a-z0-9]+|[{HAN}]")
_TOKEN_OR_HAN_RUN = re.compile(f"[a-z0-9]+|[{HAN}]+")
_SURFACE_WORD = re.compile(rf"[{HAN}]+| ?[^\W{HAN}]+| ?[^\w\s]")
_FOLDED = re.compile(f"[\uff01-\uff5e{INVISIBLE}]")


def _fold(match: re.Match[str]) -> str:
    return "" if match[0] in INVISIBLE else chr(ord(match[0]) - 0xFEE0)


def normalize(text: str) -> str:
    """Single spaces, ASCII for full-width forms, and no invisible characters."""
    return " ".join((text if text.isascii() else _FOLDED.sub(_fold, text)).split())


def count_han(text: str) -> int:
    return 0 if text.isascii() else sum(map(len, _HAN_RUN.findall(text)))


def is_chinese(text: str) -> bool:
    return count_han(text) > len(text) / 5


def count_words(text: str) -> int:
    """Each Chinese character counts as a word, as it does in a word processor."""
    pieces = _HAN_RUN.sub(" ", text).split()
    return count_han(text) + sum(any(map(str.isalnum, piece)) for piece in pieces)


def tokens(text: str) -> list[str]:
    """Lower-cased Latin words and single Chinese characters."""
    return _TOKEN.findall(normalize(text).lower())


def word_tokens(text: str) -> list[str]:
    """As `tokens`, but with Chinese cut into jieba's words."""
    return _cut_han_runs(_TOKEN_OR_HAN_RUN.findall(normalize(text).lower()))


def surface_words(text: str) -> list[str]:
    """Words and punctuation as written. Latin ones keep a leading space, as BPE expects."""
    return _cut_han_runs(_SURFACE_WORD.findall(normalize(text)))


def _cut_han_runs(pieces: list[str]) -> list[str]:
    return [
        word
        for piece in pieces
        for word in (_jieba().cut(piece) if _HAN_RUN.match(piece) else [piece])
    ]


@functools.cache
def _jieba() -> Any:
    with warnings.catch_warnings(action="ignore"):  # It imports the deprecated pkg_resources.
        import jieba

    jieba.setLogLevel(logging.WARNING)
    # A private cutter ignores words that other code adds. Building its table directly avoids
    # jieba's cache, a marshal file in the shared temporary folder, and is no slower.
    cutter = jieba.Tokenizer()
    cutter.FREQ, cutter.total = cutter.gen_pfdict(cutter.get_dict_file())
    cutter.initialized = True
    return cutter
