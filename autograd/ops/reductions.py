"""Ops that boil an axis down to one number. Each gradient spreads back along that axis."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..engine import Op, op
from ..kernels.bounds import highest, lowest
from ..kernels.channels import ones
from ..support.arrays import SMALL, Array
from .shapes import Axes, Shape, along, reshape

LONG = 2**14  # a float32 sum of more terms than this needs care: see `_would_drift`


def listed(axis: Axes, ndim: int) -> list[int]:
    """The axes that a reduction runs over, counted from 0."""
    if axis is None or not ndim:
        return list(range(ndim))
    return [a % ndim for a in axis] if isinstance(axis, tuple) else [axis % ndim]


def count(shape: Shape, axis: Axes) -> int:
    """How many entries go into each result."""
    return math.prod(shape[a] for a in listed(axis, len(shape)))


def restore(reduced: Array, shape: Shape, axis: Axes) -> Array:
    """Put the reduced axes back with size 1, so that `reduced` broadcasts against `shape`."""
    axes = listed(axis, len(shape))
    kept = tuple(1 if i in axes else size for i, size in enumerate(shape))
    return reduced if reduced.shape in ((), kept) else reshape(reduced, shape=kept)


@op("sum({a})", numpy=np.sum)
def sum_(a: Array, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The sum of the entries."""
    return a.sum(axis=axis, keepdims=keepdims)


@sum_.gradient("a")
def _(upstream: Array, a_shape: Shape, axis: Axes) -> Array:
    return np.broadcast_to(restore(upstream, a_shape, axis), a_shape)


@op("mean({a})", numpy=np.mean, promote="float")
def mean(a: Array, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The average of the entries."""
    return a.mean(axis=axis, keepdims=keepdims)


@mean.gradient("a")
def _(upstream: Array, a_shape: Shape, axis: Axes) -> Array:
    return np.broadcast_to(restore(upstream, a_shape, axis) / (count(a_shape, axis) or 1), a_shape)


@op("var({a})", numpy=np.var, promote="float")
def var(a: Array, *, axis: Axes = None, ddof: float = 0, keepdims: bool = False) -> Array:
    """The squared distances from the mean, summed and divided by their number less `ddof`."""
    return a.var(axis=axis, ddof=ddof, keepdims=keepdims)


@var.gradient("a")
def _(upstream: Array, a: Array, axis: Axes, ddof: float) -> Array:
    deviation = a - mean(a, axis=axis, keepdims=True)
    return restore(upstream, a.shape, axis) * (2 * deviation / (count(a.shape, axis) - ddof))


@op("std({a})", numpy=np.std, promote="float")
def std(a: Array, *, axis: Axes = None, ddof: float = 0, keepdims: bool = False) -> Array:
    """The square root of the variance. Where it is 0, so is its gradient."""
    return a.std(axis=axis, ddof=ddof, keepdims=keepdims)


@std.gradient("a")
def _(upstream: Array, a: Array, out: Array, axis: Axes, ddof: float) -> Array:
    deviation = a - mean(a, axis=axis, keepdims=True)
    scale = restore(upstream / nonzero(out), a.shape, axis)
    return scale * (deviation / (count(a.shape, axis) - ddof))


def _accurately(reduction: Op, a: Array, **options: Any) -> tuple[Array, None]:
    if _would_drift(a, options.get("axis")):
        return reduction.forward(a.astype(np.float64), **options).astype(a.dtype), None
    return reduction.forward(a, **options), None


def _would_drift(a: Array, axis: Axes) -> bool:
    # NumPy adds in pairs only along the axis that is innermost in memory. Along any other it adds
    # one by one, and in float32 the mean of three million numbers then comes out 3% wrong. In
    # float16, a sum of ones stops at 2048.
    if a.size > LONG and a.dtype == np.float32:
        terms = count(a.shape, axis)
        return terms > LONG and not (terms == a.size and a.flags.forc)
    return a.dtype == np.float16


for _reduction in (mean, var, std):
    _reduction.kernel(partial(_accurately, _reduction))


@sum_.kernel
def _(a: Array, *, axis: Axes = None, keepdims: bool = False) -> tuple[Array, None]:
    # Along the first or the last axis, a product with a vector of ones is 3 to 10 times quicker.
    suits = a.size > SMALL // 4 and a.dtype.char in "fd" and a.flags.c_contiguous
    if suits and (way := _as_product(a.shape, axis, keepdims)):
        terms, is_last, shape = way
        vector = ones(terms, a.dtype)
        sums = a.reshape(-1, terms).dot(vector) if is_last else vector.dot(a.reshape(terms, -1))
        return sums.reshape(shape), None
    return _accurately(sum_, a, axis=axis, keepdims=keepdims)


@lru_cache(maxsize=256)
def _as_product(shape: Shape, axis: Axes, keepdims: bool) -> tuple[int, bool, Shape] | None:
    """If a sum can be such a product: its terms, whether they are last, and the result's shape."""
    axes, terms = sorted(listed(axis, len(shape))), count(shape, axis)
    first, last = [*range(len(axes))], [*range(len(shape) - len(axes), len(shape))]
    if terms > LONG or terms == math.prod(shape) or axes not in (first, last):
        return None
    kept = [1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes]
    return terms, axes == last, tuple(kept)


@op("norm({a})", promote="float")
def norm(a: Array, *, p: float = 2, axis: Axes = None, keepdims: bool = False) -> Array:
    """The p-norm, for a finite p other than 0. Where it is 0, so is its gradient."""
    return sum_(np.abs(a) ** p, axis=axis, keepdims=keepdims) ** (1 / p)


@norm.gradient("a")
def _(upstream: Array, a: Array, out: Array, p: float, axis: Axes) -> Array:
    unit = a / restore(nonzero(out), a.shape, axis)
    local = unit if p == 2 else np.sign(a) * np.abs(nonzero(unit)) ** (p - 1)
    return restore(upstream, a.shape, axis) * local


def nonzero(divisor: Array) -> Array:
    """1 in place of each 0, for where the numerator is 0 too and the quotient should be 0."""
    return divisor + (divisor == 0)


@op("cumsum({a})")
def cumsum(a: Array, *, axis: int) -> Array:
    """The running sum along an axis."""
    return np.cumsum(a, axis)


@cumsum.gradient("a")
def _(upstream: Array, axis: int) -> Array:
    return np.flip(cumsum(np.flip(upstream, axis), axis=axis), axis)  # it is in all later sums


@cumsum.kernel
def _(a: Array, *, axis: int) -> tuple[Array, None]:
    # In float32 a long running sum drifts, and stops growing at 2**24. PyTorch adds in float64.
    wide = np.float64 if a.dtype.kind == "f" else None
    return np.cumsum(a, axis, wide).astype(a.dtype, copy=False), None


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


@prod.gradient("a")
def _(upstream: Array, a: Array, axis: int) -> Array:
    # The product of all the others, as (those before) * (those after): right even at a zero.
    before = shifted(cumprod(a, axis=axis), 1, axis, 1)
    after = shifted(np.flip(cumprod(np.flip(a, axis), axis=axis), axis), -1, axis, 1)
    return restore(upstream, a.shape, axis) * (before * after)


@prod.kernel
def _(a: Array, *, axis: int, keepdims: bool = False) -> tuple[Array, Any]:
    out = prod.forward(a, axis=axis, keepdims=keepdims)
    sizes = np.abs(out)
    if not (a.dtype.char in "fd" and a.size and lowest(sizes) > 1e-20 and highest(sizes) < 1e20):
        return out, None
    # No entry is 0, and nothing is near to overflow. So the others' product is a quotient.
    return out, lambda upstream, needs: [
        restore(upstream, a.shape, axis) * (restore(out, a.shape, axis) / a)
    ]
