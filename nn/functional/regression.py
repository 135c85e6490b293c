"""Losses for predicting numbers. Each compares a prediction with a target of the same shape."""

from typing import Any

import numpy as np

from ...autograd import Array, InputError, Tensor, op
from .mistakes import paired
from .reduction import quick_reduce, reduce, share_of


@op("mse({prediction}, {target})", promote="float", fused=True)
def squared_error(prediction: Array, target: Array, *, reduction: str) -> Array:
    """The square of each error."""
    return reduce((prediction - target) ** 2, reduction)


@squared_error.gradient("prediction")
def _(upstream: Array, prediction: Array, target: Array, reduction: str) -> Array:
    return share_of(upstream, target.shape, reduction) * 2 * (prediction - target)


@squared_error.gradient("target")
def _(upstream: Array, prediction: Array, target: Array, reduction: str) -> Array:
    return share_of(upstream, target.shape, reduction) * 2 * (target - prediction)


@squared_error.kernel
def _(prediction: Array, target: Array, *, reduction: str) -> tuple[Array, Any]:
    error = prediction - target  # kept for the way back

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array, Array]:
        gradient = error * (2 * share_of(upstream, error.shape, reduction))
        return gradient, -gradient if needs[1] else None

    return quick_reduce(error * error, reduction), backward


@op("huber({error})", promote="float", fused=True)
def huber(error: Array, *, delta: float, reduction: str) -> Array:
    """A parabola within `delta` of 0, which goes on as a straight line on each side."""
    slope = np.clip(error, -delta, delta)
    return reduce(slope * (error - slope * 0.5), reduction)


@huber.gradient("error")
def _(upstream: Array, error: Array, delta: float, reduction: str) -> Array:
    return share_of(upstream, error.shape, reduction) * np.clip(error, -delta, delta)


def mse_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """The mean squared error."""
    return squared_error(*paired(input, target), reduction=reduction)


def l1_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """The mean absolute error."""
    input, target = paired(input, target)
    return reduce((input - target).abs(), reduction)


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0
) -> Tensor:
    """Half the squared error up to `delta`, and a line of slope `delta` beyond."""
    if not delta > 0:
        raise InputError(f"the width of the loss's curved part must be above 0, not {delta}.")
    input, target = paired(input, target)
    return huber(input - target, delta=float(delta), reduction=reduction)


def smooth_l1_loss(
    input: Tensor, target: Tensor, *, reduction: str = "mean", beta: float = 1.0
) -> Tensor:
    """The absolute error, with its corner rounded off within `beta` of 0."""
    if beta == 0:
        return l1_loss(input, target, reduction=reduction)
    loss = huber_loss(input, target, reduction, beta)
    return loss if beta == 1 else loss / beta
