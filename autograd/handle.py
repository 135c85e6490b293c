from .engine import Tensor as Handle
from .support.arrays import Size

__all__ = ["Handle", "Size"]
