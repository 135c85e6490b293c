"""Making a tensor share data: as a view, without its history, or with a NumPy array."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine import Op, Tensor, wrap
from ..support.arrays import Array, Shape
from ..support.modes import mode
from .storage import Alias, Storage, alias_of, base_of, counts_as_c_order, follow


class ViewOp(Op):
    """An op with one input, whose result shares that input's data."""

    view = True

    def __init__(self, forward: Callable[..., Array], *args: Any, **traits: Any) -> None:
        super().__init__(forward, *args, **traits)
        self.true_view = forward  # the forward, in a form that never copies if NumPy can help it

    def apply(self, inputs: Sequence[Any], options: dict[str, Any]) -> Tensor:
        """The forward pass, after which the result is tied to its input."""
        result, source = Op.apply(self, inputs, options), inputs[0]
        alias, base = source._alias or alias_of(source), None
        if mode.recording:
            base = source if alias.base is None else base_of(source)
        else:
            alias.storage.detached = True
        if alias.storage.exposed and not result.array.ndim:
            result.array = self.true_view(source.array, **options)
        result._alias = Alias(result, alias.storage, (alias.path, self, options), base)
        return result


def view_op(formula: str, **traits: Any) -> Callable[[Callable[..., Array]], ViewOp]:
    """Like `op`, for an op whose result is a view."""
    return lambda forward: ViewOp(forward, formula, promote=None, **traits)


def share(tensor: Tensor, source: Tensor) -> None:
    """Give `tensor` the data of `source`. It keeps its own history."""
    alias, own = source._alias or alias_of(source), tensor._alias
    alias.storage.detached = True
    if own and own.storage is alias.storage and own.path is alias.path and own.base is None:
        return  # as at the end of `p.data += step`
    tensor._node, tensor.array = tensor._node, source.array  # it may have forgotten its node
    tensor._alias = Alias(tensor, alias.storage, alias.path)


def become(tensor: Tensor, other: Tensor) -> None:
    """Make `tensor` what `other` is: the same data, the same history and the same base."""
    alias = alias_of(other)
    tensor.array, tensor._node = other.array, other._node
    tensor._alias = Alias(tensor, alias.storage, alias.path, alias.base)


def lend(tensor: Tensor) -> Array:
    """The tensor's array, for someone who will keep it. No later write will change it."""
    return tensor._alias.storage.lend(tensor.array) if tensor._alias else tensor.array


def twin(value: Array) -> Tensor:
    """A new Tensor of an array, or of a Tensor with its history. A write to it changes no other.

    Gradients are handed to users in this way, since one gradient may reach several nodes.
    """
    return wrap(lend(value), value._node) if isinstance(value, Tensor) else wrap(value)


def share_with_numpy(tensor: Tensor) -> np.ndarray:
    """An array that shares the tensor's memory from now on. Graphs will take copies of it."""
    storage = alias_of(tensor).storage
    if not storage.exposed:
        storage.expose(tensor)
    array = tensor.array.view()
    if array.size and not np.may_share_memory(array, storage.array):
        array.flags.writeable = False  # NumPy has no such view, and a write must not be lost
    return array


def around(array: np.ndarray, tensor: Tensor) -> None:
    """Make a new tensor share the memory of the user's array."""
    storage = Storage(array.view(np.ndarray))
    storage.writable = storage.exposed = True
    tensor.array, tensor._alias = storage.array, Alias(tensor, storage)


def would_be_contiguous(tensor: Tensor, shape: Shape | None = None) -> bool:
    """Whether PyTorch would call the tensor contiguous, or could view it as `shape`."""
    alias, array = tensor._alias, tensor.array
    whole, path = (alias.storage.array, alias.path) if alias else (array, None)
    is_real_order = whole.flags.c_contiguous or alias and alias.storage.exposed
    if not is_real_order and counts_as_c_order(whole):
        array = follow(np.empty(whole.shape, bool), path)  # a stand-in that really is in C order
    if shape is None or array.flags.c_contiguous:
        return array.flags.c_contiguous
    try:
        array.reshape(shape, copy=False)
    except ValueError:
        return False
    return True
