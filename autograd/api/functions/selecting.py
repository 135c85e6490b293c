"""Indexing with square brackets, and the functions that choose entries by their positions."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...engine import Tensor, wrap
from ...inplace.indexing import pick, slice_, unpick
from ...inplace.patches import ARRAY, Index
from ...inplace.writes import assign
from ...ops import gather as gathering
from ...ops import shapes
from ...support.dtypes import float32, float64, int64, uint8
from ...support.errors import DTypeError, InputError, ShapeError
from ...support.modes import mode
from ...support.promotion import as_operand
from ...support.provenance import named
from .arguments import as_axis
from .joining import broadcast_tensors

EVERYTHING = slice(None)
_PLAIN_BOUNDS = {int, type(None)}


class Histogram(NamedTuple):
    """What `histogram` returns."""

    hist: Tensor
    bin_edges: Tensor


def getitem(input: Tensor, key: Any) -> Tensor:
    """`input[key]`: a view for integers and slices, a copy for masks and lists of positions."""
    if type(key) is int:  # as a data set does for every sample
        return slice_.apply((input,), {"index": (key,)})
    input, index, arrays = _parse(input, key)
    if arrays:
        return pick(input, *arrays, index=index)
    return slice_.apply((input,), {"index": index})


def setitem(input: Tensor, key: Any, value: Any) -> None:
    """`input[key] = value`. Gradients flow to the value, and not to what it replaced."""
    assign(*_parse(input, key), value)


def _parse(input: Tensor, key: Any) -> tuple[Tensor, Index, list[Tensor]]:
    """Split a key into its fixed parts and its arrays, none of which the caller can change."""
    if type(key) is int:
        return input, (key,), []
    index, arrays = [], []
    for part in key if isinstance(key, tuple) or _stands_for_tuple(key) else (key,):
        part = _parse_part(part, input)
        if isinstance(part, Tensor):
            arrays.append(part)
            part = ARRAY
        index.append(part)
    if len(arrays) > 1:
        _check_paired(arrays)
    if arrays and int in map(type, index) and not all(p is ARRAY or type(p) is int for p in index):
        # In x[0, :, rows] NumPy counts the 0 among the arrays, and moves the rows to the front.
        # PyTorch takes x[0] first.
        first, widths = [], (x.ndim if x.dtype == bool else 1 for x in arrays)
        for part in index:
            if type(part) is int or part is ...:
                first.append(part)
            elif part is not None:
                first += [EVERYTHING] * (next(widths) if part is ARRAY else 1)
        input, index = input[tuple(first)], [part for part in index if type(part) is not int]
    return input, tuple(index), arrays


def _stands_for_tuple(key: Any) -> bool:
    """PyTorch reads `x[[rows, columns]]` as `x[rows, columns]`, if the list is shorter than 32."""
    if not isinstance(key, list) or len(key) >= 32:
        return False
    return not all(isinstance(part, int | float | np.generic) for part in key)


def _check_paired(arrays: Sequence[Tensor]) -> None:
    """The arrays in one index are read side by side, so their shapes must broadcast."""
    sizes = [(int(x.array.sum()),) if x.dtype == bool else x.shape for x in arrays]
    try:
        if len(set(sizes)) > 1:
            np.broadcast_shapes(*sizes)
    except ValueError:
        raise IndexError(
            f"the parts of this index hold positions of shapes {' and '.join(map(str, sizes))}. "
            "They are paired entry by entry, so give each part the same number."
        ) from None


def _parse_part(part: Any, like: Tensor) -> Any:
    if type(part) is int or part is None or part is ...:
        return part
    if type(part) is slice:
        bounds = (part.start, part.stop, part.step)
        if _PLAIN_BOUNDS.issuperset(map(type, bounds)):
            return part
        return slice(*[None if bound is None else operator.index(bound) for bound in bounds])
    if isinstance(part, bool | np.bool_):
        return wrap(np.bool_(part))
    if isinstance(part, np.integer):
        return int(part)
    if isinstance(part, list | tuple | range) and not part:
        part = np.zeros(0, int64)
    if isinstance(part, Tensor | np.ndarray | list | tuple | range):
        part = as_operand(part, wrap)
        if part.dtype.kind != "f" and part.dtype != uint8:
            is_number = not part.ndim and part.dtype.kind == "i" and not mode.trace
            return int(part.array) if is_number else part
    raise IndexError(
        f"an index must be integers, slices or a boolean mask, not "
        f"{getattr(part, 'dtype', type(part).__name__)}. Convert it with .long() or .bool()."
    )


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


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """The positions of the entries that are not zero: a row each, or a vector per dimension."""
    positions = wrap(np.argwhere((_with_a_dim(input) if as_tuple else input)._read()))
    return positions.unbind(1) if as_tuple else positions


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2, ... occurs in a vector of integers, or the sum of its weights."""
    if weights is None:
        return wrap(np.bincount(input._read(), minlength=minlength))
    totals = np.bincount(input._read(), weights._export("bincount()"), minlength)
    return wrap(totals.astype(float32 if weights.dtype == float32 else float64))


def histogram(
    input: Tensor,
    bins: Any = 100,
    *,
    range: Any = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Histogram:
    """How many entries fall in each bin, and the bins' edges. No gradient flows through it."""
    if input.dtype.kind != "f":
        raise DTypeError(f"histogram needs floats, but got {input.dtype}. Call .float() first.")
    weights = None if weight is None else weight._read()
    found = np.histogram(input._read(), np.asarray(bins), range, density, weights)
    return Histogram(*(wrap(x.astype(input.dtype)) for x in found))


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct values in order, or the distinct slices of a dimension.

    On request, also each entry's place among them, and their counts.
    """
    if input.requires_grad and mode.recording:
        raise InputError("unique has no gradient. Call .detach() first.")
    axis = None if dim is None else as_axis(dim, input.ndim)
    values, inverse, counts = np.unique(
        input._read(), return_inverse=True, return_counts=True, axis=axis, equal_nan=False
    )
    extras = [inverse] * return_inverse + [counts] * return_counts
    return tuple(map(wrap, [values, *extras])) if extras else wrap(values)
