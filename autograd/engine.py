"""The engine's names, for the ops to import."""

from .declaration import Op, op
from .handle import Handle as Tensor

__all__ = ["Op", "Tensor", "op"]
