"""Which node each array holds now, through views and in-place writes.

A node never changes, but an array does, and so do all its views. So we keep, for each block of
memory, the node that fills it. After a write to a part, we keep a node for each entry.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..subject import Array
from .tape import Node, Tape

SHIFT = 32  # a cell is a node's index in the high bits, and a position in its value in the low


@dataclass(frozen=True)
class View:
    """Takes a slice, a transpose or any other view, given where its entries lie in memory."""

    order: tuple[int, ...]  # the axes of the whole array, from the longest stride to the shortest
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in entries

    def __call__(self, whole: Any) -> Array:
        return self.of_flat(np.asarray(whole).transpose(self.order).ravel())

    def of_flat(self, flat: Array) -> Array:
        """The view, of entries that are laid out as in memory."""
        if not self.shape:
            return flat[self.offset, ...]
        strides = [stride * flat.itemsize for stride in self.strides]
        return as_strided(flat[self.offset :], self.shape, strides)


class Gather:
    """Puts together an array whose entries were written by several statements."""

    def __init__(self, cells: Array) -> None:
        self.shape, cells = cells.shape, cells.ravel()
        order = np.argsort(cells >> SHIFT, kind="stable")
        sources = cells[order] >> SHIFT
        starts = [0, *((sources[1:] != sources[:-1]).nonzero()[0] + 1).tolist()]
        self.sources = sources[starts]
        self.places = [order[a:b] for a, b in zip(starts, [*starts[1:], None])]
        self.positions = [cells[place] & (2**SHIFT - 1) for place in self.places]

    def __call__(self, *parts: Any) -> Array:
        whole = np.empty(
            sum(map(len, self.places)), np.result_type(*{np.asarray(p).dtype for p in parts})
        )
        for part, place, position in zip(parts, self.places, self.positions):
            whole[place] = np.asarray(part).flat[position]
        return whole.reshape(self.shape)


class _Block:
    """The memory that an array and its views share."""

    def __init__(self, array: Array) -> None:
        self.array, self.version = array, 0
        self.node: Node | None = None  # if one node fills it
        self.cells: Array | None = None  # if not
        self.borrowers: list[Node] = []  # nodes whose values lie in this memory

    @cached_property
    def _layout(self) -> tuple[int, tuple[int, ...]]:
        """Where the memory starts, and the order of the axes in it."""
        whole = self.array
        return whole.ctypes.data, tuple(sorted(range(whole.ndim), key=lambda k: -whole.strides[k]))

    def view(self, part: Array) -> View:
        (start, order), size = self._layout, self.array.itemsize
        offset = 0 if part is self.array else (part.ctypes.data - start) // size
        return View(order, offset, part.shape, tuple([s // size for s in part.strides]))


class Memory:
    """Finds the node for an array or a float. All that it has seen is kept alive, ids and all."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.array_of: Callable[[Any], Any] = lambda thing: thing  # `tensors.py` sets another
        self._blocks: dict[int, _Block] = {}
        self._known: dict[int, tuple[Any, Node, _Block | None, int]] = {}

    def peek(self, thing: Any) -> Node | None:
        """The node that `thing` holds, if that is known without adding to the tape."""
        _, node, block, version = self._known.get(id(thing), (None, None, None, 0))
        return node if block is None or block.version == version else None

    def is_new(self, thing: Any) -> bool:
        """Whether `thing` is neither something seen before, nor a view of it."""
        is_view = isinstance(thing, np.ndarray) and id(_owner(thing)) in self._blocks
        return not is_view and id(thing) not in self._known

    def read(self, thing: Any) -> Node:
        """The node that `thing` holds now."""
        if node := self.peek(thing):
            return node
        if not isinstance(thing, np.ndarray) or not thing.size:
            return self._note(thing, self.tape.add(thing), None)
        block = self._block(thing)
        if block.cells is not None and thing.size >= block.array.size:
            axes = block.view(block.array)
            block.node, block.cells = self._gather(axes.of_flat(block.cells), block.array), None
            block.borrowers.append(block.node)
        if block.cells is not None:
            node = self._gather(block.view(thing).of_flat(block.cells), thing)
        else:
            node = self._whole(block)
            if thing is not block.array:
                node = self.tape.add(thing, block.view(thing), (node,))
        block.borrowers.append(node)
        return self._note(thing, node, block)

    def bind(self, thing: Any, node: Node) -> None:
        """Note that `thing`, which is new or has just been written to, holds `node`."""
        if not isinstance(thing, np.ndarray) or not thing.size:
            self._note(thing, node, None)
            return
        block = self._block(thing)
        if thing is block.array and node.shape == thing.shape:
            block.node, block.cells = node, None
        else:
            view = block.view(thing)
            if block.cells is None:
                block.cells = _cells(self._whole(block)).transpose(view.order).ravel()
            view.of_flat(block.cells)[...] = _cells(node)
            block.node = None
        block.version += 1
        if node.value is thing:
            block.borrowers.append(node)
        if node.shape == thing.shape:
            self._note(thing, node, block)

    def before_write(self, array: Array) -> None:
        """Give the nodes whose values lie in this memory copies of their own."""
        block = self._block(array)
        if block.cells is None:
            self._whole(block)
        for node in block.borrowers:
            if isinstance(node.value, np.ndarray) and _owner(node.value) is _owner(array):
                node.value = node.value.copy()
        block.borrowers.clear()

    def forget(self, array: Array) -> None:
        """Take what `array` holds for a constant, as after a shuffle."""
        self.bind(array, self.tape.add(array))

    def read_all(self) -> None:
        """Put together every array that has been written in pieces."""
        for block in list(self._blocks.values()):
            if block.cells is not None:
                self.read(block.array)

    def _whole(self, block: _Block) -> Node:
        if block.node is None:
            block.node = self.tape.add(block.array)
            block.borrowers.append(block.node)
        return block.node

    def _block(self, array: Array) -> _Block:
        owner = _owner(array)
        if id(owner) not in self._blocks:
            fills_it = array.size == owner.size and (
                array.flags.c_contiguous or array.flags.f_contiguous
            )
            self._blocks[id(owner)] = _Block(array if fills_it else owner)
        return self._blocks[id(owner)]

    def _gather(self, cells: Array, value: Array) -> Node:
        if not cells.shape and not (source := self.tape.nodes[int(cells) >> SHIFT]).shape:
            return source  # the usual case in a loop over entries
        gather = Gather(cells)
        sources = tuple(self.tape.nodes[index] for index in gather.sources)
        if sources[0].shape == cells.shape and np.array_equal(cells, _cells(sources[0])):
            return sources[0]
        return self.tape.add(value, gather, sources)

    def _note(self, thing: Any, node: Node, block: _Block | None) -> Node:
        self._known[id(thing)] = thing, node, block, block.version if block else 0
        return node


def _owner(array: Array) -> Array:
    """The array that owns the memory. A view with another dtype counts as an array of its own."""
    owner, base = array, array.base
    while base is not None:
        if isinstance(base, np.ndarray):
            if base.dtype != array.dtype:
                break
            owner = base
        base = getattr(base, "base", None)
    return owner


def _cells(node: Node) -> Array:
    if not node.shape:
        return np.asarray(node.index << SHIFT, np.int64)
    return np.asarray((node.index << SHIFT) + np.arange(node.size, dtype=np.int64)).reshape(
        node.shape
    )
