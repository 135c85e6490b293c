"""Normalization: subtract a mean, divide by a standard deviation, then scale and shift.

The kinds differ in which entries share a mean. In batch normalization it is one channel across
the whole batch; in layer and group normalization, parts of one sample. Each weight and each bias
may be None.
"""

import math

import numpy as np

from ...engine import op
from ...support.arrays import Array
from ..shapes import Shape
from .channels import channel_dot, channel_sum, grouped, per_channel, scale_channels

# Batch normalization takes its mean and variance as an input: the batch's own in training, and
# the running ones after it. So in training x gets two shares of gradient, one through each op.


@op("moments({x})", promote="float", fused=True)
def batch_moments(x: Array) -> Array:
    """Two rows: each channel's mean, and its variance, over everything else in x (N, C, ...)."""
    others = (0, *range(2, x.ndim))
    return np.stack([np.mean(x, axis=others), np.var(x, axis=others)])


@batch_moments.gradient("x")
def _(upstream: Array, x: Array, out: Array) -> Array:
    # Each of a channel's n entries moves the mean by 1 / n, and the variance by 2 (x - mean) / n.
    n, mean = x.shape[0] * math.prod(x.shape[2:]), out[0]
    by_mean, by_variance = upstream[0] / n, upstream[1] * (2 / n)
    return scale_channels(x, by_variance, by_mean - by_variance * mean)


@op("batch_norm({x}, {moments}, {weight}, {bias})", promote="float", fused=True)
def batch_norm(x: Array, moments: Array, weight: Array, bias: Array, *, eps: float) -> Array:
    """Each channel standardized by the given mean and variance, then scaled and shifted."""
    mean, variance = per_channel(moments[0], x.ndim), per_channel(moments[1], x.ndim)
    y = (x - mean) / np.sqrt(variance + eps)
    y = y if weight is None else y * per_channel(weight, x.ndim)
    return y if bias is None else y + per_channel(bias, x.ndim)


@batch_norm.gradients
def _(
    upstream: Array, x: Array, moments: Array, weight: Array, eps: float, needs: tuple[bool, ...]
) -> tuple[Array, ...]:
    mean, inverse_std = moments[0], 1 / np.sqrt(moments[1] + eps)
    scale = inverse_std if weight is None else inverse_std * weight
    dx = scale_channels(upstream, scale, None) if needs[0] else None
    if not any(needs[1:]):
        return dx, None, None, None
    dbias = channel_sum(upstream)
    dweight = (channel_dot(upstream, x) - mean * dbias) * inverse_std
    dmean, dvariance = -scale * dbias, -scale * dweight * inverse_std / 2
    return dx, np.stack([dmean, dvariance]), dweight, dbias


@op("moving_average({running}, {moments})", promote="float", differentiable=False)
def moving_average(running: Array, moments: Array, *, row: int, keep: float, add: float) -> Array:
    """A running mean or variance, moved a little towards the batch's own."""
    return keep * running + add * moments[row]


# Layer and group normalization both standardize over the last `dims` dimensions of an array.


def mean_of_last(x: Array, dims: int) -> Array:
    """The mean over the last `dims` dimensions, shaped to broadcast against x."""
    return np.mean(x, axis=tuple(range(x.ndim - dims, x.ndim)), keepdims=True)


def std_of_last(x: Array, dims: int, eps: float) -> Array:
    """The standard deviation over the last `dims` dimensions, which eps keeps away from 0."""
    return np.sqrt(mean_of_last((x - mean_of_last(x, dims)) ** 2, dims) + eps)


def standardize(x: Array, dims: int, eps: float) -> Array:
    """x with a mean of 0 and a variance of 1 over its last `dims` dimensions."""
    deviation = x - mean_of_last(x, dims)
    return deviation / np.sqrt(mean_of_last(deviation**2, dims) + eps)


@op("standardize_backward({dy}, {y}, {std})")
def standardize_backward(dy: Array, y: Array, std: Array, *, dims: int) -> Array:
    """The gradient of x, given that of y = (x - mean) / std.

    Shifting or stretching x leaves y as it is, so those two parts of dy are taken out.
    """
    return (dy - mean_of_last(dy, dims) - y * mean_of_last(dy * y, dims)) / std


@standardize_backward.gradient("dy")
def _(upstream: Array, y: Array, std: Array, dims: int) -> Array:
    return standardize_backward(upstream, y, std, dims=dims)


@standardize_backward.gradient("y")
def _(upstream: Array, dy: Array, y: Array, std: Array, dims: int) -> Array:
    return -(upstream * mean_of_last(dy * y, dims) + dy * mean_of_last(upstream * y, dims)) / std


@standardize_backward.gradient("std")
def _(upstream: Array, std: Array, out: Array) -> Array:
    return -upstream * out / std


@op("layer_norm({x}, {weight}, {bias})", promote="float", fused=True)
def layer_norm(x: Array, weight: Array, bias: Array, *, dims: int, eps: float) -> Array:
    """x standardized over its last `dims` dimensions, then scaled and shifted."""
    y = standardize(x, dims, eps)
    y = y if weight is None else y * weight
    return y if bias is None else y + bias


@layer_norm.intermediate
def normalized(x: Array, *, dims: int, eps: float) -> Array:
    """The output before it is scaled and shifted."""
    return standardize(x, dims, eps)


@layer_norm.intermediate
def std(x: Array, *, dims: int, eps: float) -> Array:
    """What each sample was divided by."""
    return std_of_last(x, dims, eps)


@layer_norm.gradient("x")
def _(upstream: Array, weight: Array, normalized: Array, std: Array, dims: int) -> Array:
    dy = upstream if weight is None else upstream * weight
    return standardize_backward(dy, normalized, std, dims=dims)


@layer_norm.gradient("weight")
def _(upstream: Array, normalized: Array) -> Array:
    return upstream * normalized


@layer_norm.gradient("bias")
def _(upstream: Array) -> Array:
    return upstream


@op("group_norm({x}, {weight}, {bias})", promote="float", fused=True)
def group_norm(x: Array, weight: Array, bias: Array, *, groups: int, eps: float) -> Array:
    """Each sample standardized over each group of its channels, then scaled and shifted."""
    y = standardize(grouped(x, groups), x.ndim - 1, eps).reshape(x.shape)
    y = y if weight is None else y * per_channel(weight, x.ndim)
    return y if bias is None else y + per_channel(bias, x.ndim)


@group_norm.intermediate
def normalized_groups(x: Array, *, groups: int, eps: float) -> Array:
    """The output before it is scaled and shifted, with its channels in groups."""
    return standardize(grouped(x, groups), x.ndim - 1, eps)


@group_norm.intermediate
def group_std(x: Array, *, groups: int, eps: float) -> Array:
    """What each group of each sample was divided by."""
    return std_of_last(grouped(x, groups), x.ndim - 1, eps)


@group_norm.gradient("x")
def _(
    upstream: Array,
    weight: Array,
    normalized_groups: Array,
    group_std: Array,
    x_shape: Shape,
    groups: int,
) -> Array:
    dy = grouped(upstream if weight is None else scale_channels(upstream, weight, None), groups)
    dx = standardize_backward(dy, normalized_groups, group_std, dims=len(x_shape) - 1)
    return dx.reshape(x_shape)


@group_norm.gradient("weight")
def _(upstream: Array, normalized_groups: Array, x_shape: Shape) -> Array:
    return channel_dot(upstream, normalized_groups.reshape(x_shape))


@group_norm.gradient("bias")
def _(upstream: Array) -> Array:
    return channel_sum(upstream)
