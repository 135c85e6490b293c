"""Adding up the gradients of slices in linear time.

The gradient of `x[i]` is zero except at `i`. Built as an array of x's size, T slices would cost
T times that size. So each is a Patch, and the patches are sewn into one array at the end.

Going back through `x[i] = v` is the reverse: it cuts one piece out of the gradient. While nobody
else has seen that gradient, the cut is made in place.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ..support.arrays import Array, Deferred, Outline, Shape

# An index is a tuple of integers, slices, None and `...`. Masks and arrays of positions are inputs
# of the op, so that the graph knows where they came from; ARRAY marks their places in the index.
Index: TypeAlias = tuple[Any, ...]
ARRAY = "array"


def fill(index: Index, arrays: Sequence[Array]) -> Index:
    """The index with each array in its place."""
    if not arrays:
        return index
    supply = iter(arrays)
    return tuple([next(supply) if part == ARRAY else part for part in index])


@dataclass(slots=True, eq=False)
class Patch(Deferred):
    """A gradient of the given `shape` that is zero, except for `values` at an index."""

    values: Array
    index: Index
    arrays: Sequence[Array]
    shape: Shape

    def __add__(self, other: Array) -> Array:
        return self.patchwork() + other

    __radd__ = __add__

    def finish(self, node: Any) -> Array:
        """See `Patchwork.finish`."""
        return self.patchwork().finish(node)

    def patchwork(self) -> Patchwork:
        """A sum that starts with this patch."""
        return Patchwork(self.shape, self.values.dtype, [self])


class Patchwork(Deferred):
    """A sum of gradients for one array: patches, and perhaps gradients of its full size."""

    __slots__ = ("shape", "dtype", "patches", "whole", "owned", "hole")

    def __init__(self, shape: Shape, dtype: Any, patches: list[Patch], whole: Array = None) -> None:
        self.shape, self.dtype, self.patches = shape, dtype, patches
        self.whole = whole  # the sum of the full-size gradients
        self.owned = False  # whether `whole` is ours alone, to write in place
        self.hole: Index | None = None  # a part of `whole` that is yet to be set to zero

    def __add__(self, other: Array) -> Array:
        if isinstance(other, Patch):
            self.patches.append(other)
        elif isinstance(other, Patchwork):
            self.patches += other.patches
            if self.whole is None:
                self.whole, self.owned, self.hole = other.whole, other.owned, other.hole
            elif other.whole is not None:
                return self + other._cut()
        elif isinstance(other, Deferred):
            return NotImplemented
        else:
            self.owned, self.whole = (
                (False, other) if self.whole is None else (True, self._cut() + other)
            )
        return self

    __radd__ = __add__

    def finish(self, node: Any) -> Array:
        """The gradient as one array. A large write whose gradient nobody looks at gets this very
        object instead, so that its rule can cut in place."""
        is_unseen = node.op and type(node.values[-1]) is Outline and not node.hooks
        return self if is_unseen and node.op.name == "put" else self.total()

    def total(self) -> Array:
        """The gradient as one array, which is never written again."""
        whole, self.owned = self._sewn(), False
        return whole

    def __getitem__(self, index: Index) -> Array:
        return self._sewn()[index].copy()

    def without(self, index: Index) -> Patchwork:
        """The same gradient with zeros at `index`. It takes over the array, so this object must
        not be used once that one has been."""
        rest = Patchwork(self.shape, self.dtype, [], self._sewn())
        rest.owned, rest.hole = self.owned, index
        return rest

    def _own(self) -> None:
        if not self.owned or not self.shape:
            self.whole, self.owned = np.array(self.whole), True

    def _cut(self) -> Array:
        if self.hole is not None:
            self._own()
            self.whole[self.hole], self.hole = 0, None
        return self.whole

    def _sewn(self) -> Array:
        if self.whole is None:
            # In the memory order of a patch, which is likely that of the array it was cut from.
            self.whole = np.zeros_like(self.patches[0].values, self.dtype, shape=self.shape)
            self.owned = True
        self._cut()
        if self.patches:
            self._own()
            for patch in self.patches:
                add_at(self.whole, fill(patch.index, patch.arrays), patch.values)
            self.patches = []
        return self.whole


def dense(gradient: Array) -> Array:
    """A gradient or a share as an ordinary array (or Tensor), however the walk holds it."""
    gradient = gradient.patchwork() if isinstance(gradient, Patch) else gradient
    return gradient.total() if isinstance(gradient, Patchwork) else gradient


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
