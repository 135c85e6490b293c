"""Losses for predicting numbers. Each compares a prediction with a target of the same shape."""

from ...autograd import InputError, Tensor, ops
from .mistakes import paired
from .size_average import takes_size_average


@takes_size_average
def mse_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """The mean squared error."""
    return ops.losses.mse_loss(*paired(input, target), reduction=reduction)


@takes_size_average
def l1_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """The mean absolute error."""
    input, target = paired(input, target)
    return ops.losses.reduce((input - target).abs(), reduction)


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0
) -> Tensor:
    """Half the squared error up to `delta`, and a line of slope `delta` beyond."""
    if not delta > 0:
        raise InputError(f"the width of the loss's curved part must be above 0, not {delta}.")
    input, target = paired(input, target)
    return ops.losses.huber_loss(input - target, delta=float(delta), reduction=reduction)


@takes_size_average
def smooth_l1_loss(
    input: Tensor, target: Tensor, *, reduction: str = "mean", beta: float = 1.0
) -> Tensor:
    """The absolute error, with its corner rounded off within `beta` of 0."""
    if beta == 0:
        return l1_loss(input, target, reduction=reduction)
    loss = huber_loss(input, target, reduction, beta)
    return loss if beta == 1 else loss / beta
