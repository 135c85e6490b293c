"""Indexing with square brackets."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine import Tensor, wrap
from ...inplace.indexing import pick, slice_
from ...inplace.patches import ARRAY, Index
from ...inplace.writes import assign
from ...support.dtypes import int64, uint8
from ...support.modes import mode
from ...support.promotion import as_operand

EVERYTHING = slice(None)
_PLAIN_BOUNDS = {int, type(None)}


def getitem(input: Tensor, key: Any) -> Tensor:
    """`input[key]`: a view for integers and slices, a copy for masks and lists of positions."""
    if type(key) is int:  # as a data set does for every sample
        return slice_.apply((input,), {"index": (key,)})
    if type(key) is Tensor and key.array.ndim and key.array.dtype is int64:  # a batch of rows
        return pick.apply((input, key), {"index": (ARRAY,)})
    input, index, arrays = _parse(input, key)
    if arrays:
        return pick.apply((input, *arrays), {"index": index})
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
        part = _parse_part(part)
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


def _parse_part(part: Any) -> Any:
    if type(part) is int or part is None or part is ...:
        return part
    if type(part) is slice:
        bounds = (part.start, part.stop, part.step)
        if {type(part.start), type(part.stop), type(part.step)} <= _PLAIN_BOUNDS:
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
            is_number = not part.ndim and part.dtype.kind == "i" and not mode.may_replay
            return int(part.array) if is_number else part
    raise IndexError(
        f"an index must be integers, slices or a boolean mask, not "
        f"{getattr(part, 'dtype', type(part).__name__)}. Convert it with .long() or .bool()."
    )
