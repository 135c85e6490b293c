"""What a graph keeps, and for how long.

Small values stay, with their gradients, so that they can be drawn and explained. A large one stays
only if a rule reads it, and only until the backward pass has gone by.
"""

from collections.abc import Sequence
from threading import Lock
from typing import Any

import numpy as np
from numpy import generic, ndarray

from .arrays import SMALL, Array, Outline, Size
from .modes import mode
from .provenance import user_frame
from .surface import Surface

RETAIN = "retain_grad"  # the key of the hook that marks a node whose gradient is to be stored

_ADDING = Lock()  # threads that go back to one leaf take turns to add to its gradient


def note(node: Any, inputs: Sequence[Any]) -> None:
    """Complete a new node: where it came from, and which of its values it keeps."""
    scope = node.scope = mode.scope
    if scope and scope.code:  # one of chalkgrad's layers is running, and knows who called it
        node.code, node.offset = scope.code, scope.offset
    else:
        frame = user_frame(4)  # the nearest three callers are known to be chalkgrad's
        node.code, node.offset = frame.f_code, frame.f_lasti
    if node.op.defaults:
        node.options = node.op.defaults | node.options
    trace, values, position, unsafe = mode.trace, node.values, -1, None
    for value in values:
        position += 1
        # An array that may yet be written in place is always a view: see inplace/storage.py.
        if type(value) is not ndarray or value.size <= SMALL and value.base is None:
            continue
        alias = value.base is not None and position < len(inputs) and inputs[position]._alias
        if alias and alias.storage.writable:
            unsafe = value.base
        if value.size > SMALL and not trace and position not in node.plan.reads:
            values[position] = Outline(value)
        elif unsafe is not None and value.base is unsafe:  # such an input, or a view of it
            values[position] = alias.storage.lend(value) if alias else value.copy()
    node.values = tuple(values)
    if trace:
        node.options = {key: tuple(x) if type(x) is Size else x for key, x in node.options.items()}
        trace.nodes.append(node)


def release(node: Any) -> None:
    """Let go of a node's large arrays, once the backward pass has gone through it."""
    node.plan, node.cache = node.plan.spent, None
    for value in node.values:
        if type(value) is ndarray and (value.size > SMALL or value.base is not None):
            node.values = tuple([_if_small(x) if type(x) is ndarray else x for x in node.values])
            break


def _if_small(array: Array) -> Array:
    """A small array's values, or the outline of a large one."""
    if array.size > SMALL:
        return Outline(array)
    return array.copy() if _pins_large_array(array) else array


def _pins_large_array(view: Array) -> bool:
    return view.base is not None and getattr(view.base, "size", 0) > SMALL


def accumulate(node: Any, gradient: Array, asked: bool = False) -> None:
    """`node.grad += gradient`, if the node is a leaf, or is small, or its gradient is `asked` for.

    A `grad` is a plain array until someone looks at it.
    """
    if node.op is None:
        if node.requires_grad:  # it may have been frozen since the forward pass
            with _ADDING:
                node.grad = _added(node.grad, gradient)
    elif node.grad is None and isinstance(gradient, generic):
        node.grad = gradient
    elif asked or node.hooks and RETAIN in node.hooks:
        node.grad = _added(node.grad, gradient)
    elif node.values[-1].size <= SMALL:
        if isinstance(gradient, Surface):  # its history would lead back to this node, in a circle
            gradient = gradient._lend()
        node.grad = _added(node.grad, gradient)


def _added(total: Array, gradient: Array) -> Array:
    if type(gradient) is ndarray and total is None:
        return gradient if gradient.base is None or gradient.size > SMALL else _if_small(gradient)
    if isinstance(gradient, Surface):
        return gradient._twin() if total is None else gradient + total
    if isinstance(total, Surface):  # whoever holds it sees it grow, as in PyTorch
        total._rebind(total.array + gradient)
        return total
    return gradient if total is None else total + gradient


def keep_freed_memory() -> None:
    """Have the allocator keep freed memory for the next training step.

    Linux's glibc hands large blocks back to the system as soon as they are freed. Each step then
    has all its arrays paged in afresh, which can take as long as the arithmetic. But once glibc has
    freed a block of some size, up to 32 MiB, it serves smaller ones from its own heap. See
    M_MMAP_THRESHOLD in `man mallopt`. The block is never touched, so this costs microseconds.
    """
    np.empty(31 * 2**20, np.uint8)
