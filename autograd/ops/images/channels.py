"""Arithmetic with one number for each channel of an array (N, C, ...).

The gradients of a convolution's bias and of the normalization layers are made of these three ops.
They are also each other's gradients, to any order.
"""

import numpy as np

from ...engine import op
from ...support.arrays import Array
from ..shapes import Shape


def per_channel(vector: Array, ndim: int) -> Array:
    """A vector with one entry for each channel, shaped to broadcast against (N, C, ...)."""
    return vector if ndim == 2 else vector.reshape(-1, *[1] * (ndim - 2))


def grouped(a: Array, groups: int, axis: int = 1) -> Array:
    """The array with one axis of channels split in two: the group, and the channel within it."""
    return a.reshape(*a.shape[:axis], groups, a.shape[axis] // groups, *a.shape[axis + 1 :])


@op("sum_per_channel({a})")
def channel_sum(a: Array) -> Array:
    """For each channel, the sum of its entries."""
    return a.sum((0, *range(2, a.ndim)))


@channel_sum.gradient("a")
def _(upstream: Array, a_shape: Shape) -> Array:
    return np.broadcast_to(per_channel(upstream, len(a_shape)), a_shape)


@op("dot_per_channel({a}, {b})")
def channel_dot(a: Array, b: Array) -> Array:
    """For each channel, the sum of `a * b`. The two have the same shape."""
    return channel_sum(a * b)


@channel_dot.gradient("a")
def _(upstream: Array, b: Array) -> Array:
    return scale_channels(b, upstream, None)


@channel_dot.gradient("b")
def _(upstream: Array, a: Array) -> Array:
    return scale_channels(a, upstream, None)


@op("scale_channels({x}, {scale}, {shift})")
def scale_channels(x: Array, scale: Array, shift: Array) -> Array:
    """`x * scale + shift`, with a scale and a shift for each channel. The shift may be None."""
    y = x * per_channel(scale, x.ndim)
    return y if shift is None else y + per_channel(shift, x.ndim)


@scale_channels.gradient("x")
def _(upstream: Array, scale: Array) -> Array:
    return scale_channels(upstream, scale, None)


@scale_channels.gradient("scale")
def _(upstream: Array, x: Array) -> Array:
    return channel_dot(upstream, x)


@scale_channels.gradient("shift")
def _(upstream: Array) -> Array:
    return channel_sum(upstream)
