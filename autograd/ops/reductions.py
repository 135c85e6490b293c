"""Ops that boil an axis down to one number. Each gradient spreads back along that axis."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import op
from ..support.arrays import Array
from ..support.sums import add_up, count, listed, would_drift
from .arithmetic import sign
from .shapes import Axes, Shape, along, reshape


def restore(reduced: Array, shape: Shape, axis: Axes) -> Array:
    """Put the reduced axes back with size 1, so that `reduced` broadcasts against `shape`."""
    if not reduced.ndim or reduced.ndim == len(shape):
        return reduced
    axes = listed(axis, len(shape))
    return reshape(reduced, shape=tuple([1 if i in axes else n for i, n in enumerate(shape)]))


@op("sum({a})", numpy=np.sum)
def sum_(a: Array, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The sum of the entries."""
    return add_up(a, axis=axis, keepdims=keepdims)


@sum_.gradient("a")
def _(upstream: Array, a_shape: Shape, axis: Axes) -> Array:
    return np.broadcast_to(restore(upstream, a_shape, axis), a_shape)


def _accurately(statistic: Callable[..., Array], a: Array, axis: Axes, **options: Any) -> Array:
    """One of NumPy's statistics, taken in float64 if its sum would lose many digits."""
    if would_drift(a, axis):
        return statistic(a.astype(np.float64), axis, **options).astype(a.dtype)
    return statistic(a, axis, **options)


@op("mean({a})", numpy=np.mean, promote="float")
def mean(a: Array, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The average of the entries."""
    return _accurately(np.mean, a, axis, keepdims=keepdims)


@mean.gradient("a")
def _(upstream: Array, a_shape: Shape, axis: Axes) -> Array:
    return np.broadcast_to(restore(upstream, a_shape, axis) / (count(a_shape, axis) or 1), a_shape)


@op("var({a})", numpy=np.var, promote="float")
def var(a: Array, *, axis: Axes = None, ddof: float = 0, keepdims: bool = False) -> Array:
    """The squared distances from the mean, summed and divided by their number less `ddof`."""
    return _accurately(np.var, a, axis, ddof=ddof, keepdims=keepdims)


@var.gradient("a")
def _(upstream: Array, a: Array, axis: Axes, ddof: float) -> Array:
    deviation = a - mean(a, axis=axis, keepdims=True)
    return restore(upstream, a.shape, axis) * (2 * deviation / (count(a.shape, axis) - ddof))


@op("std({a})", numpy=np.std, promote="float")
def std(a: Array, *, axis: Axes = None, ddof: float = 0, keepdims: bool = False) -> Array:
    """The square root of the variance. Where it is 0, so is its gradient."""
    return _accurately(np.std, a, axis, ddof=ddof, keepdims=keepdims)


@std.gradient("a")
def _(upstream: Array, a: Array, out: Array, axis: Axes, ddof: float) -> Array:
    deviation = a - mean(a, axis=axis, keepdims=True)
    scale = restore(upstream / nonzero(out), a.shape, axis)
    return scale * (deviation / (count(a.shape, axis) - ddof))


@op("norm({a})", promote="float")
def norm(a: Array, *, p: float = 2, axis: Axes = None, keepdims: bool = False) -> Array:
    """The p-norm, for a finite p other than 0. Where it is 0, so is its gradient."""
    return sum_(np.abs(a) ** p, axis=axis, keepdims=keepdims) ** (1 / p)


@norm.gradient("a")
def _(upstream: Array, a: Array, out: Array, p: float, axis: Axes) -> Array:
    unit = a / restore(nonzero(out), a.shape, axis)
    local = unit if p == 2 else sign(a) * np.abs(nonzero(unit)) ** (p - 1)
    return restore(upstream, a.shape, axis) * local


def nonzero(divisor: Array) -> Array:
    """1 in place of each 0, for where the numerator is 0 too and the quotient should be 0."""
    return divisor + (divisor == 0)


@op("cumsum({a})")
def cumsum(a: Array, *, axis: int) -> Array:
    """The running sum along an axis."""
    # In float32 a long running sum drifts, and stops growing at 2**24. PyTorch adds in float64.
    wide = np.float64 if a.dtype.kind == "f" else None
    return np.cumsum(a, axis, wide).astype(a.dtype, copy=False)


@cumsum.gradient("a")
def _(upstream: Array, axis: int) -> Array:
    return np.flip(cumsum(np.flip(upstream, axis), axis=axis), axis)  # it is in all later sums


@op("cumprod({a})")
def cumprod(a: Array, *, axis: int) -> Array:
    """The running product along an axis."""
    return np.cumprod(a, axis)


@cumprod.gradient("a")
def _(upstream: Array, a: Array, out: Array, axis: int) -> Array:
    # Entry i gets out[i-1] * (up[i] + a[i+1] * (up[i+1] + a[i+2] * ...)). Dividing `out` by `a`
    # would be shorter, but fails at a zero. Each round doubles the terms that `tail` has summed.
    tail, factor, reach = upstream, shifted(a, -1, axis, 0), 1
    while reach < a.shape[axis]:
        tail = tail + factor * shifted(tail, -reach, axis, 0)
        factor, reach = factor * shifted(factor, -reach, axis, 0), 2 * reach
    return shifted(out, 1, axis, 1) * tail


def shifted(a: Array, steps: int, axis: int, filler: float) -> Array:
    """The entries moved along an axis, with `filler` in the places that they leave."""
    widths = [(0, 0)] * a.ndim
    widths[axis] = (max(steps, 0), max(-steps, 0))
    padded = np.pad(a, tuple(widths), constant_values=filler)
    return along(padded, axis, slice(None, -steps) if steps > 0 else slice(-steps, None))


@op("prod({a})")
def prod(a: Array, *, axis: int, keepdims: bool = False) -> Array:
    """The product of the entries along one axis."""
    return np.prod(a, axis=axis, keepdims=keepdims)


@prod.intermediate
def others(a: Array, axis: int) -> Array:
    """The product of all the other entries: (those before) * (those after), right even at a 0."""
    before = shifted(cumprod(a, axis=axis), 1, axis, 1)
    after = shifted(np.flip(cumprod(np.flip(a, axis), axis=axis), axis), -1, axis, 1)
    return before * after


@prod.gradient("a")
def _(upstream: Array, others: Array, a_shape: Shape, axis: int) -> Array:
    return restore(upstream, a_shape, axis) * others
