"""How a loss turns one number for each sample into one number in all."""

import math

from ...autograd import SMALL, Array, InputError, op
from ...autograd.kernels.channels import ones
from ...autograd.ops.choices import gate
from ...autograd.ops.shapes import Shape


def reduce(losses: Array, reduction: str) -> Array:
    """The mean or the sum of the losses or, for "none", the losses themselves."""
    if reduction == "mean":
        return losses.sum() / math.prod(losses.shape)  # NumPy's mean is slow on small arrays
    if reduction == "sum":
        return losses.sum()
    if reduction == "none":
        return losses
    raise InputError(f"reduction is 'mean', 'sum' or 'none', not {reduction!r}.")


def quick_reduce(losses: Array, reduction: str) -> Array:
    """`reduce`, for kernels. On a few losses, a dot product starts much sooner than a sum."""
    if reduction == "mean" and 0 < losses.size <= SMALL and losses.itemsize > 2:
        return losses.ravel().dot(ones(losses.size, losses.dtype)) / losses.size
    return reduce(losses, reduction)


def share_of(upstream: Array, shape: Shape, reduction: str) -> Array:
    """The upstream gradient of each loss, given that of their reduction."""
    return upstream / (math.prod(shape) or 1) if reduction == "mean" else upstream


@op("{cost} * {chance}", promote="float")
def weighted(cost: Array, chance: Array) -> Array:
    """cost * chance, where a cost with no chance counts as 0 even if it is infinite."""
    return gate(cost, chance != 0) * chance


@weighted.gradient("cost")
def _(upstream: Array, chance: Array) -> Array:
    return upstream * chance


@weighted.gradient("chance")
def _(upstream: Array, cost: Array) -> Array:
    return upstream * cost
