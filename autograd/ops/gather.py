"""Gathering entries along one axis. The ops behind square brackets are in inplace/indexing.py."""

import numpy as np

from ..engine import op
from ..support.arrays import Array, Shape


@op("gather({a}, {indices})", numpy=np.take_along_axis, promote=None)
def gather(a: Array, indices: Array, *, axis: int = -1) -> Array:
    """Along one axis, the entries that `indices` name."""
    return np.take_along_axis(a, indices, axis)


@gather.gradient("a")
def _(upstream: Array, indices: Array, a_shape: Shape, axis: int) -> Array:
    return ungather(upstream, indices, axis=axis, shape=a_shape)


@op("scatter({a}, {indices})", promote=None)
def ungather(a: Array, indices: Array, *, axis: int, shape: Shape) -> Array:
    """Zeros, with each entry of `a` added at its index along one axis: gathering, undone."""
    places = list(np.indices(a.shape, sparse=True))
    places[axis] = indices
    out = np.zeros(shape, a.dtype)
    np.add.at(out, tuple(places), a)
    return out


@ungather.gradient("a")
def _(upstream: Array, indices: Array, axis: int) -> Array:
    return gather(upstream, indices, axis=axis)
