"""What a typed expression must give, if it is to have a backward pass."""

from typing import Any

from ..autograd import InputError, Tensor


def require_gradient(result: Any) -> None:
    """There must be a gradient to find."""
    if not getattr(result, "requires_grad", False):
        raise InputError('the result depends on no variable that gets a gradient. Try "x^2" x=3')


def require_scalar(result: Tensor) -> None:
    """A backward pass starts from one number."""
    if result.numel() != 1:
        raise InputError(
            f"the result has shape {result.shape}, but a backward pass starts from one number. "
            "Put sum(...) or mean(...) around it."
        )
