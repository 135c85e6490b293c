"""Tensors and modules of either library: ours, or PyTorch's. None of an object's own code runs."""

from collections.abc import Iterator
from typing import Any

from ..autograd import Node, Tensor
from ..nn.module import Module
from ..pytorch import loaded_torch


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
    """A tensor's place in the graph."""
    return tensor.node
