"""Telling PyTorch's objects from ours, without importing PyTorch."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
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


def bridge() -> Any:
    """The package `bridge`. It imports PyTorch, so ask for it only when that is loaded."""
    return import_module(".bridge", __package__)


@contextmanager
def watch() -> Iterator[None]:
    """Follow what PyTorch computes in this block, so that `viz` can draw and explain the results.

    PyTorch computes just what it would have. Our own tensors need no watching.
    """
    with bridge().watch() if loaded_torch() else nullcontext():
        yield
