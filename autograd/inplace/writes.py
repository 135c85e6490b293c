"""In-place writes: `x += 1`, `x[i] = v`.

A write never changes what a graph holds. It gives the tensor a new value and, if a gradient must
flow through the write, a new node.
"""

from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

import numpy as np

from ..engine import Node, Tensor, wrap
from ..support.arrays import SMALL, Array, Outline
from ..support.errors import DTypeError, GradientError, ShapeError
from ..support.memory import RETAIN, note
from ..support.modes import mode
from ..support.promotion import KINDS, as_operand
from ..support.provenance import named
from .indexing import put, slice_
from .patches import ARRAY, Index, fill
from .storage import Path, alias_of, base_of, positions
from .views import lend


def rebind(tensor: Tensor, array: Array) -> None:
    """Give a tensor a new value of the same shape and dtype, unrecorded, as an optimizer does.

    The tensor takes `array` over: the caller must not write it afterwards.
    """
    alias = tensor._alias
    if alias is None:
        tensor.array = array
    elif alias.path is None and not alias.storage.exposed:
        alias.storage.replace(array, tensor)
    else:
        alias.storage.write(tensor, ..., array)


def update(tensor: Tensor, result: Tensor) -> Tensor:
    """Finish `tensor += other` and its kin, given the result of `tensor + other`."""
    old, new = tensor.array, result.array
    if new.shape != old.shape:
        raise ShapeError(
            f"cannot store a result of shape {new.shape} in {named(tensor, 'the tensor')}. "
            "Write x = x + y instead of x += y, or mend the other operand's shape."
        )
    if new.dtype != old.dtype:
        if KINDS[new.dtype.kind] > KINDS[old.dtype.kind]:
            raise DTypeError(
                f"cannot store a {new.dtype} result in a tensor of {old.dtype}. "
                "Write x = x / y instead of x /= y, or convert with .float() first."
            )
        result = result._cast(old.dtype)
    if tensor._alias and tensor._alias.base is not None and base_of(tensor) is not tensor:
        assign(tensor, (...,), (), result)
        return tensor
    recorded = _is_recorded(tensor, result)
    rebind(tensor, lend(result))
    if recorded:
        _move_on(tensor, result.node)
    return tensor


def assign(tensor: Tensor, index: Index, arrays: Sequence[Any], value: Any) -> None:
    """Do `tensor[index] = value`. `arrays` stand in the index's ARRAY places."""
    value = as_operand(value, wrap)
    if value is None:
        raise DTypeError("cannot write None into a tensor.")
    if isinstance(value, Tensor):
        value = value if value.dtype == tensor.dtype else value.to(tensor.dtype)
        if value.shape[:1] == (1,) and index != (...,) and (arrays or value.array.size == 1):
            # PyTorch writes `tensor([5.])` into one entry, and a (1, n) row under a mask.
            value = value.view(tuple(dropwhile(lambda size: size == 1, value.shape)))
    alias, base = alias_of(tensor), base_of(tensor)
    recorded = _is_recorded(base, value)
    if recorded and arrays and base is not tensor:  # first within the view, then view into base
        value, index, arrays = put(tensor, value, *arrays, index=index), (...,), ()

    # The node comes first, since the write may change the arrays that it has to remember.
    node = _record_write(base, alias.path, index, arrays, value) if recorded else None
    raw = value.array if isinstance(value, Tensor) else value
    try:
        alias.storage.write(tensor, fill(index, [x.array for x in arrays]), raw)
    except ValueError as error:
        raise _misfit(tensor, value, error) from None
    if node:
        _move_on(base, node)


def _move_on(tensor: Tensor, node: Node) -> None:
    """Give a written tensor its new node. `retain_grad()` follows it; hooks stay where they are."""
    before, tensor._node = tensor._node, node
    if before and before.hooks and RETAIN in before.hooks:
        node.hooks = {RETAIN: before.hooks.pop(RETAIN)}


def _record_write(base: Tensor, path: Path, index: Index, arrays: Sequence[Any], value: Any) -> Any:
    """The node of the base after the write: a `put`, with the index in the base's own terms."""
    home = alias_of(base)
    if index == (...,) and path is not home.path and path and path[1] is slice_:
        path, index = path[0], path[2]["index"]  # filling all of `x[i]` is the write `x[i] = ...`
    if path is not home.path:
        if home.numbering is None:
            home.numbering = np.arange(base.array.size).reshape(base.shape)
        flat = positions(home.numbering, path, home.path, index)
        if base.ndim:
            places = np.unravel_index(flat, base.shape)
            index, arrays = (ARRAY,) * base.ndim, [wrap(np.array(place)) for place in places]
        else:  # a scalar has no positions, but a mask of one entry can choose it or not
            index, arrays = (ARRAY,), [wrap(np.bool_(flat.size))]
            value = value.reshape(-1) if isinstance(value, Tensor) else value
    inputs = (base, value, *arrays)
    if base.array.size <= SMALL or mode.trace:
        return put(*inputs, index=index)._node
    # The node that `put` would record, but without its copy of a large base.
    parents = tuple([x.node if isinstance(x, Tensor) else None for x in inputs])
    values = [x.array if isinstance(x, Tensor) else x for x in inputs]
    plan = put.plan(tuple([parent is not None and parent.requires_grad for parent in parents]))
    node = Node(put, parents, [*values, Outline(base.array)], {"index": index}, plan)
    note(node, inputs)
    return node


def _is_recorded(base: Tensor, value: Any) -> bool:
    """Whether a write of `value` becomes part of the base's history."""
    if mode.trace:
        unrecorded = base.requires_grad and not mode.recording
        if unrecorded or base._alias and base._alias.storage.detached:
            mode.trace.hidden_writes.append(base._mark())
        if not base.requires_grad:
            return True
    if not mode.recording:
        return False
    node = base._node
    had_history = node is not None and node.requires_grad
    if node and had_history and node.op is None:
        name = named(base, "w").name
        raise GradientError(
            f"{name} is a leaf that requires a gradient, so it cannot be changed in place while "
            f"ops are recorded. Update it inside `with no_grad():`, or work on {name}.clone()."
        )
    return had_history or isinstance(value, Tensor) and value.requires_grad


def _misfit(tensor: Tensor, value: Any, error: ValueError) -> Exception:
    if isinstance(error, ShapeError):
        return error
    return ShapeError(
        f"cannot write {named(value, 'a value')} into that part of {named(tensor, 'a tensor')}: "
        f"{error}. Reshape the value to fit the part."
    )
