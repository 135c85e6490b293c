"""Joining tensors, and splitting one into views."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ...engine import Tensor
from ...ops import shapes
from ...support.errors import InputError, ShapeError
from ...support.provenance import named
from .arguments import as_axis, as_shape, numpy_spelling


def _parts(tensors: Sequence[Tensor], action: str) -> list[Tensor]:
    parts = [] if isinstance(tensors, Tensor) else list(tensors)
    if not parts or [x for x in parts if not isinstance(x, Tensor) and not hasattr(x, "shape")]:
        raise InputError(f"{action} takes a list of one or more tensors, as in {action}([a, b]).")
    return parts


@numpy_spelling
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """The tensors joined end to end along a dimension that they already have."""
    parts = _parts(tensors, "cat")
    if 1 in [part.ndim for part in parts]:
        # Programs collect results by starting from tensor([]), whatever shape comes later.
        like = next((part for part in parts if part.shape != (0,)), parts[0])
        axis = as_axis(dim, like.ndim)
        nothing = (*like.shape[:axis], 0, *like.shape[axis + 1 :])
        parts = [x.reshape(nothing) if x.shape == (0,) else x for x in parts]
    return shapes.cat.apply(parts, {"axis": as_axis(dim, parts[0].ndim)})


@numpy_spelling
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Tensors of one shape, side by side along a new dimension."""
    parts = _parts(tensors, "stack")
    return shapes.stack.apply(parts, {"axis": as_axis(dim, parts[0].ndim + 1)})


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Vectors joined end to end, or matrices side by side."""
    parts = [x if x.ndim else x.reshape(1) for x in _parts(tensors, "hstack")]
    return cat(parts, 0 if parts[0].ndim == 1 else 1)


def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Vectors or matrices, one below the other."""
    return cat([x if x.ndim > 1 else x.reshape(1, -1) for x in _parts(tensors, "vstack")])


def select(input: Tensor, dim: int, index: int) -> Tensor:
    """The slice at one position of a dimension, without that dimension."""
    return shapes.along(input, as_axis(dim, input.ndim), index)


def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """`length` positions of a dimension, from `start` on."""
    if np.asarray(start).dtype.kind not in "iu":
        raise InputError(f"narrow starts at a whole number, not at {start!r}.")
    axis = as_axis(dim, input.ndim)
    first = start + input.shape[axis] if start < 0 else start
    if not 0 <= first <= first + length <= input.shape[axis]:
        raise ShapeError(f"dim {dim} of {named(input, 'x')} has no {length} entries from {start}.")
    return shapes.along(input, axis, slice(first, first + length))


def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """All the slices along a dimension."""
    count, axis = input.size(dim), as_axis(dim, input.ndim)
    return tuple([shapes.along(input, axis, i) for i in range(count)])


@numpy_spelling
def split(tensor: Tensor, split_size: Any, dim: int = 0) -> tuple[Tensor, ...]:
    """Pieces of one size (the last may be smaller), or of each size in a list."""
    total, sizes = tensor.size(dim), as_shape((split_size,))
    if not isinstance(split_size, list | tuple) and sizes[0] > 0:
        sizes = [min(sizes[0], total - start) for start in range(0, total or 1, sizes[0])]
    if sum(sizes) != total or min(sizes) < 0:
        raise ShapeError(
            f"cannot split dim {dim} of {named(tensor, 'a tensor')} into sizes {split_size}: "
            f"they must add up to {total}."
        )
    ends, axis = list(accumulate(sizes)), as_axis(dim, tensor.ndim)
    return tuple(shapes.along(tensor, axis, slice(a, b)) for a, b in zip([0, *ends], ends))


@numpy_spelling
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """At most `chunks` pieces of one size; the last may be smaller."""
    if chunks < 1:
        raise ShapeError(f"chunks must be at least 1, not {chunks}.")
    return split(input, -(-input.size(dim) // chunks) or [0] * chunks, dim)


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """The tensors, expanded to their common shape."""
    shape = np.broadcast_shapes(*(x.shape for x in tensors))
    return tuple(x if x.shape == shape else x.expand(shape) for x in tensors)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """Grids of coordinates from vectors. With "xy", the first two dimensions trade places."""
    vectors = list(tensors[0] if isinstance(tensors[0], list | tuple) else tensors)
    if indexing not in (None, "ij", "xy"):
        raise InputError(f'indexing must be "ij" or "xy", not {indexing!r}.')
    shape, grids = [vector.numel() for vector in vectors], []
    for axis, vector in enumerate(vectors):
        grid = vector.view([-1 if i == axis else 1 for i in range(len(shape))]).expand(shape)
        grids.append(grid.transpose(0, 1) if indexing == "xy" and len(shape) > 1 else grid)
    return tuple(grids)


concat = concatenate = cat
