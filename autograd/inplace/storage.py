"""The data that tensors share: with their views, through `detach()`, and with NumPy.

An array that a graph holds is never written. So tensors share a Storage rather than an array, and
a write first copies the array if a graph may hold it.

A write then makes each tensor that shares the storage forget its `array`. Python calls
`__getattr__` only for an attribute that is missing, and that takes the view again. So the engine
reads `tensor.array` without any check.
"""

from __future__ import annotations

import weakref
from typing import Any, TypeAlias

import numpy as np

from ..engine import Node, Tensor
from ..support.arrays import Array
from ..support.errors import ShapeError
from ..support.missing import no_attribute
from ..support.modes import Recording

# The view ops that lead from a storage's array to a tensor's. It is a linked list, so that a view
# of a view costs the same at any depth: (earlier path, op, options).
Path: TypeAlias = "tuple[Path, Any, dict[str, Any]] | None"


def follow(value: Array, path: Path, start: Path = None) -> Array:
    """Take a view again, of an array or a Tensor. `start` is the part of the path already taken."""
    steps = []
    while path is not start and path is not None:
        path, op, options = path
        steps.append((op if isinstance(value, Tensor) else op.true_view, options))
    for op, options in reversed(steps):
        value = op(value, **options)
    return value


class Storage:
    """An array, and the tensors that share it. Most tensors never need one."""

    __slots__ = ("array", "writable", "exposed", "detached", "sharers", "limit")

    def __init__(self, array: Array) -> None:
        self.array = array
        # While the array may be written in place, it is kept as a view of itself. The graph looks
        # twice only at views, so other arrays pay nothing for this.
        self.writable = False
        self.exposed = False  # whether NumPy code has the array, and may write it at any time
        self.detached = False  # whether tensors with separate histories share the data
        self.sharers: list[weakref.ref[Tensor]] = []  # those that have not forgotten their array
        self.limit = 8  # the length at which the list is cleared of tensors that are gone

    def add(self, tensor: Tensor) -> None:
        """Have a tensor forget its array at the next write."""
        if len(self.sharers) > self.limit:
            self.sharers = [sharer for sharer in self.sharers if sharer() is not None]
            self.limit = 2 * len(self.sharers) + 8
        self.sharers.append(weakref.ref(tensor))

    def lend(self, array: Array) -> Array:
        """`array`, a view of this storage, for someone who will keep it and must see no write."""
        if self.writable:
            if self.exposed or array.size < self.array.size:  # cheaper than to copy all at a write
                return array.copy(order="K")
            self.writable = False
        return array

    def view(self, path: Path, earlier: Array) -> Array:
        """The view at the end of `path`. One that was taken earlier will do if it is of this very
        array, so a write through a view of a view does not go the whole way again."""
        is_current = path and self.writable and earlier.base is self.array.base
        return earlier if is_current else follow(self.array, path)

    def replace(self, array: Array, writer: Tensor) -> None:
        """Swap in a whole new array."""
        self.array, self.writable = array, False
        self._changed(writer)

    def write(self, writer: Tensor, index: Any, value: Array) -> None:
        """Do `writer[index] = value`."""
        path = alias_of(writer).path
        if not (self.writable and self.array.flags.writeable):
            self._copy(writer)
        view = self.view(path, writer.array)
        if path is None or np.may_share_memory(view, self.array) and view.flags.writeable:
            view[index] = value
        else:  # NumPy could not give a view that can be written
            everywhere = np.arange(self.array.size).reshape(self.array.shape)
            self.array.flat[positions(everywhere, path, None, index)] = value
        self._changed(writer)

    def expose(self, reader: Tensor) -> None:
        """From now on the data stays where it is, so that NumPy code can share it."""
        if not self.writable:
            self._copy(reader)
        self.exposed = True
        self._changed(reader)

    def _copy(self, tensor: Tensor) -> None:
        order = "C" if counts_as_c_order(self.array) else "K"
        self.array, self.writable = np.array(self.array, order=order).view(), True
        self.exposed = False
        self._changed(tensor)

    def _changed(self, writer: Tensor) -> None:
        """Make the sharers forget. The writer and the first few others that have the whole array
        are told at once instead, which is quicker as long as they are few."""
        if len(self.sharers) == 1 and self.sharers[0]() is writer and not alias_of(writer).path:
            writer.array = self.array  # as at each step of an optimizer
            return
        sharers, self.sharers = self.sharers, []
        for sharer in sharers:
            tensor = sharer()
            if tensor is None:
                continue
            alias = tensor._alias
            if not alias or alias.storage is not self or alias.forgotten:
                continue
            if alias.path is None and (tensor is writer or len(self.sharers) < 4):
                tensor.array = self.array
                self.sharers.append(sharer)
            else:
                alias.forgotten = tensor.array, tensor._node
                del tensor.array, tensor._node


class Alias:
    """Where a tensor lies in shared data, and whose history it follows."""

    __slots__ = ("storage", "path", "base", "base_node", "forgotten", "numbering")

    def __init__(
        self, tensor: Tensor, storage: Storage, path: Path = None, base: Tensor | None = None
    ) -> None:
        self.storage, self.path = storage, path
        self.base = base  # None if the tensor has a history of its own
        self.base_node = base.node if base is not None else None
        self.forgotten: tuple[Array, Node | None] | None = None  # what the tensor last held
        self.numbering: Array = None  # a base's entries numbered in order, made on demand
        storage.add(tensor)


def recall(tensor: Tensor, name: str) -> Any:
    """A Tensor's `__getattr__`: give back the array and the node that a write made it forget."""
    alias = tensor._alias
    if name not in ("array", "_node") or alias is None or not alias.forgotten:
        raise no_attribute("Tensor", name, tensor, f"{type(tensor).__name__!r} object")
    (earlier, tensor._node), alias.forgotten = alias.forgotten, None
    tensor.array = alias.storage.view(alias.path, earlier)
    alias.storage.add(tensor)
    base = base_of(tensor)
    if base is not tensor and base.node is not alias.base_node:  # the write was recorded
        alias.base_node = base.node
        with Recording(True):
            tensor._node = follow(base, alias.path, alias_of(base).path)._node
    return getattr(tensor, name)


def alias_of(tensor: Tensor) -> Alias:
    """The tensor's alias, made now if it has never shared its data."""
    if tensor._alias is None:
        tensor._alias = Alias(tensor, Storage(tensor.array))
    return tensor._alias


def base_of(tensor: Tensor) -> Tensor:
    """The tensor whose history a write to this one changes: itself, unless it is a view."""
    while (alias := tensor._alias) and alias.base is not None:  # `t_()` makes a base a view too
        if alias_of(alias.base).storage is not alias.storage:  # `base.data = ...` has parted them
            break
        tensor = alias.base
    return tensor


def positions(everywhere: Array, path: Path, start: Path, index: Any) -> Array:
    """Where `view[index]` lies in its base, given the base's entries numbered in order."""
    view = follow(everywhere, path, start)
    chosen = view[index]
    if 0 in view.strides and np.unique(chosen).size < chosen.size:
        raise ShapeError(
            "cannot write to an expanded tensor: several of its entries are one number in memory. "
            "Call .clone() on it first."
        )
    return chosen


def counts_as_c_order(array: Array) -> bool:
    """Whether PyTorch would hold an op's result in C order. As there, arithmetic on a transposed
    tensor keeps its order. But the order in which the kernels keep images is their own affair."""
    if (
        array.flags.c_contiguous
        or array.ndim == 4
        and array.transpose(2, 1, 3, 0).flags.c_contiguous
    ):
        return True
    widest_first = np.argsort(array.strides)[::-1]
    return not array.transpose(widest_first).flags.c_contiguous  # it is a piece of a larger array
