"""The functions that choose entries by their positions, or put entries in such positions."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...engine import Tensor, wrap
from ...inplace.indexing import unpick
from ...inplace.patches import ARRAY
from ...ops import gather as gathering
from ...ops import shapes
from ...support.errors import DTypeError, InputError, ShapeError
from ...support.provenance import named
from .arguments import as_axis
from .cat_split import broadcast_tensors
from .indexing import EVERYTHING


def _positions(index: Tensor, input: Tensor, axis: int) -> Tensor:
    """Check that a tensor holds positions along an axis, counted from the front."""
    if index.dtype.kind != "i":
        raise DTypeError(f"an index must hold integers, not {index.dtype}. Call .long() on it.")
    values, size = index.array, input.shape[axis]
    if values.size and not 0 <= values.min() <= values.max() < size:
        raise IndexError(
            f"{named(index, 'the index').name} runs from {values.min()} to {values.max()}, but "
            f"dim {axis} of {named(input, 'the input')} has the positions 0 to {size - 1}."
        )
    return index


def _trimmed(input: Tensor, index: Tensor, spare_axis: int | None) -> Tensor:
    """`input`, cut to the index's shape along every axis but one."""
    sizes = [None if axis == spare_axis else n for axis, n in enumerate(index.shape)]
    if input.ndim != index.ndim or any((n or 0) > m for n, m in zip(sizes, input.shape)):
        raise ShapeError(
            f"{named(index, 'the index')} needs as many dimensions as {named(input, 'the input')}, "
            "and no larger sizes. To add a dimension, use .unsqueeze()."
        )
    if all(n in (None, m) for n, m in zip(sizes, input.shape)):
        return input
    return input[tuple(map(slice, sizes))]


def _with_a_dim(x: Tensor) -> Tensor:
    """As in PyTorch, dim 0 of a scalar has one entry."""
    return x if x.ndim else x.reshape(1)


def _in_shape_of(result: Tensor, like: Tensor) -> Tensor:
    """Undo `_with_a_dim`."""
    return result if like.ndim else result.reshape(())


def _check_same_dtype(input: Tensor, source: Tensor) -> None:
    if source.dtype != input.dtype:
        raise DTypeError(
            f"{named(source, 'the source')} holds {source.dtype}, but {named(input, 'the input')} "
            f"holds {input.dtype}. Convert one of them with .to()."
        )


def _vector(index: Tensor) -> Tensor:
    if index.ndim > 1:
        raise ShapeError(f"{named(index, 'the index')} must be a vector. Call .flatten() on it.")
    return _with_a_dim(index)


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """Along one dimension, the entries that `index` names. The result has the index's shape."""
    x, axis = _with_a_dim(input), as_axis(dim, input.ndim)
    places = _positions(_with_a_dim(index), x, axis)
    return _in_shape_of(gathering.gather(_trimmed(x, places, axis), places, axis=axis), index)


def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Any = None,
    *,
    value: Any = None,
    reduce: str | None = None,
) -> Tensor:
    """A copy with `src`, or one `value`, written where `index` says: the reverse of `gather`."""
    axis, src = as_axis(dim, input.ndim), value if src is None else src
    is_number = not getattr(src, "ndim", 0)
    if reduce == "add":
        src = input.new_zeros(index.shape).fill_(src) if is_number else src
        return scatter_add(input, dim, index, src)
    if reduce is not None:
        raise InputError(f'scatter with reduce={reduce!r} is not supported. Only "add" is.')
    result, index = _with_a_dim(input).clone(), _with_a_dim(index)
    _trimmed(result, index, axis)
    if not is_number:
        _check_same_dtype(input, src)
    places: list[Any] = list(np.indices(index.shape, sparse=True))
    places[axis] = _positions(index, result, axis)
    result[tuple(places)] = src if is_number else _trimmed(src, index, None)
    return _in_shape_of(result, input)


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """A copy with each entry of `src` added where `index` says."""
    x, axis = _with_a_dim(input), as_axis(dim, input.ndim)
    _check_same_dtype(input, src)
    index = _positions(_with_a_dim(index), x, axis)
    reached = _trimmed(x, index, axis).shape  # a short index reaches only a corner of the input
    src = _trimmed(_with_a_dim(src), index, None)
    added = gathering.ungather(src, index, axis=axis, shape=reached)
    if reached != x.shape:
        added = shapes.pad(added, widths=tuple((0, n - m) for n, m in zip(x.shape, reached)))
    return input + _in_shape_of(added, input)


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """The slices of a dimension that a vector of positions names."""
    x, axis = _with_a_dim(input), as_axis(dim, input.ndim)
    return _in_shape_of(x[(EVERYTHING,) * axis + (_positions(_vector(index), x, axis),)], input)


def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1) -> Tensor:
    """A copy with each slice of `source` added at the position that `index` names."""
    x, axis = _with_a_dim(input), as_axis(dim, input.ndim)
    _check_same_dtype(input, source)
    index, source = _positions(_vector(index), x, axis), _with_a_dim(source)
    needed = (*x.shape[:axis], len(index), *x.shape[axis + 1 :])
    if source.shape != needed:
        raise ShapeError(
            f"{named(source, 'the source')} must have shape {needed}: one slice of "
            f"{named(input, 'the input')} for each of the {len(index)} positions."
        )
    added = unpick(source, index, index=(EVERYTHING,) * axis + (ARRAY,), shape=x.shape)
    alpha = input.dtype.type(alpha).item()  # so that the sum keeps the input's dtype
    return input.add(_in_shape_of(added, input), alpha=alpha)


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """A vector of the entries where the mask is true."""
    input, mask = broadcast_tensors(input, mask)
    return input[mask.bool()]


def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """A view of each window of `size` along a dimension, `step` apart, as a new last dimension."""
    x, axis = _with_a_dim(input), as_axis(dimension, input.ndim)
    if not 0 <= size <= x.shape[axis] or step < 1:
        raise ShapeError(f"no windows of {size}, {step} apart, fit {named(input, 'the tensor')}.")
    windows = shapes.sliding_windows(x.movedim(axis, -1), size=size, step=step).movedim(-2, axis)
    return windows if input.ndim else windows[0]


def repeat_interleave(
    input: Tensor, repeats: Any, dim: int | None = None, *, output_size: int | None = None
) -> Tensor:
    """Each entry, or each slice of a dimension, repeated in a row."""
    if dim is None:
        input, dim = input.flatten(), 0
    sources = np.repeat(np.arange(input.size(dim)), np.asarray(repeats))
    if output_size not in (None, len(sources)):
        raise ShapeError(f"output_size is {output_size}, but the repeats make {len(sources)}.")
    return index_select(input, dim, wrap(sources))
