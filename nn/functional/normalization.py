"""Normalization: subtract a mean, divide by a standard deviation, then scale and shift.

The kinds differ in which entries share a mean. In batch normalization it is one channel across
the whole batch; in layer and group normalization, parts of one sample.
"""

import math
from collections.abc import Sequence

import numpy as np

from ...autograd import Array, InputError, ShapeError, Tensor, named, op, update
from ...autograd.api.functions.arguments import as_shape
from ...autograd.api.functions.geometry import check_tensor, wrong_channels
from ...autograd.kernels import normalization as kernels
from ...autograd.opening import differentiate_by_steps
from ...autograd.ops.reductions import count
from ...autograd.ops.shapes import stack


def per_channel(vector: Array, x: Array) -> Array:
    """A vector with one entry for each channel, shaped to broadcast against x (N, C, ...)."""
    return vector if x.ndim == 2 else vector.reshape(-1, *[1] * (x.ndim - 2))


@op("moments({x})", promote="float", fused=True)
def batch_moments(x: Array) -> Array:
    """Two rows: each channel's mean, and its variance, over everything else in x (N, C, ...)."""
    others = (0, *range(2, x.ndim))
    return np.stack([np.mean(x, axis=others), np.var(x, axis=others)])


@batch_moments.gradient("x")
def _(upstream: Array, x: Array, out: Array) -> Array:
    by_mean, by_variance = per_channel(upstream[0], x), per_channel(upstream[1], x)
    deviation = x - per_channel(out[0], x)
    return (by_mean + by_variance * 2 * deviation) / count(x.shape, (0, *range(2, x.ndim)))


@op("batch_norm({x}, {moments}, {weight}, {bias})", promote="float", fused=True)
def normalize_channels(
    x: Array, moments: Array, weight: Array, bias: Array, *, eps: float
) -> Array:
    """Each channel standardized by the given mean and variance, then scaled and shifted."""
    mean, variance = per_channel(moments[0], x), per_channel(moments[1], x)
    y = (x - mean) / np.sqrt(variance + eps)
    y = y if weight is None else y * per_channel(weight, x)
    return y if bias is None else y + per_channel(bias, x)


@op("layer_norm({x}, {weight}, {bias})", promote="float", fused=True)
def normalize_samples(x: Array, weight: Array, bias: Array, *, dims: int, eps: float) -> Array:
    """x standardized over its last `dims` dimensions, then scaled and shifted."""
    last = tuple(range(x.ndim - dims, x.ndim))
    deviation = x - np.mean(x, axis=last, keepdims=True)
    y = deviation / np.sqrt(np.mean(deviation**2, axis=last, keepdims=True) + eps)
    y = y if weight is None else y * weight
    return y if bias is None else y + bias


@op("group_norm({x}, {weight}, {bias})", promote="float", fused=True)
def normalize_groups(x: Array, weight: Array, bias: Array, *, groups: int, eps: float) -> Array:
    """Each image standardized over each group of its channels, then scaled and shifted."""
    by_group = x.reshape(x.shape[0], groups, x.shape[1] // groups, *x.shape[2:])
    y = normalize_samples(by_group, None, None, dims=3, eps=eps).reshape(x.shape)
    y = y if weight is None else y * per_channel(weight, x)
    return y if bias is None else y + per_channel(bias, x)


@op("moving_average({running}, {moments})", promote="float", differentiable=False)
def moving_average(running: Array, moments: Array, *, row: int, keep: float, add: float) -> Array:
    """A running mean or variance, moved a little towards the batch's own."""
    return keep * running + add * moments[row]


differentiate_by_steps(normalize_groups)
differentiate_by_steps(normalize_channels)
differentiate_by_steps(normalize_samples)
batch_moments.kernel(kernels.batch_moments)
normalize_channels.kernel(kernels.normalize_channels)
normalize_samples.kernel(kernels.normalize_samples)
normalize_groups.kernel(kernels.normalize_groups)


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalize each channel of an input (N, C, ...).

    In training the mean and variance are the batch's own, and the running ones move towards them
    by `momentum`. Otherwise the running ones are used.
    """
    _check_channels(input, "batch normalization", running_mean, running_var, weight, bias)
    if (running_mean is None) != (running_var is None) or (running_mean is None and not training):
        raise InputError("batch_norm needs running_mean and running_var, or in training neither.")
    if not training:
        moments = stack(running_mean, running_var, axis=0)
        return normalize_channels(input, moments, weight, bias, eps=eps)

    n = input.numel() // input.shape[1]
    if n < 2:
        raise ShapeError(
            f"batch normalization cannot train on {named(input, 'input')}: each channel needs more "
            "than one value to have a variance.\nTo predict for one sample, call model.eval() "
            "first. If this is an epoch's last batch, pass drop_last=True to the DataLoader."
        )
    moments = batch_moments(input)
    if running_mean is not None and running_var is not None:
        keep, unbiased = 1 - momentum, momentum * n / (n - 1)
        update(running_mean, moving_average(running_mean, moments, row=0, keep=keep, add=momentum))
        update(running_var, moving_average(running_var, moments, row=1, keep=keep, add=unbiased))
    return normalize_channels(input, moments, weight, bias, eps=eps)


def layer_norm(
    input: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalize over the last dimensions, whose sizes are `normalized_shape`."""
    check_tensor(input)
    shape = as_shape((normalized_shape,))
    if not shape or input.shape[-len(shape) :] != shape:
        raise ShapeError(
            f"this layer normalization expects a shape that ends in {shape}, but got "
            f"{named(input, 'input')}. Move those dimensions to the end, or mend normalized_shape."
        )
    for vector in (weight, bias):
        if vector is not None and vector.shape != shape:
            raise ShapeError(f"{named(vector, 'a weight or bias')} must have the shape {shape}.")
    return normalize_samples(input, weight, bias, dims=len(shape), eps=eps)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalize each sample of an input (N, C, ...) over each group of its channels."""
    _check_channels(input, "group normalization", weight, bias)
    batch, channels, *rest = input.shape
    if num_groups < 1 or channels % num_groups:
        raise ShapeError(
            f"cannot cut the channels of {named(input, 'input')} into {num_groups} equal groups."
        )
    if input.ndim == 4:
        return normalize_groups(input, weight, bias, groups=num_groups, eps=eps)
    images = input.reshape(batch, channels, 1, math.prod(rest))
    return normalize_groups(images, weight, bias, groups=num_groups, eps=eps).reshape(input.shape)


def _check_channels(input: Tensor, taker: str, *vectors: Tensor | None) -> None:
    check_tensor(input)
    if input.ndim < 2:
        x = named(input, "input")
        raise ShapeError(
            f"{taker} takes a batch (N, C, ...), but got {x}. For one sample, use "
            f"{x.name}.unsqueeze(0)."
        )
    for vector in vectors:
        if vector is not None and vector.shape != input.shape[1:2]:
            raise wrong_channels(input, input.ndim - 2, vector.numel(), f"this {taker}")
