"""Ops that move entries about. Each gradient moves them back."""

import math
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

from ..engine import op
from ..inplace.views import view_op
from ..support.arrays import Array
from ..support.provenance import Named

Shape: TypeAlias = tuple[int, ...]
Axes: TypeAlias = int | tuple[int, ...] | None


@view_op("reshape({a}, {shape})")
def reshape(a: Array, *, shape: Shape) -> Array:
    """The same entries, in the same order, in another shape."""
    return a.reshape(shape)


@reshape.gradient("a")
def _(upstream: Array, a_shape: Shape) -> Array:
    return reshape(upstream, shape=a_shape)


@reshape.complaint
def _(a: Named, shape: Shape) -> str:
    mend = f" To keep the batch and flatten the rest, use ({a.shape[0]}, -1)." if a.shape else ""
    return f"cannot reshape {a}, which has {math.prod(a.shape)} entries, to {shape}.{mend}"


@view_op("{a}.T", numpy=np.matrix_transpose)
def transpose(a: Array) -> Array:
    """A matrix, or each matrix of a stack, with rows and columns swapped."""
    return a.mT


@transpose.gradient("a")
def _(upstream: Array) -> Array:
    return upstream.mT


@view_op("permute({a}, {axes})")
def permute(a: Array, *, axes: Shape) -> Array:
    """The axes in another order. They are counted from 0."""
    return a.transpose(axes)


@permute.gradient("a")
def _(upstream: Array, axes: Shape) -> Array:
    return permute(upstream, axes=tuple(map(axes.index, range(len(axes)))))


@view_op("expand({a}, {shape})", numpy=np.broadcast_to)
def expand(a: Array, *, shape: Shape) -> Array:
    """Axes of size 1, and new ones in front, repeated to fill `shape`."""
    return np.broadcast_to(a, shape)


@expand.complaint
def _(a: Named, shape: Shape) -> str:
    return f"cannot expand {a} to {shape}: only a size of 1 can grow. Did you mean repeat()?"


@op("{a}", promote=None)
def clone(a: Array) -> Array:
    """A copy that shares no data with the original, and stays in the graph."""
    return a.copy(order="K")


@op("{a}", promote=None)
def cast(a: Array, *, dtype: Any) -> Array:
    """The entries as another kind of float."""
    return a.astype(dtype)


@expand.gradient("a")
@clone.gradient("a")
@cast.gradient("a")
def _(upstream: Array) -> Array:
    return upstream  # the engine sums it to the input's shape, and casts it back


@op("trunc({a})", promote=None, differentiable=False)
def truncate(a: Array, *, dtype: Any) -> Array:
    """The entries as integers or booleans."""
    return a.astype(dtype)


@op("detach({a})", promote=None, differentiable=False)
def detach(a: Array) -> Array:
    """The same value, cut off from its history."""
    return a


@op("flip({a})", numpy=np.flip, promote=None)
def flip(a: Array, *, axis: Axes = None) -> Array:
    """The entries in reverse order along each of the axes."""
    return np.flip(a, axis).copy(order="K")


@flip.gradient("a")
def _(upstream: Array, axis: Axes) -> Array:
    return np.flip(upstream, axis)


@op("roll({a}, {shift})", numpy=np.roll, promote=None)
def roll(a: Array, *, shift: int | Shape, axis: Axes = None) -> Array:
    """The entries moved along; those that fall off one end come in at the other."""
    return np.roll(a, shift, axis)


@roll.gradient("a")
def _(upstream: Array, shift: int | Shape, axis: Axes) -> Array:
    back = -shift if isinstance(shift, int) else tuple(-step for step in shift)
    return np.roll(upstream, back, axis)


@op("cat({parts})")
def cat(*parts: Array, axis: int) -> Array:
    """The parts joined end to end along an axis."""
    return np.concatenate(parts, axis)


@cat.gradients
def _(upstream: Array, parts_shape: list[Shape], axis: int) -> list[Array]:
    ends = list(accumulate(shape[axis] for shape in parts_shape))
    return [along(upstream, axis, slice(start, end)) for start, end in zip([0, *ends], ends)]


@cat.complaint
def _(*parts: Named, axis: int) -> str | None:
    def others(shape: Shape) -> tuple[int, list[int]]:
        return len(shape), [n for i, n in enumerate(shape) if i != axis % len(shape)]

    if not all(part.shape for part in parts):
        return "cannot cat scalars, which have no dimension to join along. Use stack()."
    odd = next((part for part in parts if others(part.shape) != others(parts[0].shape)), None)
    return odd and f"cannot cat {parts[0]} and {odd} along dim {axis}: all other sizes must agree."


@op("stack({parts})")
def stack(*parts: Array, axis: int) -> Array:
    """The parts side by side along a new axis."""
    return np.stack(parts, axis)


@stack.gradients
def _(upstream: Array, axis: int) -> list[Array]:
    return [along(upstream, axis, i) for i in range(upstream.shape[axis])]


@stack.complaint
def _(*parts: Named, axis: int) -> str | None:
    odd = next((part for part in parts if part.shape != parts[0].shape), None)
    return odd and f"cannot stack {parts[0]} and {odd}: their shapes differ. Did you mean cat()?"


def along(a: Array, axis: int, index: int | slice) -> Array:
    """`a[index]`, with the index applied to the given axis."""
    return a[(slice(None),) * (axis % a.ndim) + (index,)] if axis else a[index]


@op("pad({a})", promote=None)
def pad(a: Array, *, widths: tuple[tuple[int, int], ...], value: float = 0) -> Array:
    """A border of `value`, as wide before and after each axis as `widths` says."""
    out = np.full_like(a, value, shape=[n + sum(width) for n, width in zip(a.shape, widths)])
    out[tuple(slice(before, before + n) for (before, _), n in zip(widths, a.shape))] = a
    return out


@pad.gradient("a")
def _(upstream: Array, a_shape: Shape, widths: tuple[tuple[int, int], ...]) -> Array:
    return upstream[tuple(slice(before, before + n) for (before, _), n in zip(widths, a_shape))]


@op("tril({a})", numpy=np.tril, promote=None)
def tril(a: Array, *, k: int = 0) -> Array:
    """The entries on and below the k-th diagonal; zeros above."""
    return np.tril(a, k)


@tril.gradient("a")
def _(upstream: Array, k: int) -> Array:
    return np.tril(upstream, k)


@op("triu({a})", numpy=np.triu, promote=None)
def triu(a: Array, *, k: int = 0) -> Array:
    """The entries on and above the k-th diagonal; zeros below."""
    return np.triu(a, k)


@triu.gradient("a")
def _(upstream: Array, k: int) -> Array:
    return np.triu(upstream, k)


@view_op("diagonal({a})")
def diagonal(a: Array, *, k: int = 0) -> Array:
    """The k-th diagonal of the last two axes."""
    return np.diagonal(a, k, -2, -1)


@diagonal.gradient("a")
def _(upstream: Array, a_shape: Shape, k: int) -> Array:
    return embed_diagonal(upstream, k=k, shape=a_shape)


@op("diag({a})", promote=None)
def embed_diagonal(a: Array, *, k: int, shape: Shape) -> Array:
    """Zeros, with `a` on the k-th diagonal of the last two axes."""
    out = np.zeros(shape, a.dtype)
    steps = np.arange(a.shape[-1])
    out[..., steps + max(-k, 0), steps + max(k, 0)] = a
    return out


@embed_diagonal.gradient("a")
def _(upstream: Array, k: int) -> Array:
    return diagonal(upstream, k=k)


@view_op("windows({a})")
def sliding_windows(a: Array, *, size: int, step: int) -> Array:
    """The last axis as windows of `size`, `step` apart: (..., length) gives (..., count, size)."""
    return np.lib.stride_tricks.sliding_window_view(a, size, -1)[..., ::step, :]


@sliding_windows.gradient("a")
def _(upstream: Array, a_shape: Shape, step: int) -> Array:
    return overlap_add(upstream, length=a_shape[-1], step=step)


@op("overlap_add({a})", promote=None)
def overlap_add(a: Array, *, length: int, step: int) -> Array:
    """Zeros, with each window added where it was cut out."""
    count, size = a.shape[-2:]
    out = np.zeros((*a.shape[:-2], length), a.dtype)
    for offset in range(size):
        out[..., offset : offset + count * step : step] += a[..., offset]
    return out


@overlap_add.gradient("a")
def _(upstream: Array, a_shape: Shape, step: int) -> Array:
    return sliding_windows(upstream, size=a_shape[-1], step=step)
