"""Batch, layer and group normalization under PyTorch's names."""

from collections.abc import Sequence

from ...autograd import InputError, ShapeError, Tensor, functions, named, ops, update
from .windows import check_tensor, wrong_channels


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
        moments = ops.shapes.stack(running_mean, running_var, axis=0)
        return ops.images.normalization.batch_norm(input, moments, weight, bias, eps=eps)

    n = input.numel() // input.shape[1]
    if n < 2:
        raise ShapeError(
            f"batch normalization cannot train on {named(input, 'input')}: each channel needs more "
            "than one value to have a variance.\nTo predict for one sample, call model.eval() "
            "first. If this is an epoch's last batch, pass drop_last=True to the DataLoader."
        )
    moments = ops.images.normalization.batch_moments(input)
    if running_mean is not None and running_var is not None:
        keep, unbiased = 1 - momentum, momentum * n / (n - 1)
        for row, (running, add) in enumerate([(running_mean, momentum), (running_var, unbiased)]):
            moved = ops.images.normalization.moving_average(
                running, moments, row=row, keep=keep, add=add
            )
            update(running, moved)
    return ops.images.normalization.batch_norm(input, moments, weight, bias, eps=eps)


def layer_norm(
    input: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalize over the last dimensions, whose sizes are `normalized_shape`."""
    check_tensor(input)
    shape = functions.arguments.as_shape((normalized_shape,))
    if not shape or input.shape[-len(shape) :] != shape:
        raise ShapeError(
            f"this layer normalization expects a shape that ends in {shape}, but got "
            f"{named(input, 'input')}. Move those dimensions to the end, or mend normalized_shape."
        )
    for vector in (weight, bias):
        if vector is not None and vector.shape != shape:
            raise ShapeError(f"{named(vector, 'a weight or bias')} must have the shape {shape}.")
    return ops.images.normalization.layer_norm(input, weight, bias, dims=len(shape), eps=eps)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalize each sample of an input (N, C, ...) over each group of its channels."""
    _check_channels(input, "group normalization", weight, bias)
    if num_groups < 1 or input.shape[1] % num_groups:
        raise ShapeError(
            f"cannot cut the channels of {named(input, 'input')} into {num_groups} equal groups."
        )
    return ops.images.normalization.group_norm(input, weight, bias, groups=num_groups, eps=eps)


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
