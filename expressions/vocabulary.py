"""The functions and constants that a typed expression may use."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..autograd import InputError, Tensor, functions, wrap
from ..nn import functional

CONSTANTS = {"e": math.e, "pi": math.pi}

_ENTRYWISE = "abs acos asin atan cos cosh erf exp log log10 log2 relu sigmoid sin sinh sqrt square"
_ENTRYWISE += " tan tanh"
_OTHER_NAMES = {"ln": "log", "σ": "sigmoid", "sigma": "sigmoid", "logistic": "sigmoid"}
_OTHER_NAMES |= {"arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_OTHER_NAMES |= {"maximum": "max", "minimum": "min", "matmul": "dot"}


def _entrywise(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x: function(x)


def _reduction(function: Callable[..., Tensor], default: int | None = None) -> Callable[..., Any]:
    return lambda x, *, axis=default: function(x, dim=axis)


def _extreme(of_two: Callable[..., Tensor], of_all: Callable[..., Tensor]) -> Callable[..., Any]:
    def extreme(x: Tensor, *others: Tensor, axis: int | None = None) -> Tensor:
        for other in others:
            x = of_two(x, other)
        return x if others and axis is None else of_all(x, dim=axis)

    return extreme


def _cross_entropy(scores: Tensor, labels: Tensor) -> Tensor:
    """`labels` are class numbers, counted from 0, or probabilities in the shape of `scores`."""
    if labels.shape != scores.shape:
        if (labels.array != np.round(labels.array)).any():
            raise InputError("cross_entropy's labels must be whole numbers, counted from 0.")
        name, labels = labels.name, wrap(labels.array.astype(np.int64))
        labels.name = name
    return functional.cross_entropy(scores, labels)


def dot(a: Any, b: Any) -> Any:
    """The product that a textbook means by a dot, or by two factors side by side."""
    return a @ b if np.ndim(a) and np.ndim(b) else a * b


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _entrywise(getattr(functions, name)) for name in _ENTRYWISE.split()},
    **{name: _entrywise(getattr(functional, name)) for name in ("gelu", "leaky_relu", "softplus")},
    **{name: _reduction(getattr(functions, name)) for name in ("sum", "mean", "prod", "norm")},
    "softmax": _reduction(functions.softmax, -1),
    "log_softmax": _reduction(functions.log_softmax, -1),
    "logsumexp": _reduction(functions.logsumexp, -1),
    "max": _extreme(functions.maximum, functions.amax),
    "min": _extreme(functions.minimum, functions.amin),
    "pow": lambda x, exponent: x**exponent,
    "dot": dot,
    "outer": lambda a, b: functions.outer(a, b),
    "transpose": lambda x: x.t(),
    "mse": lambda x, target: ((x - target) ** 2).mean(),
    "cross_entropy": _cross_entropy,
}
FUNCTIONS |= {alias: FUNCTIONS[name] for alias, name in _OTHER_NAMES.items()}
