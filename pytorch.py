"""Telling PyTorch's objects from ours, without importing PyTorch."""

import sys
from typing import Any


def is_torch(thing: Any) -> bool:
    """Whether `thing` is a tensor, a module or an `autograd.Function` of PyTorch's."""
    torch = sys.modules.get("torch")
    # Under `sys.modules["torch"] = chalkgrad`, nothing is PyTorch's.
    if torch is None or torch.__name__ != "torch":
        return False
    if isinstance(thing, type):
        return issubclass(thing, torch.autograd.Function)
    return isinstance(thing, torch.Tensor | torch.nn.Module)
