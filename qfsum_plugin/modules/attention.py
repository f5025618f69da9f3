"""Attention over sequences that are packed end to end, so that no other layer sees padding."""

import functools

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.varlen import varlen_attn

from qfsum_plugin.modules.sizes import Lengths, Sizes

_LONG_SEQUENCE = 32


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_lengths: Lengths,
    key_lengths: Lengths,
    heads: int,
    dropout: float = 0.0,
) -> Tensor:
    """Each input has the shape (positions, width), and so has the result."""
    if query_lengths is None or key_lengths is None:
        return _batched(query[None], key[None], value[None], None, heads, dropout).flatten(0, 1)
    if query.is_cpu:
        keys, values = key.split(key_lengths.each), value.split(key_lengths.each)
        sequences = zip(query.split(query_lengths.each), keys, values, strict=True)
        return torch.cat([attend(*each, None, None, heads, dropout) for each in sequences])
    if dropout or not _has_flash(query.device, query.dtype, query.shape[1] // heads):
        return attend_padded(query, key, value, query_lengths, key_lengths, heads, dropout)
    query, key, value = (each.unflatten(1, (heads, -1)) for each in (query, key, value))
    bounds = query_lengths.bounds, key_lengths.bounds
    # On some cards torch would prefer cuDNN's kernel, which `_has_flash` says nothing about.
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        mixed = varlen_attn(query, key, value, *bounds, query_lengths.longest, key_lengths.longest)
    assert isinstance(mixed, Tensor)
    return mixed.flatten(1)


@functools.cache
def _has_flash(device: torch.device, dtype: torch.dtype, head_width: int) -> bool:
    """Flash attention needs 16 bits, a recent card, and heads of a width that it supports."""
    sample = torch.empty(1, 1, 1, head_width, device=device, dtype=dtype, requires_grad=True)
    params = torch.backends.cuda.SDPAParams(sample, sample, sample, None, 0.0, False, False)
    return head_width % 8 == 0 and torch.backends.cuda.can_use_flash_attention(params)


def attend_padded(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_lengths: Sizes,
    key_lengths: Sizes,
    heads: int,
    dropout: float,
) -> Tensor:
    """On a GPU, one padded call beats many small kernel launches."""
    padded = query_lengths.pad(query), key_lengths.pad(key), key_lengths.pad(value)
    return query_lengths.unpad(_batched(*padded, key_lengths.mask[:, None, None], heads, dropout))


def _batched(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, heads: int, dropout: float
) -> Tensor:
    batch, width = int(query.shape[0]), int(query.shape[2])
    # shape: (batch, heads, positions, head width)
    query, key, value = (
        each.reshape(batch, -1, heads, width // heads).transpose(1, 2)
        for each in (query, key, value)
    )
    if not query.is_cpu or query.dtype != torch.bfloat16:
        mixed = functional.scaled_dot_product_attention(query, key, value, mask, dropout)
    elif mask is None and query.shape[2] >= _LONG_SEQUENCE:
        # The fused CPU kernel's bf16 backward pass is twice as slow as either of these ways.
        weights = ((query * query.shape[3] ** -0.5) @ key.transpose(2, 3)).softmax(-1)
        mixed = functional.dropout(weights, dropout) @ value
    else:
        with torch.autocast("cpu", enabled=False):
            exact = (query.float(), key.float(), value.float())
            mixed = functional.scaled_dot_product_attention(*exact, mask, dropout).bfloat16()
    return mixed.transpose(1, 2).reshape(batch, -1, width)
