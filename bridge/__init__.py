"""Real PyTorch objects, for `viz` and the checker. It is imported only when one is passed."""

from .tensors import to_array, to_torch

__all__ = ["to_array", "to_torch"]
