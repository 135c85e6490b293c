"""Indexing with square brackets, and the functions that choose entries by their positions."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...handle import Handle
from ...inplace.indexing import pick, slice_, unpick
from ...inplace.patches import ARRAY, Index
from ...inplace.writes import assign
from ...ops import indexing
from ...support.dtypes import int64, uint8
from ...support.errors import DTypeError, InputError, ShapeError
from ...support.modes import mode
from ...support.promotion import as_operand
from ...support.provenance import named
from .arguments import as_axis
from .joining import broadcast_tensors

if TYPE_CHECKING:
    from ...engine import Tensor

EVERYTHING = slice(None)
_PLAIN_BOUNDS = {int, type(None)}


class Histogram(NamedTuple):
    """What `histogram` returns."""

    hist: Tensor
    bin_edges: Tensor


def getitem(input: Tensor, key: Any) -> Tensor:
    """`input[key]`: a view for integers and slices, a copy for masks and lists of positions."""
    if type(key) is int:  # as a data set does for every sample
        return input._apply(slice_, (input,), {"index": (key,)})
    input, index, arrays = _parse(input, key)
    if arrays:
        return pick(input, *arrays, index=index)
    return input._apply(slice_, (input,), {"index": index})


def setitem(input: Tensor, key: Any, value: Any) -> None:
    """`input[key] = value`. Gradients flow to the value, and not to what it replaced."""
    assign(*_parse(input, key), value)


def _parse(input: Tensor, key: Any) -> tuple[Tensor, Index, list[Tensor]]:
    """Split a key into its fixed parts and its arrays, none of which the caller can change."""
    if type(key) is int:
        return input, (key,), []
    index, arrays = [], []
    for part in key if isinstance(key, tuple) else (key,):
        part = _parse_part(part, input)
        if isinstance(part, Handle):
            arrays.append(part)
            part = ARRAY
        index.append(part)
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


def _parse_part(part: Any, like: Tensor) -> Any:
    if type(part) is int or part is None or part is ...:
        return part
    if type(part) is slice:
        bounds = (part.start, part.stop, part.step)
        if _PLAIN_BOUNDS.issuperset(map(type, bounds)):
            return part
        return slice(*[None if bound is None else operator.index(bound) for bound in bounds])
    if isinstance(part, bool | np.bool_):
        return like._wrap(np.bool_(part))
    if isinstance(part, np.integer):
        return int(part)
    if isinstance(part, list | tuple | range) and not part:
        part = np.zeros(0, int64)
    if isinstance(part, Handle | np.ndarray | list | tuple | range):
        part = as_operand(part, like._wrap)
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


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """Along one dimension, the entries that `index` names. The result has the index's shape."""
    axis = as_axis(dim, input.ndim)
    return indexing.gather(_trimmed(input, index, axis), _positions(index, input, axis), axis=axis)


def scatter(
    input: Tensor, dim: int, index: Tensor, src: Any = None, *, value: Any = None
) -> Tensor:
    """A copy with `src`, or one `value`, written where `index` says: the reverse of `gather`."""
    axis, src = as_axis(dim, input.ndim), value if src is None else src
    _trimmed(input, index, axis)
    places: list[Any] = list(np.indices(index.shape, sparse=True))
    places[axis] = _positions(index, input, axis)
    result = input.clone()
    result[tuple(places)] = _trimmed(src, index, None) if getattr(src, "ndim", 0) else src
    return result


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """A copy with each entry of `src` added where `index` says."""
    axis = as_axis(dim, input.ndim)
    _trimmed(input, index, axis)
    src, index = _trimmed(src, index, None), _positions(index, input, axis)
    return input + indexing.ungather(src, index, axis=axis, shape=input.shape)


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """The slices of a dimension that a vector of positions names."""
    axis = as_axis(dim, input.ndim)
    return input[(EVERYTHING,) * axis + (_positions(index, input, axis).reshape(-1),)]


def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1) -> Tensor:
    """A copy with each slice of `source` added at the position that `index` names."""
    axis = as_axis(dim, input.ndim)
    places, index = (EVERYTHING,) * axis + (ARRAY,), _positions(index, input, axis)
    return input.add(unpick(source, index, index=places, shape=input.shape), alpha=alpha)


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """A vector of the entries where the mask is true."""
    input, mask = broadcast_tensors(input, mask)
    return input[mask.bool()]


def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """A copy of each window of `size` along a dimension, `step` apart, as a new last dimension."""
    axis = as_axis(dimension, input.ndim)
    if size > input.shape[axis] or step < 1:
        raise ShapeError(f"no windows of {size}, {step} apart, fit {named(input, 'the tensor')}.")
    places = np.arange(0, input.shape[axis] - size + 1, step)[:, None] + np.arange(size)
    return input[(EVERYTHING,) * axis + (places,)].movedim(axis + 1, -1)


def repeat_interleave(input: Tensor, repeats: Any, dim: int | None = None) -> Tensor:
    """Each entry, or each slice of a dimension, repeated in a row."""
    if dim is None:
        input, dim = input.flatten(), 0
    sources = np.repeat(np.arange(input.size(dim)), np.asarray(repeats))
    return index_select(input, dim, input._wrap(sources))


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """The positions of the entries that are not zero: a row each, or a vector per dimension."""
    positions = input._wrap(np.argwhere(input._read()))
    return positions.unbind(1) if as_tuple else positions


def bincount(input: Tensor, *, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2, ... occurs in a vector of integers."""
    return input._wrap(np.bincount(input._read(), minlength=minlength))


def histogram(
    input: Tensor, bins: Any = 100, *, range: Any = None, density: bool = False
) -> Histogram:
    """How many entries fall in each bin, and the bins' edges. No gradient flows through it."""
    if input.dtype.kind != "f":
        raise DTypeError(f"histogram needs floats, but got {input.dtype}. Call .float() first.")
    found = np.histogram(input._read(), np.asarray(bins), range, density=density)
    return Histogram(*(input._wrap(x.astype(input.dtype)) for x in found))


def unique(
    input: Tensor, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    """The distinct values in order; on request, each entry's place among them and their counts."""
    if input.requires_grad and mode.recording:
        raise InputError("unique has no gradient. Call .detach() first.")
    values, inverse, counts = np.unique(input._read(), return_inverse=True, return_counts=True)
    extras = [inverse] * return_inverse + [counts] * return_counts
    return tuple(map(input._wrap, [values, *extras])) if extras else input._wrap(values)
