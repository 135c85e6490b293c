"""The kernels of the normalization ops.

Normalizing is cheap arithmetic on large arrays, so its cost is the number of passes over them.
These kernels do all that they can on the short vectors of means and variances. They take their
sums as matrix products, and reuse each large array that they make.

Gain, by benchmarks/kernels.py: 3.6x for the moments, 2.9x for batch_norm, 2.4x for group_norm,
1.4x for layer_norm and 1.5x for standardize_backward.
"""

import math

import numpy as np

from ...ops.images.channels import grouped, scale_channels
from ...ops.images.normalization import (
    batch_moments,
    batch_norm,
    group_norm,
    layer_norm,
    standardize_backward,
)
from ...support.arrays import Array
from ...support.sums import ones
from ...support.threads import with_vector
from .channels import blocks_like, channel_dots, channel_sums, stretched


@batch_moments.kernel
def _(x: Array) -> Array:
    x, n = blocks_like(x).read(x), x.size // x.shape[1]
    mean = channel_sums(x) / n
    variance = channel_dots(x, x) / n - mean * mean
    if not (mean * mean <= 4 * variance).all():  # that difference would have lost digits
        deviation = x - stretched(mean, x)
        variance = channel_dots(deviation, deviation) / n
    return np.array([mean, variance])


@batch_norm.kernel
def _(x: Array, moments: Array, weight: Array, bias: Array, *, eps: float) -> Array:
    mean, inverse_std = moments[0], 1 / np.sqrt(moments[1] + eps)
    scale = inverse_std if weight is None else inverse_std * weight
    return scale_channels(x, scale, -mean * scale if bias is None else bias - mean * scale)


@layer_norm.kernel
def _(x: Array, weight: Array, bias: Array, *, dims: int, eps: float) -> tuple[Array, dict]:
    normalized, std = _standardize(x, dims, eps)
    y = normalized.copy("K") if weight is None else normalized * weight
    if bias is not None:
        y += bias
    return y, {"normalized": normalized, "std": std}


@group_norm.kernel
def _(x: Array, weight: Array, bias: Array, *, groups: int, eps: float) -> tuple[Array, dict]:
    normalized, std = _standardize(grouped(x, groups), x.ndim - 1, eps)
    scale = ones(x.shape[1], x.dtype) if weight is None else weight
    y = scale_channels(normalized.reshape(x.shape), scale, bias)
    return y, {"normalized_groups": normalized, "group_std": std}


@standardize_backward.kernel
def _(dy: Array, y: Array, std: Array, *, dims: int) -> Array:
    parts = Parts(y, dims)
    dy, y = parts.read(dy), parts.read(y)
    dx = y * parts.widened(parts.mean_of_product(dy, y))
    np.subtract(dy, dx, out=dx)
    dx -= parts.widened(parts.mean(dy))
    dx *= parts.widened(1 / parts.read_short(std))
    return parts.restore(dx)


def _standardize(x: Array, dims: int, eps: float) -> tuple[Array, Array]:
    """x standardized over its last dimensions, and what it was divided by."""
    parts = Parts(x, dims)
    x = parts.read(x)
    y = x - parts.widened(parts.mean(x))
    std = np.sqrt(parts.mean_of_product(y, y) + eps)
    y *= parts.widened(1 / std)
    return parts.restore(y), parts.restore_short(std)


class Parts:
    """Reads arrays so that the parts which are standardized, their last dimensions, sum quickly.

    As a rule that is a matrix with a row for each part. But grouped images that lie in the order
    of layout.py stay in it, as a block (H, groups, C / groups * W, N). A short array has one
    number for each part: (rows,) or (groups, N).
    """

    def __init__(self, like: Array, dims: int) -> None:
        self.shape, outer = like.shape, like.shape[: like.ndim - dims]
        self.short_shape, self.n = outer + (1,) * dims, math.prod(like.shape[len(outer) :])
        self.are_images = (like.ndim, dims) == (5, 3) and like.strides[3] > like.strides[2]
        self.rows = math.prod(outer)

    def read(self, a: Array) -> Array:
        """The array as a matrix or a block. It is copied only if its order is another."""
        if not self.are_images:
            return np.ascontiguousarray(a).reshape(self.rows, self.n)
        batch, groups, channels, height, width = self.shape
        block = np.ascontiguousarray(a.transpose(3, 1, 2, 4, 0))
        return block.reshape(height, groups, channels * width, batch)

    def restore(self, a: Array) -> Array:
        """A view of a matrix or a block, with the array's own axes."""
        if not self.are_images:
            return a.reshape(self.shape)
        batch, groups, channels, height, width = self.shape
        return a.reshape(height, groups, channels, width, batch).transpose(4, 1, 2, 0, 3)

    def read_short(self, a: Array) -> Array:
        """A short array, from one that broadcasts against the array's own axes."""
        return a.reshape(self.shape[:2]).T if self.are_images else a.reshape(self.rows)

    def restore_short(self, short: Array) -> Array:
        """The reverse of `read_short`."""
        return short.T.reshape(self.short_shape)

    def widened(self, short: Array) -> Array:
        """A short array in a form that broadcasts quickly against the matrix or the block."""
        column = short[:, None]
        return column.repeat(self.shape[2] * self.shape[4], 1) if self.are_images else column

    def mean(self, a: Array) -> Array:
        """Each part's mean."""
        if not self.are_images:
            return with_vector(a, ones(self.n, a.dtype)) / self.n
        summed_down = with_vector(ones(len(a), a.dtype), a.reshape(len(a), math.prod(a.shape[1:])))
        return ones(a.shape[2], a.dtype) @ summed_down.reshape(a.shape[1:]) / self.n

    def mean_of_product(self, a: Array, b: Array) -> Array:
        """Each part's mean of `a * b`."""
        return self.mean(a * b) if self.are_images else np.vecdot(a, b) / self.n
