"""The engine: Tensors, the graph that they record, and the backward pass through it."""

from typing import TYPE_CHECKING

from ..lazy import lazy_exports
from . import functional
from .backprop import backward, grad
from .declaration import op
from .function import Function
from .modes import enable_grad, no_grad, set_grad_enabled

if TYPE_CHECKING:
    from .checker.raising import GradcheckError, gradcheck, gradgradcheck
else:
    __getattr__, __dir__ = lazy_exports(
        __name__, packages=[], names={".checker.raising": "GradcheckError gradcheck gradgradcheck"}
    )

__all__ = [
    "Function",
    "GradcheckError",
    "backward",
    "enable_grad",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "no_grad",
    "op",
    "set_grad_enabled",
]
