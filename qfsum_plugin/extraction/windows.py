"""Lays a query and a document's units out as the encoder's input windows."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.extraction import lexical
from qfsum_plugin.extraction.subwords import UNREADABLE, Subwords

# A token's role adds a learned vector to its embedding. Role 0 adds nothing.
FIRST_MARKER_ROLE = 1
FIRST_MATCH_ROLE = 3
NUM_ROLES = FIRST_MATCH_ROLE + lexical.NUM_MATCH_LEVELS
# Sentence-level attention is quadratic, so a longer document is read in sections of this size.
MAX_SECTION_UNITS = 256


@dataclass(frozen=True)
class Layout:
    """
    # Parameters

    markers : 2 for `[CLS_s] [CLS_r]`; 1 for BERTSUM or the shared-marker ablation.
    window_tokens : The size of a window.
    whole_document : False reads the first window only, which is the papers' cut.
    query_tokens : The query is cut here. 0 leaves it out, as BERTSUM does.
    segments : `alternating` by sentence, or `query` to set the query apart as cross-encoders do.
    lexical : Add word-overlap features, and mark the tokens that match the query.
    """

    markers: int = 2
    window_tokens: int = 512
    whole_document: bool = True
    query_tokens: int = 12
    segments: str = "alternating"
    lexical: bool = False

    def __post_init__(self) -> None:
        check_choice("segments", self.segments, ("alternating", "query"))
        if self.markers not in (1, 2):
            raise QfsumError(f"'markers' must be 1 or 2, not {self.markers!r}")
        if not 0 <= self.query_tokens <= self.window_tokens - 8:
            raise QfsumError("'query_tokens' must be from 0 to 8 less than 'window_tokens'")


@dataclass(frozen=True)
class Windows:
    """One document's windows, end to end without padding. It covers the units that are read."""

    tokens: np.ndarray  # shape: (3, tokens), the ids, segments and roles
    lengths: list[int]  # tokens in each window
    unit_counts: list[int]  # units in each window
    spans: np.ndarray  # shape: (units, 2), first marker and closing [SEP] within the window
    features: np.ndarray  # shape: (units, features)

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The tokens and spans of each window."""
        tokens = np.split(self.tokens, np.cumsum(self.lengths)[:-1], axis=1)
        return zip(tokens, np.split(self.spans, np.cumsum(self.unit_counts)[:-1]), strict=True)

    def sections(self) -> list[int]:
        """The sizes of the near-equal runs of units that attend to each other."""
        count = len(self.spans)
        parts = -(-count // MAX_SECTION_UNITS)
        return [(count + part) // parts for part in range(parts)]


def lay_out(units: Sequence[str], query: str, layout: Layout, subwords: Subwords) -> Windows:
    cls, sep = subwords.special["cls"], subwords.special["sep"]
    query_ids, *unit_ids = subwords.encode([query if layout.query_tokens else "", *units])
    terms = subwords.terms[list(itertools.chain.from_iterable(unit_ids))]
    query_terms = subwords.terms[query_ids]
    _check_readable("document", terms)
    _check_readable("query", query_terms)
    unit_lengths = list(map(len, unit_ids))
    features, matches = np.zeros((len(units), 0), dtype=np.float16), np.zeros_like(terms)
    if layout.lexical:
        features, matches = lexical.evidence(terms, unit_lengths, query_terms)
    match_roles = np.where(matches > 0, matches + FIRST_MATCH_ROLE - 1, 0).tolist()

    prefix = [cls, *query_ids[: layout.query_tokens], sep] if layout.query_tokens else []
    marker_roles = list(range(FIRST_MARKER_ROLE, FIRST_MARKER_ROLE + layout.markers))
    overhead = layout.markers + 1
    ids: list[int] = []
    segments: list[int] = []
    roles: list[int] = []
    lengths: list[int] = []
    unit_counts: list[int] = []
    spans = []
    for index, offset in enumerate(itertools.accumulate(unit_lengths[:-1], initial=0)):
        room = layout.window_tokens - lengths[-1] - overhead if lengths else -1
        if lengths and not layout.whole_document:
            if room < 1:
                break
        elif unit_lengths[index] > room:
            ids += prefix
            segments += [0] * len(prefix)
            roles += [0] * len(prefix)
            lengths.append(len(prefix))
            unit_counts.append(0)
            room = layout.window_tokens - len(prefix) - overhead
        kept = unit_ids[index][:room]
        size = len(kept) + overhead
        ids += [cls] * layout.markers + kept + [sep]
        segments += [1 if layout.segments == "query" else (index + bool(prefix)) % 2] * size
        roles += marker_roles + match_roles[offset : offset + len(kept)] + [0]
        spans.append((lengths[-1], lengths[-1] + size - 1))
        lengths[-1] += size
        unit_counts[-1] += 1
    tokens = np.array([ids, segments, roles], dtype=np.int32)
    return Windows(
        tokens, lengths, unit_counts, np.array(spans, dtype=np.int32), features[: len(spans)]
    )


def _check_readable(name: str, terms: np.ndarray) -> None:
    unknown = np.count_nonzero(terms == UNREADABLE)
    if unknown > len(terms) / 2:
        raise QfsumError(
            f"the model cannot read the {name}: {unknown / len(terms):.0%} of its tokens are "
            "unknown; is it in a language that the model was trained on?"
        )
