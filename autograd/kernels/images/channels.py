"""The kernels of the ops with one number for each channel, which run at the speed of memory.

Whatever its order in memory, an array with a channel axis is a block (outer, C, inner). NumPy is
quick only on long runs, so a short inner run is joined with the channels to make a long one. Sums
are taken as products with a vector of ones.

Gain, by benchmarks/kernels.py: 1.5x to 1.7x.
"""

import math
from functools import lru_cache

import numpy as np

from ...ops.images.channels import channel_dot, channel_sum, scale_channels
from ...support.arrays import Array, Shape
from ...support.sums import ones
from ...support.threads import with_vector

LONG = 256  # a run of this many entries hides the cost of starting NumPy's inner loop


@channel_sum.kernel
def _(a: Array) -> Array:
    return channel_sums(blocks_like(a).read(a))


@channel_dot.kernel
def _(a: Array, b: Array) -> Array:
    blocks = blocks_like(b)
    return channel_dots(blocks.read(a), blocks.read(b))


@scale_channels.kernel
def _(x: Array, scale: Array, shift: Array) -> Array:
    blocks = blocks_like(x)
    x = blocks.read(x)
    y = x * stretched(scale, x)
    if shift is not None:
        y += stretched(shift, x)
    return blocks.restore(y)


def blocks_like(array: Array, axis: int = 1) -> "Blocks":
    """The blocks that have this array's order in memory."""
    return _remembered_blocks(array.shape, array.strides, axis)


class Blocks:
    """Reads arrays of one shape as blocks (outer, axis, inner), in one order in memory."""

    def __init__(self, shape: Shape, strides: Shape, axis: int) -> None:
        self.order = sorted(range(len(shape)), key=strides.__getitem__, reverse=True)
        self.back = [self.order.index(i) for i in range(len(shape))]
        sizes, place = [shape[i] for i in self.order], self.back[axis]
        self.outer, self.inner = sizes[:place], sizes[place + 1 :]
        self.shape = math.prod(self.outer), sizes[place], math.prod(self.inner)

    def read(self, array: Array) -> Array:
        """The array as a block. It is copied only if its order is another."""
        return np.ascontiguousarray(array.transpose(self.order)).reshape(self.shape)

    def restore(self, block: Array) -> Array:
        """A view of a block with the array's own axes."""
        return block.reshape(*self.outer, block.shape[1], *self.inner).transpose(self.back)


_remembered_blocks = lru_cache(maxsize=256)(Blocks)


def channel_sums(block: Array) -> Array:
    """The sum of each channel."""
    outer, channels, inner = block.shape
    if inner >= LONG:
        sums = with_vector(block.reshape(outer * channels, inner), ones(inner, block.dtype))
        return sums.reshape(outer, channels).sum(0)
    sums = with_vector(ones(outer, block.dtype), block.reshape(outer, channels * inner))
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
