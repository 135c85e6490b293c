"""Keeping gradients small, so that one steep batch cannot throw the weights far."""

import math
from collections.abc import Iterable

import numpy as np

from ...autograd import GradientError, InputError, Tensor, get_default_dtype, rebind, wrap


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale all the gradients by one factor, so that their joint norm is at most `max_norm`.

    Call it between `backward()` and `step()`. It returns the norm that they had.
    """
    grads, order = _gradients(parameters, max_norm), float(norm_type)
    if not grads:
        return wrap(get_default_dtype().type(0))
    with np.errstate(over="ignore", invalid="ignore"):
        norms = np.array([np.linalg.norm(grad.array.ravel("K"), order) for grad in grads])
        total = np.linalg.norm(norms, order)
        if error_if_nonfinite and not math.isfinite(total):
            raise GradientError(f"the gradients' norm is {total}. viz.find_nan shows the cause.")
        factor = float(max_norm) / (float(total) + 1e-6)
        if not factor >= 1:  # a NaN spreads to every gradient, as in PyTorch
            for grad in grads:
                rebind(grad, grad.array * factor)
    return wrap(total)


def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None
) -> None:
    """Pull each entry of each gradient into [-clip_value, clip_value]."""
    for grad in _gradients(parameters, clip_value):
        rebind(grad, np.clip(grad.array, -float(clip_value), float(clip_value)))


def _gradients(parameters: Tensor | Iterable[Tensor], limit: float) -> list[Tensor]:
    if not isinstance(parameters, Iterable):
        raise InputError("clipping takes tensors: pass model.parameters(), with the parentheses.")
    if limit < 0:
        raise InputError(f"cannot clip gradients to {limit}: the limit must be 0 or more.")
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    return [grad for parameter in listed if (grad := parameter.grad) is not None]
