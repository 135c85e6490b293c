"""What the gradient checker needs of PyTorch: tensors with its numbers in them, and gradients."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch

from ..autograd import Array
from .tensors import to_torch


def stand_in(original: torch.Tensor, array: Array, promote: bool) -> torch.Tensor:
    """A tensor with the array's numbers, on the device of `original`, and in float64 if `promote`.

    Where it can, it shares the array's memory: the checker may write there between the passes.
    """
    dtype = torch.float64 if promote or not original.is_floating_point() else original.dtype
    return torch.from_numpy(array if array.flags.writeable else array.copy()).to(
        original.device, dtype
    )


class Loan:
    """The user's tensors and modules, borrowed for a check. `give_back` leaves no trace of it."""

    enable_grad = torch.enable_grad

    def __init__(self, tensors: list[torch.Tensor], objects: Iterable[Any]) -> None:
        self._found = [(t, t.data, t.requires_grad, t.grad if t.is_leaf else None) for t in tensors]
        # A forward pass may put a new tensor in a buffer's place, or keep one in an attribute.
        modules = [thing for thing in objects if isinstance(thing, torch.nn.Module)]
        self._spaces = [(d, dict(d)) for module in modules for d in (vars(module), module._buffers)]

    def reset(self) -> None:
        """Start a run from the user's values, in memory of its own."""
        self._restore_modules()
        for tensor, data, _, _ in self._found:
            tensor.data = data.clone()
            if tensor.is_leaf:
                tensor.grad = None

    def fill(self, tensor: torch.Tensor, value: Array, promote: bool, requires_grad: bool) -> None:
        """Put other numbers into a tensor."""
        tensor.data = stand_in(tensor, value, promote)
        if tensor.is_leaf:
            tensor.requires_grad_(requires_grad)

    def grad(self, outputs: list[Any], inputs: list[Any], upstreams: list[Array]) -> Sequence[Any]:
        """PyTorch's own gradients, with no `.grad` changed."""
        seeds = [to_torch(upstream, like=out) for upstream, out in zip(upstreams, outputs)]
        # An input may have a history, whose graph is the user's to free.
        return torch.autograd.grad(outputs, inputs, seeds, retain_graph=True, allow_unused=True)

    def give_back(self) -> None:
        """Leave everything as it was found."""
        self._restore_modules()
        for tensor, data, requires_grad, gradient in self._found:
            tensor.data = data
            if tensor.is_leaf:
                tensor.requires_grad_(requires_grad).grad = gradient

    def _restore_modules(self) -> None:
        for space, found in self._spaces:
            space.clear()
            space.update(found)
