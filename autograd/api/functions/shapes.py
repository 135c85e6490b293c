"""PyTorch's spellings of the ops that change one tensor's shape. Most return views."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine import Tensor, wrap
from ...inplace.views import lend, would_be_contiguous
from ...ops import shapes
from ...support.errors import InputError, ShapeError
from ...support.provenance import named
from .arguments import as_axis, as_shape, numpy_spelling


def view(input: Tensor, *sizes: Any, size: Any = None) -> Tensor:
    """The same data in another shape, where one size may be -1. It works on every tensor."""
    return shapes.reshape.apply((input,), {"shape": as_shape(sizes, size)})


def reshape(input: Tensor, *sizes: Any, shape: Any = None) -> Tensor:
    """The same entries in another shape: a view where PyTorch gives one, else a copy."""
    shape = as_shape(sizes, shape)
    result = shapes.reshape.apply((input,), {"shape": shape})
    if not would_be_contiguous(input, shape):  # PyTorch copies here, so writes must not carry over
        return wrap(lend(result), result._node)
    return result


def view_as(input: Tensor, other: Tensor) -> Tensor:
    """A view in the shape of `other`."""
    return view(input, other.shape)


def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """The entries in the shape of `other`."""
    return reshape(input, other.shape)


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """The dimensions from `start_dim` to `end_dim` merged into one."""
    start, end = as_axis(start_dim, input.ndim), as_axis(end_dim, input.ndim) + 1
    if start >= end:
        raise ShapeError(f"cannot flatten: start_dim {start_dim} comes after end_dim {end_dim}.")
    sizes = input.shape
    return reshape(input, (*sizes[:start], math.prod(sizes[start:end]), *sizes[end:]))


def ravel(input: Tensor) -> Tensor:
    """All entries in one dimension."""
    return view(input.contiguous(), -1)


def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """One dimension split into several."""
    axis = as_axis(dim, input.ndim)
    return view(input, (*input.shape[:axis], *sizes, *input.shape[axis + 1 :]))


@numpy_spelling
def squeeze(input: Tensor, dim: Any = None) -> Tensor:
    """The tensor without its dimensions of size 1, or without those of them that are named."""
    axes = range(input.ndim) if dim is None else [as_axis(d, input.ndim) for d in as_shape((dim,))]
    return view(input, [n for axis, n in enumerate(input.shape) if n != 1 or axis not in axes])


@numpy_spelling
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """The tensor with a new dimension of size 1."""
    axis = as_axis(dim, input.ndim + 1)
    return shapes.reshape(input, shape=(*input.shape[:axis], 1, *input.shape[axis:]))


def permute(input: Tensor, *order: Any, dims: Any = None) -> Tensor:
    """The dimensions in the given order."""
    ndim = input.ndim
    axes = tuple([as_axis(dim, ndim) for dim in as_shape(order, dims)])
    if sorted(axes) != list(range(ndim)):
        raise ShapeError(
            f"cannot permute {named(input, 'a tensor')} by {axes}: name each dimension once."
        )
    return shapes.permute(input, axes=axes)


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """The tensor with two dimensions swapped."""
    ndim = input.array.ndim
    first, second = as_axis(dim0, ndim), as_axis(dim1, ndim)
    if first + second == 2 * ndim - 3:  # the last two
        return shapes.transpose.apply((input,), {})
    axes = list(range(ndim))
    if ndim:
        axes[first], axes[second] = second, first
    return shapes.permute(input, axes=tuple(axes))


def t(input: Tensor) -> Tensor:
    """The transpose of a matrix. A vector or a scalar stays as it is."""
    if input.array.ndim == 2:
        return shapes.transpose.apply((input,), {})
    if input.ndim > 2:
        raise ShapeError(f"t() is for matrices, not {named(input, 'a tensor')}. Use .mT.")
    return transpose(input, 0, -1)


def reverse_dims(input: Tensor) -> Tensor:
    """The dimensions in reverse order. For a matrix, that is its transpose."""
    return t(input) if input.array.ndim <= 2 else permute(input, *reversed(range(input.ndim)))


def matrix_transpose(input: Tensor) -> Tensor:
    """The last two dimensions swapped."""
    return shapes.transpose(_matrices(input, ".mT"))


def movedim(input: Tensor, source: Any, destination: Any) -> Tensor:
    """The tensor with some dimensions moved, and the others in their old order."""
    numbered = np.empty(range(input.ndim))  # its sizes are the dimensions' numbers
    return permute(input, np.moveaxis(numbered, source, destination).shape)


def expand(input: Tensor, *sizes: Any, size: Any = None) -> Tensor:
    """A view in which dimensions of size 1 are repeated. A size of -1 stays as it is."""
    shape = as_shape(sizes, size)
    old = ((-1,) * len(shape) + input.shape)[input.ndim :]
    return shapes.expand(input, shape=tuple(o if n == -1 else n for n, o in zip(shape, old)))


def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """A view expanded to the shape of `other`."""
    return expand(input, other.shape)


def repeat(input: Tensor, *repeats: Any) -> Tensor:
    """Copies of the whole tensor, laid side by side so many times along each dimension."""
    times = as_shape(repeats)
    if len(times) < input.ndim:
        raise ShapeError(f"give a count for each dimension of {named(input, 'the tensor')}.")
    sizes = (1,) * (len(times) - input.ndim) + input.shape
    spaced = view(input, [n for size in sizes for n in (1, size)])
    copies = expand(spaced, [n for pair in zip(times, sizes) for n in pair]).clone()
    return view(copies, [count * size for count, size in zip(times, sizes)])


def tile(input: Tensor, *times: Any, dims: Any = None) -> Tensor:
    """Like `repeat`, but missing counts are taken to be 1."""
    counts = as_shape(times, dims)
    return repeat(input, (1,) * (input.ndim - len(counts)) + counts)


def flip(input: Tensor, *which: Any, dims: Any = None) -> Tensor:
    """The entries in reverse order along the given dimensions."""
    return shapes.flip(input, axis=as_shape(which, dims) if input.ndim else ())


def roll(input: Tensor, shifts: Any, dims: Any = None) -> Tensor:
    """The entries moved along; those that fall off one end come in at the other."""
    shift, axis = as_shape((shifts,)), None if dims is None else as_shape((dims,)) or None
    if len(shift) != (len(axis) if axis else 1):
        raise InputError(f"roll needs one dim for each shift, but got {shifts=} and {dims=}.")
    return shapes.roll(input, shift=shift, axis=axis)


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """A border around the last dimensions: `pad` is (left, right, top, bottom, ...).

    A negative width crops. The modes are "constant", "reflect", "replicate" and "circular".
    """
    widths = as_shape((pad,))
    if len(widths) % 2 or len(widths) > 2 * input.ndim:
        raise ShapeError(f"cannot pad {named(input, 'a tensor')} by {widths}: give 2 widths a dim.")
    if mode not in _NUMPY_MODES or (value and mode != "constant"):
        raise InputError(f"pad's mode is one of {list(_NUMPY_MODES)}; only the first has a value.")
    pairs = [(0, 0)] * (input.ndim - len(widths) // 2) + [*zip(widths[::2], widths[1::2])][::-1]
    borders = tuple((max(a, 0), max(b, 0)) for a, b in pairs)
    if any(-min(a, 0) - min(b, 0) > n for (a, b), n in zip(pairs, input.shape)):
        raise ShapeError(f"cannot pad {named(input, 'a tensor')} by {widths}: it crops too much.")
    if mode == "constant" or not any(map(any, borders)):
        return shapes.pad(_cropped(input, pairs), widths=borders, value=value or 0)
    result = _cropped(input, pairs) if mode == "circular" else input  # the order is PyTorch's
    for axis, border in enumerate(borders):
        if any(border):
            sources = np.pad(np.arange(result.shape[axis]), border, _NUMPY_MODES[mode])
            result = result[(slice(None),) * axis + (sources,)]
    return result if mode == "circular" else _cropped(result, pairs)


def _cropped(input: Tensor, pairs: list[tuple[int, int]]) -> Tensor:
    """The tensor without as many entries at each end as a negative width says."""
    if min(map(min, pairs), default=0) >= 0:
        return input
    return input[tuple(slice(max(-a, 0), b if b < 0 else None) for a, b in pairs)]


_NUMPY_MODES: dict[str, Any] = {
    "constant": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}


def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    """The entries on and below a diagonal; zeros above."""
    return shapes.tril(_matrices(input, "tril"), k=diagonal)


def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    """The entries on and above a diagonal; zeros below."""
    return shapes.triu(_matrices(input, "triu"), k=diagonal)


def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A view of a diagonal of two dimensions, as the last dimension."""
    if input.ndim != 2 or (dim1, dim2) != (0, 1):
        input = movedim(_matrices(input, "diagonal"), (dim1, dim2), (-2, -1))
    return shapes.diagonal(input, k=offset)


def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Square matrices that have the last dimension on a diagonal, and zeros elsewhere."""
    side = input.shape[-1] + abs(offset)
    matrices = shapes.embed_diagonal(input, k=offset, shape=(*input.shape[:-1], side, side))
    if (dim1, dim2) == (-2, -1):
        return matrices
    return movedim(matrices, (-2, -1), (dim1, dim2)).contiguous()


def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """Of a vector, the matrix with that diagonal. Of a matrix, its diagonal."""
    if input.ndim not in (1, 2):
        raise ShapeError(f"diag is for a vector or a matrix, not {named(input, 'a tensor')}.")
    if input.ndim == 1:
        return diag_embed(input, diagonal)
    return shapes.diagonal(input, k=diagonal).clone()


def _matrices(input: Tensor, action: str) -> Tensor:
    if input.ndim < 2:
        raise ShapeError(f"{action} needs two dimensions or more, not {named(input, 'a tensor')}.")
    return input


broadcast_to, swapaxes, moveaxis = expand, transpose, movedim
