"""Word-overlap evidence from the whole document, which no single window can see."""

from collections.abc import Sequence

import numpy as np

NUM_FEATURES = 20
NUM_DOCUMENT_FEATURES = 12  # The first ones, which do not depend on the query.
NUM_MATCH_LEVELS = 3
_BM25_K1, _BM25_B = 1.2, 0.6
_LEAD_UNITS = 3
_PAIR_BASE = 1 << 24  # Above any vocabulary size.


class _TermTable:
    """A sparse table of how often each term occurs in each unit."""

    def __init__(self, terms: np.ndarray, owners: np.ndarray, count: int) -> None:
        self.count = count
        self.vocabulary, columns = np.unique(terms, return_inverse=True)
        cells, self.frequency = np.unique(columns * count + owners, return_counts=True)
        self.column, self.unit = np.divmod(cells, count)
        self.spread = np.bincount(self.column, minlength=len(self.vocabulary))
        self.idf = np.log1p((count - self.spread + 0.5) / (self.spread + 0.5))[self.column]

    def _by_unit(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.unit, values, self.count)

    def _share(self, of_cells: np.ndarray) -> np.ndarray:
        return self._by_unit(self.idf * of_cells) / (self._by_unit(self.idf) + 1)

    def importance(self) -> list[np.ndarray]:
        """Centrality, and each unit's share of repeated, new and lead terms."""
        elsewhere = np.log(self.spread[self.column])
        centrality = self._by_unit(self.idf * elsewhere) / np.sqrt(self._by_unit(self.idf**2) + 4)
        is_first_use = np.diff(self.column, prepend=-1) != 0
        first_unit = self.unit[is_first_use][self.column]
        return [
            _scaled(centrality),
            self._share(elsewhere > 0),
            self._share(is_first_use),
            self._share((first_unit < _LEAD_UNITS) & (elsewhere > 0)),
        ]

    def matches(self, query: np.ndarray) -> list[np.ndarray]:
        """BM25 beside the best unit's, and the share of the query that each unit covers."""
        weight = self.idf * np.isin(self.vocabulary, query)[self.column]
        length = self._by_unit(self.frequency)
        damping = _BM25_K1 * (1 - _BM25_B + _BM25_B * length / (length.mean() + 1e-9))
        bm25 = self._by_unit(weight * self.frequency / (self.frequency + damping[self.unit]))
        possible = len(np.unique(query)) * np.log1p(self.count / 1.5)
        return [_scaled(bm25), self._by_unit(weight) / (possible + 1e-9)]


def _scaled(values: np.ndarray) -> np.ndarray:
    return values / (values.max() + 1e-9)


def _pairs(terms: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    inside = owners[1:] == owners[:-1]
    return (terms[:-1] * _PAIR_BASE + terms[1:])[inside], owners[1:][inside]


def _nearby(values: np.ndarray, reach: int) -> np.ndarray:
    return np.convolve(np.pad(values, reach), np.bartlett(2 * reach + 1), "valid")


def evidence(
    terms: np.ndarray, lengths: Sequence[int], query: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`NUM_FEATURES` for each unit, and for each token how rare a match to the query it is.

    `terms` holds all units' tokens end to end. Negative ones carry no meaning.
    """
    count = len(lengths)
    is_term = terms >= 0
    content, owners = terms[is_term], np.repeat(np.arange(count), lengths)[is_term]
    query = query[query >= 0]
    singles = _TermTable(content, owners, count)
    pairs = _TermTable(*_pairs(content, owners), count)
    bm25, coverage = singles.matches(query)
    position = np.arange(count)
    features = [
        *singles.importance(),
        *pairs.importance(),
        np.log1p(lengths) / 2 - 1,
        position == 0,
        1 / np.sqrt(1 + position),
        position / count,
        bm25,
        coverage,
        *pairs.matches(_pairs(query, np.zeros_like(query))[0]),
        np.append(0, bm25[:-1]),
        np.append(bm25[1:], 0),
        _scaled(_nearby(bm25, 4)),
        np.full(count, len(query) > 0),
    ]
    spread = singles.spread[np.searchsorted(singles.vocabulary, content)]
    levels = np.zeros(len(terms), dtype=np.int8)
    is_rare, is_uncommon = spread <= max(1, count / 50), spread <= max(3, count / 8)
    levels[is_term] = np.isin(content, query) * (1 + is_rare.astype(int) + is_uncommon)
    return np.stack(features, axis=1).astype(np.float16), levels
