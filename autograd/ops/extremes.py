"""The largest and smallest entries, and their positions. Only a winner gets a gradient."""

import numpy as np

from ..engine import op
from ..support.arrays import Array
from .choices import gate
from .reductions import restore
from .shapes import Axes


@op("max({a})", numpy=np.max)
def amax(a: Array, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The largest entry. Tied entries share the gradient equally."""
    return a.max(axis=axis, keepdims=keepdims)


@op("min({a})", numpy=np.min)
def amin(a: Array, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The smallest entry. Tied entries share the gradient equally."""
    return a.min(axis=axis, keepdims=keepdims)


@op("{a} == {best}", differentiable=False)
def wins(a: Array, best: Array) -> Array:
    """True where an entry is the best one. A NaN always wins, though it equals nothing."""
    return (a == best) | np.isnan(a)


@amax.gradient("a")
@amin.gradient("a")
def _(upstream: Array, a: Array, out: Array, axis: Axes) -> Array:
    winners = wins(a, restore(out, a.shape, axis))
    ties = np.sum(winners, axis=axis, keepdims=True)
    return gate(restore(upstream, a.shape, axis) / np.astype(ties, a.dtype), winners)


@op("max({a})")
def max_(a: Array, *, axis: int, keepdims: bool = False) -> Array:
    """The largest entry along one axis. Of tied entries, the first gets the gradient."""
    return a.max(axis=axis, keepdims=keepdims)


@max_.gradient("a")
def _(upstream: Array, a: Array, axis: int) -> Array:
    winner = one_hot_along(np.argmax(a, axis=axis, keepdims=True), size=a.shape[axis], axis=axis)
    return gate(restore(upstream, a.shape, axis), winner)


@op("min({a})")
def min_(a: Array, *, axis: int, keepdims: bool = False) -> Array:
    """The smallest entry along one axis. Of tied entries, the first gets the gradient."""
    return a.min(axis=axis, keepdims=keepdims)


@min_.gradient("a")
def _(upstream: Array, a: Array, axis: int) -> Array:
    winner = one_hot_along(np.argmin(a, axis=axis, keepdims=True), size=a.shape[axis], axis=axis)
    return gate(restore(upstream, a.shape, axis), winner)


@op("onehot({positions})", promote=None, differentiable=False)
def one_hot_along(positions: Array, *, size: int, axis: int) -> Array:
    """A mask that is true at each position. `axis` has size 1 in `positions`, and grows."""
    later_axes = positions.ndim - 1 - axis % positions.ndim
    return positions == np.arange(size).reshape((size,) + (1,) * later_axes)


@op("argmax({a})", numpy=np.argmax, differentiable=False)
def argmax(a: Array, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The position of the first largest entry."""
    return np.argmax(a, axis=axis, keepdims=keepdims)


@op("argmin({a})", numpy=np.argmin, differentiable=False)
def argmin(a: Array, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The position of the first smallest entry."""
    return np.argmin(a, axis=axis, keepdims=keepdims)


@op("argtop({a}, {k})", differentiable=False)
def argtop(a: Array, *, k: int, axis: int, largest: bool) -> Array:
    """The positions of the k largest (or smallest) entries, best first, without a full sort."""
    size = a.shape[axis]
    count = min(k + 1, size)  # one more, to see a tie for the last place
    places = np.arange(size - 1, size - 1 - count, -1) if largest else np.arange(count)
    best = np.take(np.argpartition(a, places[-1], axis), places, axis)
    values = np.take_along_axis(a, best, axis)
    ranked = np.moveaxis(np.sort(values, axis), axis, 0)
    if np.all(ranked[:-1] < ranked[1:]):
        best = np.take_along_axis(best, argsort(values, axis=axis, descending=largest), axis)
    else:  # only a full sort keeps tied entries in their order
        best = argsort(a, axis=axis, descending=largest)
    return np.take(best, np.arange(k), axis)


@op("argsort({a})", numpy=np.argsort, differentiable=False)
def argsort(a: Array, *, axis: int = -1, descending: bool = False) -> Array:
    """The positions that would sort the entries. Tied entries keep their order."""
    if not descending:
        return np.argsort(a, axis, stable=True)
    return a.shape[axis] - 1 - np.flip(np.argsort(np.flip(a, axis), axis, stable=True), axis)
