"""Looking at a gradient, or changing it, as the backward pass goes by."""

from collections.abc import Callable
from typing import Any, Self

from ..engine import Tensor
from ..inplace.views import lend, twin
from ..support.arrays import Array
from ..support.errors import GradientError, ShapeError
from ..support.memory import RETAIN
from ..support.provenance import named


class RemovableHandle:
    """Puts a hook into a dict of hooks. `remove()`, or the end of a `with`, takes it out again."""

    def __init__(self, hooks: dict[Any, Any], hook: Callable[..., Any]) -> None:
        self.hooks, self.key = hooks, max((k for k in hooks if type(k) is int), default=0) + 1
        self.hook = hooks[self.key] = hook

    def remove(self) -> None:
        """Take the hook out, if it is still in."""
        if self.hooks.get(self.key) is self.hook:
            del self.hooks[self.key]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


def add_hook(tensor: Tensor, hook: Callable[[Any], Any]) -> RemovableHandle:
    """Have the walk show this tensor's gradient to `hook`, and go on with what that returns."""

    def run(gradient: Array) -> Array:
        given = twin(gradient)
        result = hook(given)
        result = given if result is None else result  # the hook may have written it in place
        if not isinstance(result, Tensor) or result.shape != given.shape:
            raise ShapeError(f"a hook must return None, or a tensor of shape {given.shape}.")
        result = result.to(given.dtype)
        return twin(result) if isinstance(gradient, Tensor) else lend(result)

    return RemovableHandle(_hooks_of(tensor), run)


def retain_grad(tensor: Tensor) -> None:
    """Have `backward` store this tensor's gradient."""
    _hooks_of(tensor)[RETAIN] = lambda gradient: gradient


def _hooks_of(tensor: Tensor) -> dict[Any, Any]:
    if not tensor.requires_grad:
        raise GradientError(
            f"no gradient will reach {named(tensor, 'this tensor').name}: nothing that it was made "
            "from has requires_grad=True."
        )
    if tensor.node.hooks is None:
        tensor.node.hooks = {}
    return tensor.node.hooks
