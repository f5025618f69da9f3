"""Cuts a multilingual SentencePiece vocabulary down to English and Chinese."""

import json
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import transformers
from tokenizers import Tokenizer

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.modules.hub import fetch
from qfsum_plugin.text.words import HAN

_CHINESE_OR_NUMBER = re.compile(rf".*[{HAN}].*|▁?[\d.,%:]{{1,5}}|▁?[\W_]{{0,3}}")
_LATIN_OR_GREEK = re.compile("▁?[A-Za-z\u00c0-\u017f\u0391-\u03c9]")


def words_of(name: str) -> list[str]:
    tokenizer = fetch(transformers.AutoTokenizer, name)
    pieces = (tokenizer.decode([index]) for index in range(len(tokenizer)))
    return [piece.strip() for piece in pieces if piece.strip().isalnum()]


def trim(definition: dict[str, Any], english: Iterable[str]) -> dict[int, int]:
    """Keeps the pieces that spell the `english` words or Chinese, and gives each one's new id.

    Text that needs no other piece is cut as before. Other words are spelt with shorter pieces.
    """
    model = definition["model"]
    if model["type"] != "Unigram":
        raise QfsumError("'vocabulary_from' needs an encoder with a SentencePiece vocabulary")
    spelt = Tokenizer.from_str(json.dumps(definition)).encode_batch_fast(list(english))
    needed = {index for word in spelt for index in word.ids}
    needed |= {token["id"] for token in definition["added_tokens"]}
    kept = [i for i, (piece, _) in enumerate(model["vocab"]) if i in needed or _is_basic(piece)]
    new_ids = {old: new for new, old in enumerate(kept)}
    # Four decimals leave the choice of pieces as it was, and make the file a third smaller.
    model["vocab"] = [(model["vocab"][i][0], round(model["vocab"][i][1], 4)) for i in kept]
    model["unk_id"] = new_ids[model["unk_id"]]
    for token in definition["added_tokens"]:
        token["id"] = new_ids[token["id"]]
    return new_ids


def _is_basic(piece: str) -> bool:
    if any(unicodedata.category(character)[0] == "M" for character in piece):
        return False  # Other scripts' vowel marks are not letters, and would pass for symbols.
    return bool(_CHINESE_OR_NUMBER.fullmatch(piece) or _LATIN_OR_GREEK.fullmatch(piece))
