"""Tells when a unit says again what the chosen ones say."""

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass

from qfsum_plugin.extraction.terms import stems, terms
from qfsum_plugin.text import words

Ngram = tuple[str, ...]

# Three Chinese words are about five characters.
_BLOCKING_ORDER = {False: 3, True: 5}
# One of these can turn a sentence into another fact, or into its opposite.
_DECISIVE = re.compile(
    r"\d+(?:[.,]\d+)*|n['’]t\b|\b(?:no|not|never|cannot|without|before|after|up|down|more|less"
    r"|fewer|one|two|three|four|five|six|seven|eight|nine|ten|half|first|second|third|last"
    r"|hundred|thousand|million|billion|rose|fell|higher|lower|won|lost|against"
    r"|(?:increas|decreas|reject|refus|den[iy]|fail|clos)\w*)\b"
    r"|[不没沒未无無非否前后後升降增减減涨漲跌胜勝负負一二两兩三四五六七八九十百千万萬亿億]"
)
_NEGATIONS = {"not", "no", "never", *"不没沒未无無"}
_PERHAPS_A_NAME = re.compile(rf"[A-Z][A-Za-z]*|[{words.HAN}]+")  # Chinese has no capitals.
_MAX_NEW_SHARE = 0.25
_MAX_COMPARED = 20  # For each term, which keeps the time linear.


class Trigrams:
    """The papers' trigram blocking, blind to the query's terms, which all evidence repeats."""

    def __init__(self, query: str = "") -> None:
        self._terms = {term for term in terms(query) if term.isascii()}
        self._pairs = _han_pairs(words.tokens(query))
        self._seen: set[Ngram] = set()

    def of(self, text: str) -> set[Ngram]:
        tokens = words.tokens(text)
        if self._terms:
            tokens = [
                "" if stem in self._terms else token
                for token, stem in zip(tokens, stems(tokens), strict=True)
            ]
        if self._pairs:
            for index, pair in enumerate(itertools.pairwise(tokens.copy())):
                if pair in self._pairs:
                    tokens[index : index + 2] = "", ""
        shifts = range(_BLOCKING_ORDER[words.is_chinese(text)])
        return set(filter(all, zip(*(tokens[shift:] for shift in shifts), strict=False)))

    def share_seen(self, ngrams: set[Ngram]) -> float:
        return len(ngrams & self._seen) / max(1, len(ngrams))

    def add(self, ngrams: set[Ngram]) -> None:
        self._seen |= ngrams


def _han_pairs(tokens: list[str]) -> set[tuple[str, str]]:
    """Most Chinese words have two characters, and one character alone says little."""
    return {
        pair
        for pair in itertools.pairwise(tokens)
        if not any(token.isascii() or token in words.STOP_WORDS for token in pair)
    }


@dataclass(frozen=True)
class Fact:
    source: int
    terms: set[str]
    names: set[str]
    decisive: set[str]

    @classmethod
    def of(cls, text: str, source: int) -> Fact:
        text = words.normalize(text)
        names = terms(" ".join(_PERHAPS_A_NAME.findall(text)))
        decisive = {re.sub("n['’]t|cannot", "not", w) for w in _DECISIVE.findall(text.lower())}
        return cls(source, terms(text), names, decisive)


class Facts:
    """The chosen facts, to find one that another source tells in nearly the same words."""

    def __init__(self, query: str = "") -> None:
        self._asked = terms(query)
        self._by_term: dict[str, list[Fact]] = defaultdict(list)

    def __contains__(self, fact: Fact) -> bool:
        # The query's terms are no sign of a repeat, so they earn no allowance.
        allowed = int(_MAX_NEW_SHARE * len(fact.terms - self._asked))
        # A repeat lacks at most `allowed` terms, so it has one of any `allowed + 1`.
        rarest = sorted(fact.terms, key=lambda term: (len(self._by_term[term]), term))
        return any(
            self._repeats(fact, known, allowed)
            for term in rarest[: allowed + 1]
            for known in self._by_term[term][:_MAX_COMPARED]
        )

    def _repeats(self, fact: Fact, known: Fact, allowed: int) -> bool:
        new = fact.terms - known.terms
        return (
            known.source != fact.source
            and len(new) <= allowed
            and new.isdisjoint(self._asked)
            and fact.decisive <= known.decisive
            and not (known.decisive - fact.decisive) & _NEGATIONS
            and not (fact.names - known.terms and known.names - fact.terms)
        )

    def add(self, fact: Fact) -> None:
        for term in fact.terms:
            self._by_term[term].append(fact)
