"""Tensors and modules of either library: ours, or PyTorch's. None of an object's own code runs."""

import sys
from collections.abc import Iterator
from types import BuiltinFunctionType, ModuleType
from typing import Any

from ..autograd import Node, Tensor
from ..nn.module import Module
from ..pytorch import bridge, is_torch, loaded_torch
from ..reaching import reachable

OURS: Any = sys.modules[__name__.partition(".")[0]]


def is_tensor(thing: Any) -> bool:
    """Whether `thing` is a tensor."""
    torch = loaded_torch()
    return issubclass(type(thing), (Tensor, torch.Tensor) if torch else Tensor)


def is_module(thing: Any) -> bool:
    """Whether `thing` is an nn.Module."""
    torch = loaded_torch()
    return issubclass(type(thing), (Module, torch.nn.Module) if torch else Module)


def tensors_in(result: Any) -> Iterator[Any]:
    """The tensors in what a model returns, which may be nested in tuples, lists and dicts."""
    if is_tensor(result):
        yield result
    elif isinstance(result, tuple | list | dict):
        for part in result.values() if isinstance(result, dict) else result:
            yield from tensors_in(part)


def node_of(tensor: Any) -> Node:
    """A tensor's place in our graph."""
    return (bridge().watched(tensor) if is_torch(tensor) else tensor).node


def known_node(tensor: Any) -> Node | None:
    """The same, but only if the tensor already has one."""
    return bridge().node_of(tensor) if is_torch(tensor) else tensor._node


def library_of(code: Any) -> Any:
    """PyTorch, if a function or a module uses anything of PyTorch's, and else chalkgrad."""
    if not (torch := loaded_torch()):
        return OURS
    kinds = torch.Tensor, torch.nn.Module, ModuleType, BuiltinFunctionType
    for thing in reachable({"": code}, kinds).values():
        home = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
        if is_torch(thing) or str(home).partition(".")[0] == "torch":
            return torch
    return OURS


def modules_of(model: Any) -> dict[str, Any]:
    """A module itself or, by their names, the outermost modules that a function uses."""
    found = reachable({"": model}, library_of(model).nn.Module)
    inner = {id(part) for top in found.values() for part in top.modules() if part is not top}
    return {name: module for name, module in found.items() if id(module) not in inner}
