"""ROUGE-1, -2 and summary-level -L by rouge-score, with a tokenizer that keeps Chinese."""

import functools
import itertools
from collections.abc import Callable, Sequence
from types import SimpleNamespace

from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.text import words
from qfsum_plugin.text.scripts import foreign_script

CHINESE_TOKENS = {"character": words.tokens, "word": words.word_tokens}
ROUGE_KEYS = tuple(
    name + part for name in ("rouge1", "rouge2", "rougeL") for part in ("", "_recall", "_precision")
)


@functools.cache
def _porter() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer  # nltk takes a second to import.

    return PorterStemmer().stem


@functools.lru_cache(maxsize=1 << 18)
def _stem(token: str) -> str:
    return _porter()(token) if len(token) > 3 else token


def stemmed_tokens(text: str, chinese: str = "character") -> list[str]:
    return list(map(_stem, CHINESE_TOKENS[chinese](text)))


def check_script(name: str, text: str) -> None:
    """The tokenizer drops other scripts, so such a text would score 0 even against itself."""
    if script := foreign_script(text):
        raise QfsumError(f"the {name} is in {script} script; ROUGE reads only Latin and Chinese")


class Rouge:
    """Scores sentences against reference sentences. `chinese` is `character` or `word`."""

    def __init__(self, chinese: str = "character") -> None:
        from rouge_score.rouge_scorer import RougeScorer

        check_choice("chinese", chinese, CHINESE_TOKENS)
        self._chinese = chinese
        # Text is tokenized once, here, so the scorers only split at spaces.
        tokenizer = SimpleNamespace(tokenize=str.split)
        self._ngrams = RougeScorer(["rouge1", "rouge2"], tokenizer=tokenizer)
        self._lcs = RougeScorer(["rougeLsum"], tokenizer=tokenizer)

    def score(self, candidate: Sequence[str], reference: Sequence[str]) -> dict[str, float]:
        """The values of `ROUGE_KEYS`, from 0 to 100."""
        check_script("reference", " ".join(reference))
        found = [stemmed_tokens(text, self._chinese) for text in candidate]
        wanted = [stemmed_tokens(text, self._chinese) for text in reference]
        if words.is_chinese("\n".join(reference)):
            # A headline is one sentence, so the chosen clauses count as one too.
            found, wanted = [list(itertools.chain(*found))], [list(itertools.chain(*wanted))]
        ngrams = self._ngrams.score(_as_text(wanted), _as_text(found))
        values = [v for s in ngrams.values() for v in (s.fmeasure, s.recall, s.precision)]
        values += self._summary_lcs(found, wanted)
        return {key: 100 * float(value) for key, value in zip(ROUGE_KEYS, values, strict=True)}

    def _summary_lcs(self, found: list[list[str]], wanted: list[list[str]]) -> list[float]:
        """The LCS tables are most of the cost, so leave out tokens that cannot match.

        rouge-score breaks ties by stepping along the reference, so its unmatched tokens can go,
        but a run of them in the candidate must leave one gap for the result to be identical.
        """
        shared = set(itertools.chain(*found)) & set(itertools.chain(*wanted))
        short_wanted = [[token for token in line if token in shared] for line in wanted]
        short_found = [
            [
                token
                for is_shared, run in itertools.groupby(line, shared.__contains__)
                for token in (run if is_shared else "-")
            ]
            for line in found
        ]
        short = self._lcs.score(_as_text(short_wanted), _as_text(short_found))["rougeLsum"]
        hits = round(short.recall * sum(map(len, short_wanted)))
        if not hits:
            return [0, 0, 0]
        recall, precision = hits / sum(map(len, wanted)), hits / sum(map(len, found))
        return [2 * precision * recall / (precision + recall), recall, precision]


def _as_text(lines: list[list[str]]) -> str:
    return "\n".join(map(" ".join, lines))
