"""Lays a query and a document's units out as the encoder's input windows."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.extraction import lexical
from qfsum_plugin.extraction.languages import check_readable
from qfsum_plugin.extraction.queries import fit_query
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.settings import Settings

# A token's role adds a learned vector to its embedding. Role 0 adds nothing.
FIRST_MARKER_ROLE = 1
FIRST_MATCH_ROLE = 3
NUM_ROLES = FIRST_MATCH_ROLE + lexical.NUM_MATCH_LEVELS
# Sentence-level attention is quadratic, so a longer document is read in sections of this size.
MAX_SECTION_UNITS = 256


@dataclass(frozen=True)
class Layout(Settings):
    """
    # Parameters

    markers : 2 for `[CLS_s] [CLS_r]`; 1 for BERTSUM or the shared-marker ablation. With 0, a
        window is the plain pair of query and passage that a cross-encoder was trained on.
    window_tokens : The size of a window.
    whole_document : False reads the first window only, which is the papers' cut.
    query_tokens : The query's share of a window. 0 leaves it out, as BERTSUM does.
    segments : `alternating` by sentence, or `query` to set the query apart as cross-encoders do.
    lexical : Add word-overlap features, and mark the tokens that match the query.
    match_characters : Count that overlap by Chinese character, whatever the tokens are.
    english_or_chinese : Refuse other languages, even if the vocabulary can spell them.
    """

    markers: int = 2
    window_tokens: int = 512
    whole_document: bool = True
    query_tokens: int = 12
    segments: str = "alternating"
    lexical: bool = False
    match_characters: bool = False
    english_or_chinese: bool = False

    def __post_init__(self) -> None:
        check_choice("segments", self.segments, ("alternating", "query"))
        if self.markers not in (0, 1, 2):
            raise QfsumError(f"'markers' must be 0, 1 or 2, not {self.markers!r}")
        if not 0 <= self.query_tokens <= self.window_tokens - 8:
            raise QfsumError("'query_tokens' must be from 0 to 8 less than 'window_tokens'")


class Window(NamedTuple):
    tokens: np.ndarray
    spans: np.ndarray
    features: np.ndarray


@dataclass(frozen=True)
class Windows:
    """One document's windows, end to end without padding. It covers the units that are read."""

    tokens: np.ndarray  # shape: (3, tokens), the ids, segments and roles
    lengths: list[int]  # tokens in each window
    unit_counts: list[int]  # units in each window
    spans: np.ndarray  # shape: (units, 2), from the first marker to past the last word
    features: np.ndarray  # shape: (units, features)
    has_query: bool = False

    def __iter__(self) -> Iterator[Window]:
        token_ends, unit_ends = np.cumsum(self.lengths)[:-1], np.cumsum(self.unit_counts)[:-1]
        tokens = np.split(self.tokens, token_ends, axis=1)
        spans, features = np.split(self.spans, unit_ends), np.split(self.features, unit_ends)
        return map(Window, tokens, spans, features, strict=True)

    def only(self, indexes: Sequence[int]) -> Windows:
        tokens, spans, features = zip(*map(list(self).__getitem__, indexes), strict=True)
        return Windows(
            np.concatenate(tokens, axis=1),
            [each.shape[1] for each in tokens],
            list(map(len, spans)),
            np.concatenate(spans),
            np.concatenate(features),
            self.has_query,
        )

    def sections(self) -> list[int]:
        """The sizes of the near-equal runs of units that attend to each other."""
        count = len(self.spans)
        parts = -(-count // MAX_SECTION_UNITS)
        return [(count + part) // parts for part in range(parts)]


def lay_out(units: Sequence[str], query: str, layout: Layout, subwords: Subwords) -> Windows:
    cls, sep = subwords.special["cls"], subwords.special["sep"]
    query = query if layout.query_tokens else ""
    query_ids, *unit_ids = subwords.encode([query, *units])
    all_ids = list(itertools.chain.from_iterable(unit_ids))
    for name, text, own in (("document", " ".join(units), all_ids), ("query", query, query_ids)):
        check_readable(name, text, subwords.terms[own], subwords, layout.english_or_chinese)
    unit_lengths = list(map(len, unit_ids))
    features, match_roles = _evidence(all_ids, unit_lengths, query_ids, layout, subwords)

    prefix = _prefix(query, query_ids, layout, subwords)
    # With markers, each unit ends in [SEP]. Without, the window does.
    unit_end, window_end = ([sep], []) if layout.markers else ([], [sep])
    marker_roles = list(range(FIRST_MARKER_ROLE, FIRST_MARKER_ROLE + layout.markers))
    overhead = layout.markers + len(unit_end)
    capacity = layout.window_tokens - len(window_end) - overhead
    windows: list[tuple[list[int], list[int], list[int]]] = []
    unit_counts: list[int] = []
    spans = []
    for index, offset in enumerate(itertools.accumulate(unit_lengths[:-1], initial=0)):
        room = capacity - len(windows[-1][0]) if windows else -1
        if windows and not layout.whole_document:
            if room < 1:
                break
        elif unit_lengths[index] > room:
            windows.append((prefix.copy(), [0] * len(prefix), [0] * len(prefix)))
            unit_counts.append(0)
            room = capacity - len(prefix)
        ids, segments, roles = windows[-1]
        kept, start = unit_ids[index][:room], len(ids)
        ids += [cls] * layout.markers + kept + unit_end
        segment = 1 if layout.segments == "query" else (index + bool(prefix)) % 2
        segments += [segment] * (len(ids) - start)
        roles += marker_roles + match_roles[offset : offset + len(kept)] + [0] * len(unit_end)
        if kept and not layout.markers:
            roles[start] = roles[start] or FIRST_MARKER_ROLE  # It shows where the unit begins.
        spans.append((start, len(ids) - len(unit_end)))
        unit_counts[-1] += 1
    closing = window_end, [1] * len(window_end), [0] * len(window_end)
    rows = [
        list(itertools.chain.from_iterable(window[row] + end for window in windows))
        for row, end in enumerate(closing)
    ]
    return Windows(
        np.array(rows, dtype=np.int32),
        [len(ids) + len(window_end) for ids, _, _ in windows],
        unit_counts,
        np.array(spans, dtype=np.int32),
        features[: len(spans)],
        has_query=bool(query),
    )


def _prefix(query: str, ids: list[int], layout: Layout, subwords: Subwords) -> list[int]:
    """What stands before the units in every window."""
    cls, sep = subwords.special["cls"], subwords.special["sep"]
    if not layout.query_tokens:
        return [] if layout.markers else [cls]
    # The papers cut a title or a caption, and their models are trained on that cut.
    if layout.segments == "query" or query.endswith(("?", "？")):
        ids = fit_query(query, ids, layout.query_tokens, subwords)
    separators = 1 if layout.markers else subwords.pair_separators
    return [cls, *ids[: layout.query_tokens], *[sep] * separators]


def _evidence(
    ids: list[int], lengths: list[int], query: list[int], layout: Layout, subwords: Subwords
) -> tuple[np.ndarray, list[int]]:
    """The units' word-overlap features, and each token's role as a match to the query."""
    if not layout.lexical:
        return np.zeros((len(lengths), 0), dtype=np.float16), [0] * len(ids)
    if layout.match_characters and ids:
        terms, counts = subwords.character_terms(ids)
        starts = np.concatenate([[0], counts.cumsum()])
        term_lengths = np.diff(starts[np.cumsum([0, *lengths])]).tolist()
        features, levels = lexical.evidence(terms, term_lengths, subwords.character_terms(query)[0])
        levels = np.maximum.reduceat(levels, starts[:-1])
    else:
        features, levels = lexical.evidence(subwords.terms[ids], lengths, subwords.terms[query])
    return features, np.where(levels > 0, levels + FIRST_MATCH_ROLE - 1, 0).tolist()
