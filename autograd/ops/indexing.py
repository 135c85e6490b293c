"""Reading and writing parts of an array. The gradient of a part goes back where the part was."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..engine import op
from ..support.arrays import Array
from .choices import gate
from .shapes import Shape

# An index is a tuple of integers, slices, None and `...`. Masks and arrays of positions are inputs
# of the op, so that the graph knows where they came from; ARRAY marks their places in the index.
Index: TypeAlias = tuple[Any, ...]
ARRAY = "array"


class Patch(NamedTuple):
    """A gradient that is zero except at an index. The walk adds patches up: see patchwork.py."""

    index: Index  # pyright: ignore[reportIncompatibleMethodOverride]
    arrays: Sequence[Array]
    values: Array


def fill(index: Index, arrays: Sequence[Array]) -> Index:
    """The index with each array in its place."""
    if not arrays:
        return index
    supply = iter(arrays)
    return tuple([next(supply) if part == ARRAY else part for part in index])


def add_at(total: Array, index: Index, values: Array) -> None:
    """`total[index] += values`, where a position that is named twice gets both."""
    arrays = [part for part in index if isinstance(part, np.ndarray) and part.dtype != bool]
    if not arrays:
        total[index] += values
    elif len(index) == 1 and total.flags.c_contiguous and total.size:
        # Whole rows, as in an embedding. np.add.at is many times faster on flat arrays.
        rows = total.reshape(len(total), -1)
        values = np.ascontiguousarray(values, total.dtype).reshape(-1)
        if rows.dtype == np.float32 and rows.shape[1] % 2 == 0:  # then two can go at a time
            rows, values = rows.view(np.complex64), values.view(np.complex64)
        width = rows.shape[1]
        places = arrays[0].reshape(-1, 1).astype(np.intp) * width + np.arange(width)
        np.add.at(rows.reshape(-1), places.reshape(-1), values)
    elif len(index) == 1 and total.ndim == 2 and arrays[0].size > total.shape[1]:
        for j, column in enumerate(total.T):  # rows again, of a matrix kept column by column
            np.add.at(column, arrays[0].reshape(-1), values[..., j].reshape(-1))
    else:
        np.add.at(total, index, values)


@op("{a}[{index}]", view=True, promote=None)
def slice_(a: Array, *, index: Index) -> Array:
    """The part that integers and slices select."""
    return a[index]


@slice_.gradient("a")
def _(upstream: Array, index: Index) -> Patch:
    return Patch(index, (), upstream)


@op("scatter({parts})")
def scatter(*parts: Array, indices: tuple[Index, ...], shape: Shape) -> Array:
    """Zeros, with each part added at its index: slicing, undone."""
    out = np.zeros(shape, parts[0].dtype)
    for index, part in zip(indices, parts):
        out[index] += part
    return out


@scatter.gradients
def _(upstream: Array, indices: tuple[Index, ...]) -> list[Array]:
    return [upstream[index] for index in indices]


@op("{a}[{index}]", promote=None)
def pick(a: Array, *arrays: Array, index: Index) -> Array:
    """The entries that masks or arrays of positions select."""
    return a[fill(index, arrays)]


@pick.gradient("a")
def _(upstream: Array, arrays: Sequence[Array], index: Index) -> Patch:
    return Patch(index, arrays, upstream)


@op("scatter({a}, {arrays})", promote=None)
def unpick(a: Array, *arrays: Array, index: Index, shape: Shape) -> Array:
    """Zeros, with each entry of `a` added at its position: picking, undone."""
    out = np.zeros(shape, a.dtype)
    np.add.at(out, fill(index, arrays), a)
    return out


@unpick.gradient("a")
def _(upstream: Array, arrays: Sequence[Array], index: Index) -> Array:
    return pick(upstream, *arrays, index=index)


@op("put({a}, {value})", promote=None)
def put(a: Array, value: Array, *arrays: Array, index: Index) -> Array:
    """`a`, as it is after `a[index] = value`."""
    out = np.array(a)
    out[fill(index, arrays)] = value
    return out


@put.gradient("a")
def _(upstream: Array, arrays: Sequence[Array], index: Index) -> Array:
    return put(upstream, 0, *arrays, index=index)  # what was overwritten had no effect


@put.gradient("value")
def _(upstream: Array, arrays: Sequence[Array], index: Index) -> Array:
    if not arrays:
        return upstream[index]
    written = pick(upstream, *arrays, index=index)
    return gate(written, survivors(*arrays, index=index, shape=upstream.shape))


@op("survivors({arrays})", promote=None, differentiable=False)
def survivors(*arrays: Array, index: Index, shape: Shape) -> Array:
    """Which values of a write stay: of several for one position, only the last."""
    places, scratch = fill(index, arrays), np.empty(shape, np.intp)
    chosen = scratch[places]
    tickets = np.arange(chosen.size).reshape(chosen.shape)
    scratch[places] = tickets
    return scratch[places] == tickets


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
