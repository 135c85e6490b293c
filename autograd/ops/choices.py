"""Ops that choose between values. The gradient goes to what was chosen; the rest is blocked."""

import numpy as np

from ..engine import Tensor, op
from ..support.arrays import Array
from ..support.modes import mode


@op("{a} * {mask}", keep_dtype=("mask",))
def gate(a: Array, mask: Array) -> Array:
    """`a` where the mask is true, else 0. Unlike `a * mask`, it blocks an infinity as well."""
    return np.where(mask, a, 0)


@gate.gradient("a")
def _(upstream: Array, mask: Array) -> Array:
    return gate(upstream, mask)


@op("relu({a})")
def relu(a: Array) -> Array:
    """Each entry, or 0 if it is negative. Its gradient at 0 is 0."""
    return np.maximum(a, 0)


@relu.gradient("a")
def _(upstream: Array, out: Array) -> Array:
    return piecewise(gate(upstream, out != 0), out)  # where a > 0, and at a NaN too


def piecewise(share: Array, of: Array) -> Array:
    """A gradient that depends on `of` only through a mask. In a recorded backward pass a zero
    keeps the two joined, so that the second derivative is 0, as in PyTorch, and not missing."""
    return share + gate(of, 0) if isinstance(of, Tensor) and not mode.trace else share


@op("where({condition}, {a}, {b})", numpy=np.where, keep_dtype=("condition",))
def where(condition: Array, a: Array, b: Array) -> Array:
    """`a` where the condition holds, else `b`."""
    return np.where(condition, a, b)


@where.gradient("a")
def _(upstream: Array, condition: Array) -> Array:
    return gate(upstream, condition)


@where.gradient("b")
def _(upstream: Array, condition: Array) -> Array:
    return gate(upstream, ~condition)


@op("{a} > {b}", differentiable=False)
def above(a: Array, b: Array) -> Array:
    """True where `a > b`, and where either is NaN: as in PyTorch, a NaN blocks no gradient."""
    return ~(a <= b)


@op("max({a}, {b})", numpy=np.maximum)
def maximum(a: Array, b: Array) -> Array:
    """The larger of each pair. A tie shares the gradient equally."""
    return np.maximum(a, b)


@op("min({a}, {b})", numpy=np.minimum)
def minimum(a: Array, b: Array) -> Array:
    """The smaller of each pair. A tie shares the gradient equally."""
    return np.minimum(a, b)


@maximum.gradient("a")
@minimum.gradient("b")
def _(upstream: Array, a: Array, b: Array) -> Array:
    return gate(upstream, above(a, b)) + gate(upstream, a == b) / 2


@maximum.gradient("b")
@minimum.gradient("a")
def _(upstream: Array, a: Array, b: Array) -> Array:
    return gate(upstream, above(b, a)) + gate(upstream, a == b) / 2


@op("clamp({a}, {low}, {high})")
def clamp(a: Array, low: Array, high: Array) -> Array:
    """Each entry, pulled into [low, high]; a bound may be None. One on a bound counts as in."""
    return np.clip(a, low, high)


@clamp.gradient("a")
def _(upstream: Array, a: Array, low: Array, high: Array) -> Array:
    if low is None or high is None:
        return gate(upstream, a <= high if low is None else a >= low)
    return gate(upstream, (a >= low) & (a <= high))


@clamp.gradient("low")
def _(upstream: Array, a: Array, low: Array, high: Array) -> Array:
    return gate(upstream, a < low if high is None else (a < low) & (low < high))


@clamp.gradient("high")
def _(upstream: Array, a: Array, low: Array, high: Array) -> Array:
    return gate(upstream, a > high if low is None else (a > high) | (high < low))
