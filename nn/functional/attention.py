"""Attention: each query takes a weighted mean of the values, by how well it matches their keys."""

import math

import numpy as np

from ...autograd import DTypeError, Tensor, mode, named, ops, wrap
from .dropout import dropout


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Tensor:
    """softmax(query @ key.mT / sqrt(E)) @ value.

    Args:
        query: (..., L, E). `key` is (..., S, E), and `value` (..., S, any).
        attn_mask: (..., L, S). True where a query may look; or floats, to add to the scores.
        is_causal: let no query look at a later position.
        scale: a factor to use in place of 1 / sqrt(E).
    """
    bias = None if attn_mask is None else as_bias(attn_mask, query, blocks=False)
    if is_causal:
        future = causal_bias(query.shape[-2], key.shape[-2], query.dtype)
        bias = future if bias is None else bias + future
    return dropout(attention_weights(query, key, bias, scale), dropout_p) @ value


def attention_weights(
    query: Tensor,
    key: Tensor,
    bias: Tensor | None,
    scale: float | None = None,
    zero_if_blind: bool = True,
) -> Tensor:
    """How much each query takes from each position. A blind one, all masked, takes zero or NaN."""
    scale = 1 / math.sqrt(query.shape[-1]) if scale is None else scale
    scores = (query * scale) @ key.mT
    if bias is None:
        return scores.softmax(-1)
    if not zero_if_blind:
        return (scores + bias).softmax(-1)
    sees = (bias != -np.inf).any(-1, keepdim=True)
    if sees.array.all() and not mode.may_replay:
        return (scores + bias).softmax(-1)
    return ops.choices.gate((scores + ops.choices.gate(bias, sees)).softmax(-1), sees)


def as_bias(mask: Tensor, like: Tensor, blocks: bool) -> Tensor:
    """A mask as numbers to add to the scores: -inf wherever a boolean mask equals `blocks`."""
    if mask.dtype.kind == "f":
        return mask.to(like.dtype)
    if mask.dtype.kind != "b":
        name = named(mask, "mask").name
        raise DTypeError(f"a mask holds booleans or floats, not {mask.dtype}. Use {name}.bool().")
    return like.new_zeros(mask.shape).masked_fill(mask if blocks else ~mask, -np.inf)


def causal_bias(queries: int, keys: int, dtype: np.dtype) -> Tensor:
    """-inf above the diagonal, where a query would look at a later key, and 0 elsewhere."""
    return wrap(np.triu(np.full((queries, keys), -np.inf, dtype), 1))
