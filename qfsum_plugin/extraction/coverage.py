"""Chooses units by the ROUGE that the token head expects of them together."""

from collections.abc import Collection

import numpy as np

from qfsum_plugin.extraction.windows import FIRST_MARKER_ROLE, FIRST_MATCH_ROLE, Windows


def best_cover(
    windows: Windows, token_logits: np.ndarray, target: int, barred: Collection[int] = ()
) -> set[int]:
    """Greedily raises the expected ROUGE-1 F1 against a summary of `target` tokens.

    A token counts once, however often it is chosen, and every use of it costs length.
    """
    offsets = np.repeat(np.cumsum([0, *windows.lengths[:-1]]), windows.unit_counts)
    spans = windows.spans + offsets[:, None]
    positions = np.concatenate([np.arange(*span) for span in spans])
    owners = np.repeat(np.arange(len(spans)), np.diff(spans)[:, 0])
    is_text = ~np.isin(windows.tokens[2, positions], range(FIRST_MARKER_ROLE, FIRST_MATCH_ROLE))
    positions, owners = positions[is_text], owners[is_text]
    sizes = np.bincount(owners, minlength=len(spans))
    ids = windows.tokens[0, positions]
    base = int(ids.max(initial=0)) + 1
    cells, cell_of = np.unique(owners * base + ids, return_inverse=True)
    owners, ids = np.divmod(cells, base)
    chances = np.zeros(len(cells))
    np.maximum.at(chances, cell_of, np.exp(-np.logaddexp(0, -token_logits[positions])))
    chances[np.isin(owners, list(barred))] = 0

    chosen: set[int] = set()
    covered, length = np.zeros(base), target
    while True:
        gains = np.bincount(owners, (chances - covered[ids]).clip(min=0), len(spans))
        overlap = covered.sum()
        best = int(((overlap + gains) / (length + sizes)).argmax())
        if gains[best] * length <= overlap * sizes[best]:
            return chosen
        chosen.add(best)
        np.maximum.at(covered, ids[owners == best], chances[owners == best])
        length += int(sizes[best])
