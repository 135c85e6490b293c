"""Telling PyTorch's objects from ours, without importing PyTorch."""

import sys
from typing import Any


def loaded_torch() -> Any:
    """PyTorch, if the program has imported it, and else None."""
    torch = sys.modules.get("torch")
    # Under `sys.modules["torch"] = chalkgrad`, nothing is PyTorch's.
    return torch if getattr(torch, "__name__", None) == "torch" else None


def is_torch(thing: Any) -> bool:
    """Whether `thing` is a tensor, a module or an `autograd.Function` of PyTorch's."""
    if not (torch := loaded_torch()):
        return False
    if isinstance(thing, type):
        return issubclass(thing, torch.autograd.Function)
    return isinstance(thing, torch.Tensor | torch.nn.Module)
