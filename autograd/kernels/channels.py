"""Sums over a channel, and arithmetic with one number for each channel, at the speed of memory.

Whatever its order in memory, an array with a channel axis is a block (outer, C, inner). NumPy is
quick only on long runs, so a short inner run is joined with the channels to make a long one.
"""

import math
from functools import lru_cache

import numpy as np

from ..support.arrays import Array

LONG = 256  # a run of this many entries hides the cost of starting NumPy's inner loop


class Blocks:
    """Reads arrays as blocks (outer, axis, inner), in the memory order of a given one."""

    def __init__(self, like: Array, axis: int = 1) -> None:
        self.order = sorted(range(like.ndim), key=like.strides.__getitem__, reverse=True)
        sizes, place = [like.shape[i] for i in self.order], self.order.index(axis)
        self.outer, self.inner = sizes[:place], sizes[place + 1 :]
        self.shape = math.prod(self.outer), sizes[place], math.prod(self.inner)

    def read(self, array: Array) -> Array:
        """The array as a block. It is copied only if its order is another."""
        return np.ascontiguousarray(array.transpose(self.order)).reshape(self.shape)

    def restore(self, block: Array) -> Array:
        """A view of a block with the array's own axes."""
        array = block.reshape(*self.outer, block.shape[1], *self.inner)
        return array.transpose(*map(self.order.index, range(array.ndim)))


@lru_cache(maxsize=32)
def ones(length: int, dtype: np.dtype) -> Array:
    """A product with this vector is the quickest way to sum. It is shared, so never write it."""
    return np.ones(length, dtype)


def channel_sums(block: Array) -> Array:
    """The sum of each channel."""
    outer, channels, inner = block.shape
    if inner >= LONG:
        sums = block.reshape(outer * channels, inner) @ ones(inner, block.dtype)
        return sums.reshape(outer, channels).sum(0)
    sums = ones(outer, block.dtype) @ block.reshape(outer, channels * inner)
    return sums if inner == 1 else sums.reshape(channels, inner).sum(1)


def channel_dots(a: Array, b: Array) -> Array:
    """The sum of `a * b` over each channel."""
    if a.shape[2] >= LONG // 8:
        return np.vecdot(a, b).sum(0)
    return np.einsum("oci,oci->ci", a, b).sum(1)


def stretched(vector: Array, block: Array) -> Array:
    """One number for each channel, in a form that broadcasts quickly against the block."""
    outer, _, inner = block.shape
    column = vector[:, None]
    return column.repeat(inner, 1) if outer > 2 and inner > 1 else column
