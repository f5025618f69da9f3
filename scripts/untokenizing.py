"""Turns lower-cased, tokenized news back into text as people write it."""

import re
from collections import Counter
from collections.abc import Iterable

_MARKS = {"-lrb- ": "(", " -rrb-": ")", "`` ": '"', " ''": '"', "# ": "£"}
_SPACE_BEFORE = re.compile(r" (?=[.,;:!?%]|n't\b|'(?:s|re|ve|d|ll|m)?(?: |$))|(?<=[$£€]) ")
_WORD = re.compile(r"\b[a-z]+\b")
# The Daily Mail's bylines, which its tokenized copy has as sentences of their own.
_BYLINE = re.compile(r"(?:by|published|updated|last updated)\b.{0,40}|\d\d:\d\d .{0,30}|\W*")


def usual_spellings(texts: Iterable[str]) -> dict[str, str]:
    """Each word's commonest case inside a sentence."""
    counts = Counter(word for text in texts for word in re.findall(r"(?<=[\w,] )[A-Za-z]+", text))
    return {word.lower(): word for word, _ in reversed(counts.most_common())}


def untokenized(sentences: list[str], spellings: dict[str, str]) -> list[str]:
    def cased(word: re.Match[str]) -> str:
        if word.start() and re.match(r"\w'", word.string[max(0, word.start() - 2) : word.start()]):
            return word[0]
        return spellings.get(word[0], word[0].capitalize())  # Most unknown words are names.

    def restored(text: str) -> str:
        for token, mark in _MARKS.items():
            text = text.replace(token, mark)
        text = _WORD.sub(cased, _SPACE_BEFORE.sub("", text).replace("` ", "'"))
        return re.sub("[A-Za-z]", lambda first: first[0].upper(), text, count=1)

    def is_byline(index: int) -> bool:
        follows_by = index > 0 and sentences[index - 1] == "by ."
        return index < 12 and (follows_by or bool(_BYLINE.fullmatch(sentences[index])))

    return [restored(text) for index, text in enumerate(sentences) if not is_byline(index)]
