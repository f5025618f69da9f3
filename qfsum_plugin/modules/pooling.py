"""Pools the vectors of each unit's tokens."""

import torch
from torch import Tensor


def pool(hidden: Tensor, spans: Tensor, attention: Tensor | None = None) -> Tensor:
    """The mean of the vectors in each span, or their sum weighted by a softmax of `attention`.

    The spans are in order, and do not overlap. An empty one gives zeros.
    """
    if torch.jit.is_tracing():
        return _pool_one_window(hidden, spans, attention)
    count = len(spans)
    positions = torch.arange(len(hidden), device=hidden.device)
    edges_passed = torch.searchsorted(spans.flatten(), positions, right=True)
    # Tokens outside every span go to a spare row, which is dropped.
    owners = torch.where(edges_passed % 2 == 1, edges_passed // 2, count)
    hidden = hidden.float()
    if attention is None:
        totals = (spans[:, 1] - spans[:, 0]).float()
    else:
        rows = attention.new_zeros(count + 1)
        highest = rows.scatter_reduce(0, owners, attention.detach(), "amax", include_self=False)
        weights = (attention - highest[owners]).exp()
        hidden, totals = hidden * weights[:, None], rows.index_add(0, owners, weights)[:count]
    sums = hidden.new_zeros(count + 1, hidden.shape[1]).index_add(0, owners, hidden)
    return sums[:count] / totals.where(totals > 0, 1)[:, None]


def _pool_one_window(hidden: Tensor, spans: Tensor, attention: Tensor | None) -> Tensor:
    """For an export. A matrix of units by tokens is small there, and faster than a scatter."""
    positions = torch.arange(hidden.shape[0], device=hidden.device)
    inside = ((positions >= spans[:, :1]) & (positions < spans[:, 1:])).float()
    if attention is None:
        return (inside / inside.sum(1, keepdim=True).clamp(min=1)) @ hidden
    return ((attention + 1e4 * (inside - 1)).softmax(1) * inside) @ hidden
