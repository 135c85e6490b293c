"""The ops behind square brackets. The gradient of a part goes back where the part was."""

from collections.abc import Sequence

import numpy as np

from ..engine import Tensor, op
from ..support.arrays import Array, Shape
from .patches import Index, Patch, Patchwork, fill
from .views import view_op


@view_op("{a}[{index}]")
def slice_(a: Array, *, index: Index) -> Array:
    """The part that integers and slices select."""
    return a[index]


@slice_.gradient("a")
def _(upstream: Array, index: Index, a_shape: Shape) -> Patch:
    return patch(upstream, index, (), a_shape)


# NumPy copies a lone entry out of its array, unless the index has a `...`.
slice_.true_view = lambda a, index: a[index if ... in index else (*index, ...)]


@op("{a}[{index}]", promote=None)
def pick(a: Array, *arrays: Array, index: Index) -> Array:
    """The entries that masks or arrays of positions select."""
    return a[fill(index, arrays)]


@pick.gradient("a")
def _(upstream: Array, arrays: Sequence[Array], index: Index, a_shape: Shape) -> Patch:
    return patch(upstream, index, arrays, a_shape)


@op("put({a}, {value})", promote=None)
def put(a: Array, value: Array, *arrays: Array, index: Index) -> Array:
    """`a`, as it is after `a[index] = value`."""
    out = np.array(a)
    out[fill(index, arrays)] = value
    return out


@put.gradient("a")
def _(upstream: Array, arrays: Sequence[Array], index: Index) -> Array:
    # What was overwritten had no effect, so its gradient is zero.
    if isinstance(upstream, Tensor):
        return put(upstream, 0, *arrays, index=index)
    if not isinstance(upstream, Patchwork):
        upstream = Patchwork(upstream.shape, upstream.dtype, [], upstream)
    return upstream.without(fill(index, arrays))


@put.gradient("value")
def _(upstream: Array, arrays: Sequence[Array], index: Index) -> Array:
    if not arrays:
        return upstream[index]
    written = pick(upstream, *arrays, index=index)
    return np.where(survivors(*arrays, index=index, shape=upstream.shape), written, 0)


@op("survivors({arrays})", promote=None, differentiable=False)
def survivors(*arrays: Array, index: Index, shape: Shape) -> Array:
    """Which values of a write stay: of several for one position, only the last."""
    places, scratch = fill(index, arrays), np.empty(shape, np.intp)
    chosen = scratch[places]
    tickets = np.arange(chosen.size).reshape(chosen.shape)
    scratch[places] = tickets
    return scratch[places] == tickets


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


@op("scatter({a}, {arrays})", promote=None)
def unpick(a: Array, *arrays: Array, index: Index, shape: Shape) -> Array:
    """Zeros, with each entry of `a` added at its position: picking, undone."""
    out = np.zeros(shape, a.dtype)
    np.add.at(out, fill(index, arrays), a)
    return out


@unpick.gradient("a")
def _(upstream: Array, arrays: Sequence[Array], index: Index) -> Array:
    return pick(upstream, *arrays, index=index)


def patch(values: Array, index: Index, arrays: Sequence[Array], shape: Shape) -> Patch:
    """A gradient of the given shape that is zero, except for `values` at an index."""
    return (RecordedPatch if isinstance(values, Tensor) else Patch)(values, index, arrays, shape)


class RecordedPatch(Patch):
    """A patch in a backward pass that is itself recorded."""

    def patchwork(self) -> Patchwork:
        """A sum that starts with this patch."""
        return RecordedPatchwork(self.shape, self.values.dtype, [self])


class RecordedPatchwork(Patchwork):
    """Its patches are sewn in by ops, so that the result has a history."""

    def finish(self, node: object) -> Array:
        """The gradient as one Tensor."""
        return self.total()

    def total(self) -> Array:
        """The gradient as one Tensor."""
        parts = [] if self.whole is None else [self.whole]
        if slices := [x for x in self.patches if not x.arrays]:
            indices = tuple(x.index for x in slices)
            parts.append(scatter(*(x.values for x in slices), indices=indices, shape=self.shape))
        for x in self.patches:
            if x.arrays:
                parts.append(unpick(x.values, *x.arrays, index=x.index, shape=self.shape))
        return sum(parts[1:], parts[0])
