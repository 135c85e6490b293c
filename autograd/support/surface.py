"""The base class of Tensor. It starts empty, and `api/` fills it with PyTorch's methods.

So the engine names no op, though `a + b` works on its Tensors.
"""

from typing import TYPE_CHECKING, TypeVar

T = TypeVar("T", bound=type)

if TYPE_CHECKING:  # editors and type checkers see the class as it will be
    from ..api.tensor import TensorMethods as Surface
else:

    class Surface:
        """See `api/methods.py` and `api/tensor.py` for what it gets."""

        __slots__ = ()


def extends(target: type, members: T) -> T:
    """Add all that the class `members` defines to the class `target`."""
    for name, member in vars(members).items():
        if name not in ("__module__", "__doc__", "__dict__", "__weakref__", "__annotations__"):
            setattr(target, name, member)
    return members


__all__ = ["Surface", "extends"]
