"""The engine: Tensors, the graph that they record, and the backward pass through it."""

from . import functional
from .backprop import backward, grad
from .declaration import op
from .function import Function
from .modes import enable_grad, no_grad, set_grad_enabled

__all__ = [
    "Function",
    "backward",
    "enable_grad",
    "functional",
    "grad",
    "no_grad",
    "op",
    "set_grad_enabled",
]
