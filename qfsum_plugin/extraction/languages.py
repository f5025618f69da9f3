"""Refuses text that a model would score without understanding it."""

import re

import numpy as np

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.subwords import UNREADABLE, Subwords
from qfsum_plugin.text.scripts import foreign_script
from qfsum_plugin.text.words import STOP_WORDS, count_han

# The commonest words of other languages in Latin letters. None is common in English.
_FOREIGN_WORDS = frozenset(
    re.findall(
        r"\S+",
        """de la le les des du et un une est que qui dans pour sur au aux pas il el los las del y en
        por para con una se es der die das und ist den dem nicht ein eine mit von zu auf für im sich
        di che della è gli da em um uma não os dos het een van voor niet op och att som är på og av
        til det er się nie jest że w z na je ve bir bu için yang dan untuk dengan và của là ja ei și
        în az és""",
    )
)
_WORD = re.compile(r"[^\W\d_]+")
_SAMPLE_LENGTH = 4000


def check_readable(
    name: str, text: str, terms: np.ndarray, subwords: Subwords, english_or_chinese: bool
) -> None:
    """`terms` are those of `text`'s tokens, and `name` says what the text is."""
    script = foreign_script(text)
    unknown = np.count_nonzero(terms == UNREADABLE)
    if script and (english_or_chinese or not subwords.is_multilingual):
        cause = f"it is in {script} script"
    elif unknown > len(terms) / 2:
        cause = f"{unknown / len(terms):.0%} of its tokens are unknown"
    elif english_or_chinese and _is_other_language(text):
        cause = "it is in neither English nor Chinese"
    else:
        return
    raise QfsumError(
        f"the model cannot read the {name}: {cause}; "
        "is it in a language that the model was trained on?"
    )


def _is_other_language(text: str) -> bool:
    """Only lower-case words count, and several must differ, so that names are not taken for one."""
    sample = text[max(0, len(text) - _SAMPLE_LENGTH) // 2 :][:_SAMPLE_LENGTH]
    words = _WORD.findall(sample)
    foreign = [word for word in words if word in _FOREIGN_WORDS]
    if len(set(foreign)) < 3 or len(foreign) < (len(words) + count_han(sample)) / 8:
        return False
    return len(foreign) > 2 * sum(len(word) > 2 and word.lower() in STOP_WORDS for word in words)
