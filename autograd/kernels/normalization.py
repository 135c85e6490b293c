"""The kernels of the normalization ops.

Normalizing is cheap arithmetic on large arrays, so its cost is the number of passes over them.
These kernels do all that they can on the short vectors of means and variances, and leave one
product and one sum for the large arrays.
"""

import math
from typing import Any

import numpy as np

from ..graph import Array
from .channels import channel_dots, channel_sums, stretched


class Blocks:
    """Reads arrays (N, C, ...) as blocks (outer, C, inner), in the memory order of a given one."""

    def __init__(self, like: Array) -> None:
        self.order = sorted(range(like.ndim), key=like.strides.__getitem__, reverse=True)
        self.sizes = [like.shape[axis] for axis in self.order]
        place = self.order.index(1)
        self.shape = (
            math.prod(self.sizes[:place]),
            like.shape[1],
            math.prod(self.sizes[place + 1 :]),
        )

    def read(self, array: Array) -> Array:
        """The array as a block. It is copied only if its order is another."""
        return np.ascontiguousarray(array.transpose(self.order)).reshape(self.shape)

    def restore(self, block: Array) -> Array:
        """A view of a block in the shape (N, C, ...)."""
        return block.reshape(self.sizes).transpose(*map(self.order.index, range(len(self.order))))


def batch_moments(x: Array) -> tuple[Array, Any]:
    """The output, and its backward pass."""
    blocks, n = Blocks(x), x.size // x.shape[1]
    x = blocks.read(x)
    mean = channel_sums(x) / n
    variance = channel_dots(x, x) / n - mean * mean
    if not (mean * mean <= 4 * variance).all():  # that difference would have lost digits
        deviation = x - stretched(mean, x)
        variance = channel_dots(deviation, deviation) / n

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array]:
        slope = upstream[1] * (2 / n)
        return (blocks.restore(_line(x, slope, upstream[0] / n - slope * mean)),)

    return np.array([mean, variance]), backward


def normalize_channels(
    x: Array, moments: Array, weight: Array, bias: Array, *, eps: float
) -> tuple[Array, Any]:
    """The output, and its backward pass."""
    blocks = Blocks(x)
    x, mean, inverse_std = blocks.read(x), moments[0], 1 / np.sqrt(moments[1] + eps)
    scale = inverse_std if weight is None else inverse_std * weight
    y = _line(x, scale, -mean * scale if bias is None else bias - mean * scale)

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array, ...]:
        upstream = blocks.read(upstream)
        dx = blocks.restore(upstream * stretched(scale, x)) if needs[0] else None
        if True not in needs[1:]:
            return (dx,)
        dbias = channel_sums(upstream)
        dweight = (channel_dots(upstream, x) - mean * dbias) * inverse_std
        return dx, np.array([dbias, dweight * inverse_std / 2]) * -scale, dweight, dbias

    return blocks.restore(y), backward


def _line(block: Array, slope: Array, intercept: Array) -> Array:
    """`slope * block + intercept`, with a slope and an intercept for each channel."""
    y = block * stretched(slope, block)
    y += stretched(intercept, block)
    return y


def normalize_samples(
    x: Array, weight: Array, bias: Array, *, dims: int, eps: float
) -> tuple[Array, Any]:
    """The output, and its backward pass."""
    shape, n = x.shape, math.prod(x.shape[x.ndim - dims :])
    rows, averaging = (
        x.reshape(math.prod(shape[: x.ndim - dims]), n),
        np.full(n, 1 / max(n, 1), x.dtype),
    )
    standard = rows - (rows @ averaging)[:, None]
    inverse_std = 1 / np.sqrt(np.vecdot(standard, standard) / n + eps)[:, None]
    standard *= inverse_std
    y = standard.reshape(shape) if weight is None else standard.reshape(shape) * weight
    if bias is not None:
        y = y + bias if weight is None else np.add(y, bias, out=y)

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array, ...]:
        dx = None
        if needs[0]:
            # Standardizing removes the mean and the spread, so it removes them from the gradient.
            g = (upstream if weight is None else upstream * weight).reshape(standard.shape)
            dx = standard * (np.vecdot(g, standard) / -n)[:, None]
            dx += g
            dx -= (g @ averaging)[:, None]
            dx *= inverse_std
            dx = dx.reshape(shape)
        # The engine sums the other two to their inputs' shapes.
        return dx, upstream * standard.reshape(shape) if needs[1] else None, upstream

    return y, backward
