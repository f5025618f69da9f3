"""The words that carry a sentence's meaning, for comparing it with a query or another sentence."""

import threading

import Stemmer

from qfsum_plugin.text import words


class _Stemmers(threading.local):
    """A stemmer must not be shared between threads."""

    def __init__(self) -> None:
        self.english = Stemmer.Stemmer("english")


_stemmers = _Stemmers()


def stems(tokens: list[str]) -> list[str]:
    return _stemmers.english.stemWords(tokens)


def terms(text: str) -> set[str]:
    """The stems of English words, and Chinese characters, without stop words."""
    return set(stems([token for token in words.tokens(text) if token not in words.STOP_WORDS]))
