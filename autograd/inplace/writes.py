"""In-place writes: `x += 1`, `x[i] = v`. A first reading can skip it.

A write never changes what a graph holds. It gives the handle a new value and, if a gradient must
flow through the write, a new node.
"""

from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

import numpy as np

from ..api.hooks import RETAIN
from ..graph import Node
from ..handle import Handle
from ..ops.indexing import ARRAY, Index, fill, put
from ..ops.shapes import cast, reshape, truncate
from ..record import lend_inputs, record
from ..support.arrays import SMALL, Array, Outline
from ..support.errors import DTypeError, GradientError, ShapeError
from ..support.modes import mode
from ..support.promotion import KINDS, as_operand
from ..support.provenance import named
from .views import Path, alias_of, base_of, last_slice, positions


def rebind(tensor: Handle, array: Array) -> None:
    """Give a tensor a new value of the same shape and dtype, unrecorded, as an optimizer does.

    The tensor takes `array` over: the caller must not write it afterwards.
    """
    alias = tensor._alias
    if alias is None:
        tensor._array = array
    elif alias.path is None:
        alias.storage.replace(array)
        tensor._array, alias.version = array, alias.storage.version
    else:
        alias.storage.write(alias.path, tensor._array, (...,), array)


def update(tensor: Any, result: Any) -> Any:
    """Finish `tensor += other` and its kin, given the result of `tensor + other`."""
    if result.shape != tensor.shape:
        raise ShapeError(
            f"cannot store a result of shape {result.shape} in {named(tensor, 'the tensor')}. "
            "Write x = x + y instead of x += y, or mend the other operand's shape."
        )
    if result.dtype != tensor.dtype:
        if KINDS[result.dtype.kind] > KINDS[tensor.dtype.kind]:
            raise DTypeError(
                f"cannot store a {result.dtype} result in a tensor of {tensor.dtype}. "
                "Write x = x / y instead of x /= y, or convert with .float() first."
            )
        result = cast(result, dtype=tensor.dtype)
    if base_of(tensor) is not tensor:
        assign(tensor, (...,), (), result)
        return tensor
    recorded = _is_recorded(tensor, result)
    rebind(tensor, result.array)
    if recorded:
        _move_on(tensor, result._node)
    return tensor


def assign(tensor: Handle, index: Index, arrays: Sequence[Any], value: Any) -> None:
    """Do `tensor[index] = value`. `arrays` stand in the index's ARRAY places."""
    value = as_operand(value, tensor)
    if value is None:
        raise DTypeError("cannot write None into a tensor.")
    if isinstance(value, Handle) and value.dtype != tensor.dtype:
        value = (cast if tensor.dtype.kind == "f" else truncate)(value, dtype=tensor.dtype)
    if isinstance(value, Handle) and value.shape[:1] == (1,) and index != (...,):
        value = _without_leading_ones(value) if arrays or value._array.size == 1 else value
    alias, base = alias_of(tensor), base_of(tensor)
    recorded = _is_recorded(base, value)
    if recorded and arrays and base is not tensor:  # first within the view, then view into base
        value, index, arrays = put(tensor, value, *arrays, index=index), (...,), ()

    # The node comes first, since the write may change the arrays that it has to remember.
    node = _record_write(base, alias.path, index, arrays, value) if recorded else None
    raw = value.array if isinstance(value, Handle) else value
    try:
        alias.storage.write(alias.path, tensor._array, fill(index, [x.array for x in arrays]), raw)
    except ValueError as error:
        raise _misfit(tensor, value, error) from None
    if node:
        _move_on(base, node)


def _without_leading_ones(value: Handle) -> Handle:
    """PyTorch writes `tensor([5.])` into one entry, and a (1, n) row under a mask. NumPy won't."""
    return reshape(value, shape=tuple(dropwhile(lambda size: size == 1, value.shape)))


def _move_on(tensor: Handle, node: Node) -> None:
    """Give a written tensor its new node. `retain_grad()` follows it; hooks stay where they are."""
    before, tensor._node = tensor._node, node
    if before and before.hooks and RETAIN in before.hooks:
        node.hooks = {RETAIN: before.hooks.pop(RETAIN)}


def _record_write(base: Handle, path: Path, index: Index, arrays: Sequence[Any], value: Any) -> Any:
    """The node of the base after the write: a `put`, with the index in the base's own terms."""
    home = alias_of(base)
    if index == (...,) and path is not home.path:
        path, index = last_slice(path)
    if path is not home.path:
        if home.numbering is None:
            home.numbering = np.arange(base._array.size).reshape(base.shape)
        flat = positions(home.numbering, path, home.path, index)
        places = np.unravel_index(flat, base.shape) if base.ndim else ()
        index, arrays = (ARRAY,) * base.ndim, [base._wrap(np.array(place)) for place in places]
        if not base.ndim and isinstance(value, Handle):
            value = value.reshape(())  # pyright: ignore[reportAttributeAccessIssue]
    inputs = (base, value, *arrays)
    if base._array.size <= SMALL or mode.trace:
        return put(*inputs, index=index)._node
    # As `apply` would, but without a copy of a large base.
    parents = tuple([x.node if isinstance(x, Handle) else None for x in inputs])
    values = [x.array if isinstance(x, Handle) else x for x in inputs]
    plan = put.plan(tuple([node is not None and node.requires_grad for node in parents]))
    lend_inputs(put, plan, inputs, values)
    return record(put, parents, [*values, Outline(base._array)], {"index": index}, plan)


def _is_recorded(base: Handle, value: Any) -> bool:
    """Whether a write of `value` becomes part of the base's history."""
    if mode.trace:
        unrecorded = base.requires_grad and not mode.recording
        if unrecorded or base._alias and base._alias.storage.detached:
            mode.trace.hidden_writes.append(base._mark())
        if not base.requires_grad:
            return True
    if not mode.recording:
        return False
    if base.requires_grad and base.node.op is None:
        name = named(base, "w").name
        raise GradientError(
            f"{name} is a leaf that requires a gradient, so it cannot be changed in place while "
            f"ops are recorded. Update it inside `with no_grad():`, or work on {name}.clone()."
        )
    return base.requires_grad or isinstance(value, Handle) and value.requires_grad


def _misfit(tensor: Handle, value: Any, error: ValueError) -> Exception:
    if isinstance(error, ShapeError):
        return error
    return ShapeError(
        f"cannot write {named(value, 'a value')} into that part of {named(tensor, 'a tensor')}: "
        f"{error}. Reshape the value to fit the part."
    )
