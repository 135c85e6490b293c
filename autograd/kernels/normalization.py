"""The kernels of the normalization ops.

Normalizing is cheap arithmetic on large arrays, so its cost is the number of passes over them.
These kernels do all that they can on the short vectors of means and variances, and leave one
product and one sum for the large arrays.
"""

import math
from typing import Any

import numpy as np

from ..support.arrays import Array
from .channels import Blocks, channel_dots, channel_sums, ones, stretched
from .layout import as_matrices, from_rows, to_rows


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
            return dx, None, None, None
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
    shape, outer, inner = x.shape, x.shape[: x.ndim - dims], x.shape[x.ndim - dims :]
    n = math.prod(inner)
    rows = x.reshape(math.prod(outer), n)
    deviation = rows - (rows @ ones(n, x.dtype) / n)[:, None]
    variance = np.vecdot(deviation, deviation) / n + eps
    inverse_std = 1 / np.sqrt(variance)
    scale = ones(n, x.dtype) if weight is None else weight.reshape(n)

    def scaled(array: Array) -> Array:
        factors = np.dot(inverse_std[:, None], scale[None])  # quicker than to broadcast each
        return np.multiply(factors, array, out=factors)

    y = scaled(deviation)
    if bias is not None:
        y += bias.reshape(n)

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array, ...]:
        upstream = upstream.reshape(deviation.shape)
        scratch = upstream * deviation
        dweight, dbias = inverse_std @ scratch, np.ones_like(inverse_std) @ upstream
        # Standardizing takes out the mean and the spread, so it takes them out of the gradient.
        mean = upstream @ scale * inverse_std / n
        slope = scratch @ scale * inverse_std / (n * variance)
        dx = scaled(upstream)
        dx -= mean[:, None]
        dx -= np.multiply(deviation, slope[:, None], out=scratch)
        return dx.reshape(shape), dweight.reshape(inner), dbias.reshape(inner)

    return y.reshape(shape), backward


def normalize_groups(
    x: Array, weight: Array, bias: Array, *, groups: int, eps: float
) -> tuple[Array, Any]:
    """The output, and its backward pass. The short arrays here are (C, N)."""
    if not x.size:
        return x, None
    x = to_rows(x)
    height, channels, width, batch = x.shape

    def plane_sums(rows: Array) -> Array:
        summed_down = ones(height, x.dtype) @ rows.reshape(height, -1)
        return ones(width, x.dtype) @ summed_down.reshape(channels, width, batch)

    def group_means(sums: Array) -> Array:
        totals = sums.reshape(groups, -1, batch).sum(1)
        return (totals / (x.size // totals.size)).repeat(channels // groups, 0)

    def widened(short: Array) -> Array:
        return short[:, None].repeat(width, 1)

    deviation = x - widened(group_means(plane_sums(x)))
    y = deviation * deviation
    inverse_std = 1 / np.sqrt(group_means(plane_sums(y)) + eps)
    scale = inverse_std if weight is None else inverse_std * weight[:, None]
    np.multiply(deviation, widened(scale), out=y)
    if bias is not None:
        block = as_matrices(y)
        block += stretched(bias, block)

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array, ...]:
        upstream = to_rows(upstream)
        scratch = upstream * deviation
        sums, dots = plane_sums(upstream), plane_sums(scratch) * inverse_std
        dx = upstream * widened(scale)
        dx -= widened(group_means(sums * scale))
        dx -= np.multiply(deviation, widened(group_means(dots * scale) * inverse_std), out=scratch)
        return from_rows(dx), dots.sum(1), sums.sum(1)

    return from_rows(y), backward
