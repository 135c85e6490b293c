"""Tensors that share data: views, and `detach()`. A first reading can skip it.

An array that a graph has seen is never written again. So tensors share a Storage rather than an
array: a write copies the array first if a graph may hold it, and each view then takes its view
again, by replaying the path of view ops that made it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..declaration import Op
from ..handle import Handle
from ..ops.indexing import Index, slice_
from ..support.arrays import Array
from ..support.errors import ShapeError
from ..support.modes import Recording, mode

# A linked list, so that a view of a view costs the same at any depth: (earlier path, op, options).
Path: TypeAlias = "tuple[Path, Op, dict[str, Any]] | None"


def follow(value: Array, path: Path, start: Path = None) -> Array:
    """Take a view again, of an array or a Tensor. `start` is the part of the path already taken."""
    steps = []
    while path is not start and path is not None:
        path, op, options = path
        steps.append((op, options))
    for op, options in reversed(steps):
        value = op(value, **options)
    return value


def last_slice(path: Path) -> tuple[Path, Index]:
    """Filling all of the view `x[i]` is the write `x[i] = ...`."""
    if path is not None and path[1] is slice_:
        return path[0], path[2]["index"]
    return path, (...,)


class Storage:
    """The data that a tensor shares with its views. Most tensors never need one."""

    __slots__ = ("array", "seen", "version", "detached", "sharers")

    def __init__(self, array: Array) -> None:
        self.array = array
        self.seen = True  # whether a graph, or an unrelated tensor, may hold the array
        self.version = 0  # counts the writes
        self.detached = False  # whether tensors with separate histories share the data
        self.sharers = 0  # how many tensors have ever used it

    def replace(self, array: Array) -> None:
        """Swap in a whole new array."""
        self.array, self.seen = array, True
        self.version += 1

    def view(self, path: Path, earlier: Array) -> Array:
        """The view at the end of `path`. One taken earlier will do, if it is of this very array."""
        return earlier if path and earlier.base is self.array else follow(self.array, path)

    def write(self, path: Path, earlier: Array, index: Index, value: Array) -> None:
        """Do `view[index] = value`, for the view at the end of `path`."""
        if self.seen:
            self.array, self.seen = np.array(self.array, order="C"), False
        if not earlier.ndim and len(index) == 1 and index[0] is ...:  # NumPy copies a lone entry
            path, index = last_slice(path)
            view = follow(self.array, path)
        else:
            view = self.view(path, earlier)
        if view is self.array or np.may_share_memory(view, self.array) and view.flags.writeable:
            view[index] = value
        else:  # NumPy could not give a view that can be written
            everywhere = np.arange(self.array.size).reshape(self.array.shape)
            self.array.reshape(-1)[positions(everywhere, path, None, index)] = value
        self.version += 1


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


class Alias:
    """Where a tensor lies in shared data, and whose history it follows."""

    __slots__ = ("storage", "path", "version", "base", "base_node", "numbering")

    def __init__(self, storage: Storage, path: Path = None, base: Handle | None = None) -> None:
        self.storage, self.path, self.version = storage, path, storage.version
        storage.sharers += 1
        self.base = base  # None if the tensor has a history of its own
        self.base_node = base.node if base is not None else None
        self.numbering: Array = None  # a base's entries numbered in order, made on demand

    def refresh(self, tensor: Handle) -> None:
        """The storage has been written since `version`: take the view again.

        Callers compare the versions themselves: they nearly always agree, and a call takes time.
        """
        self.version = self.storage.version
        tensor._array = self.storage.view(self.path, tensor._array)
        base = base_of(tensor)
        if base is not tensor and base.node is not self.base_node:  # a recorded write
            self.base_node = base._node
            with Recording(True):
                tensor._node = follow(base, self.path, alias_of(base).path)._node


def alias_of(tensor: Handle) -> Alias:
    """The tensor's alias, made now if it has never shared its data."""
    if tensor._alias is None:
        tensor._alias = Alias(Storage(tensor._array))
    return tensor._alias


def drop_lone_alias(tensor: Handle) -> None:
    """A write gives a tensor an alias, which every op must then check. Drop it, if it is the only
    one: `load_state_dict` should not slow down the training that follows."""
    if tensor._alias and tensor._alias.storage.sharers == 1:
        tensor._array, tensor._alias = tensor.array, None


def base_of(tensor: Handle) -> Handle:
    """The tensor whose history a write to this one changes: itself, unless it is a view."""
    while (alias := tensor._alias) and alias.base is not None:  # `t_()` makes a base a view too
        if alias_of(alias.base).storage is not alias.storage:  # `base.data = ...` has parted them
            break
        tensor = alias.base
    return tensor


def attach_view(view: Handle, source: Handle, op: Op, options: dict[str, Any]) -> None:
    """Make `view`, which `op` took of `source`, share its data."""
    alias, base = alias_of(source), None
    if mode.recording:
        base = source if alias.base is None else base_of(source)
    else:
        alias.storage.detached = True
    view._alias = Alias(alias.storage, (alias.path, op, options), base)


def share(tensor: Handle, source: Handle) -> None:
    """Give `tensor` the data of `source`, and none of its history."""
    alias = alias_of(source)
    alias.storage.detached = True
    tensor._array, tensor._alias = source.array, Alias(alias.storage, alias.path)


def lend(tensor: Handle) -> Array:
    """The tensor's array, for someone who will keep it."""
    if tensor._alias is None:
        return tensor._array
    array, storage = tensor.array, tensor._alias.storage
    if not storage.seen:
        if array.size < storage.array.size:
            return array.copy()  # cheaper than making the next write copy the whole
        storage.seen = True
    return array


def own_handle(value: Array, wrap: Callable[..., Any]) -> Any:
    """A new Tensor of an array, or of a Tensor with its history. A write to it changes no other.

    Gradients are handed to users in this way, since one gradient may reach several nodes.
    """
    return wrap(lend(value), value._node) if isinstance(value, Handle) else wrap(value)


def protect(out: Array, inputs: Sequence[Any]) -> None:
    """If an op handed back part of an input, keep later writes to that input away from it."""
    for x in inputs:
        alias = getattr(x, "_alias", None)
        if alias and not alias.storage.seen and np.may_share_memory(out, alias.storage.array):
            alias.storage.seen = True


def would_be_contiguous(tensor: Handle, shape: tuple[int, ...] | None = None) -> bool:
    """Whether the tensor would be contiguous (or viewable as `shape`) if every op's result were in
    C order. Where the real order in memory is another, a stand-in is asked."""
    alias = tensor._alias
    if alias is None or alias.path is None:
        return True
    stand_in, whole = tensor.array, alias.storage.array
    if not (whole.flags.c_contiguous and np.may_share_memory(stand_in, whole)):
        stand_in = follow(np.empty(whole.shape, bool), alias.path)
    if shape is None or stand_in.flags.c_contiguous:
        return stand_in.flags.c_contiguous
    try:
        stand_in.reshape(shape, copy=False)
    except ValueError:
        return False
    return True
