"""The greedy search for the sentences that best match a reference."""

import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

Tokens = Sequence[str]
# Each objective takes ROUGE-1 F1, ROUGE-2 F1 and ROUGE-2 recall. Later items break ties.
OBJECTIVES: dict[str, Callable[[float, float, float], tuple[float, ...]]] = {
    "paper": lambda f1, f2, recall2: (round(recall2 + f2, 12), f1),
    "bertsum": lambda f1, f2, recall2: (round(f1 + f2, 12), f1),
}


class _Overlap:
    """Clipped n-gram matches between a reference and a growing choice of sentences."""

    def __init__(self, sentences: Sequence[Tokens], reference: Tokens, order: int) -> None:
        def ngrams(tokens: Tokens) -> Iterable[Hashable]:
            return tokens if order == 1 else itertools.pairwise(tokens)

        self._unmatched = Counter(ngrams(reference))
        self._wanted = self._unmatched.total()
        self._matches = [list(filter(self._unmatched.__contains__, ngrams(s))) for s in sentences]
        self._sizes = [max(0, len(tokens) - order + 1) for tokens in sentences]
        self._hits = self._size = 0
        # For each n-gram, how often each sentence has it. A choice changes only those gains.
        self._uses: dict[Hashable, dict[int, int]] = {gram: {} for gram in self._unmatched}
        self._gains = [0] * len(sentences)
        for index, matches in enumerate(self._matches):
            for gram in matches:
                count = self._uses[gram][index] = self._uses[gram].get(index, 0) + 1
                self._gains[index] += count <= self._unmatched[gram]

    def f1_and_recall_with(self, index: int) -> tuple[float, float]:
        hits = self._hits + self._gains[index]
        if not hits:
            return 0.0, 0.0
        return 2 * hits / (self._size + self._sizes[index] + self._wanted), hits / self._wanted

    def add(self, index: int) -> None:
        self._hits += self._gains[index]
        self._size += self._sizes[index]
        for gram in self._matches[index]:
            if left := self._unmatched[gram]:
                self._unmatched[gram] -= 1
                for other, count in self._uses[gram].items():
                    self._gains[other] -= count >= left


def greedy_oracle(
    sentences: Sequence[Tokens],
    reference: Tokens,
    objective: str = "paper",
    max_sentences: int | None = None,
) -> list[int]:
    """Add the sentence that raises the objective most, until none does. Earlier ones win ties.

    Bigrams are counted inside sentences, so the score does not depend on their order.
    """
    unigrams, bigrams = (_Overlap(sentences, reference, order) for order in (1, 2))
    rank = OBJECTIVES[objective]
    chosen: list[int] = []
    best = rank(0, 0, 0)
    while len(chosen) != max_sentences:
        winner = None
        for index in range(len(sentences)):
            if index not in chosen:
                f1 = unigrams.f1_and_recall_with(index)[0]
                score = rank(f1, *bigrams.f1_and_recall_with(index))
                if score > best:
                    best, winner = score, index
        if winner is None:
            break
        chosen.append(winner)
        unigrams.add(winner)
        bigrams.add(winner)
    return sorted(chosen)


def single_scores(sentences: Sequence[Tokens], reference: Tokens) -> list[float]:
    """ROUGE-1 F1 plus ROUGE-2 F1 of each sentence alone."""
    overlaps = [_Overlap(sentences, reference, order) for order in (1, 2)]
    return [
        sum(overlap.f1_and_recall_with(index)[0] for overlap in overlaps)
        for index in range(len(sentences))
    ]
