"""The forward pass: run an op on Tensors, and record it as a Node if a gradient will be needed.

A first reading can skip the lines on `shared`, `alias` and `view`, which serve in-place writes, and
those on `trace`, which records everything for `viz`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .aliasing import attach_view, lend, protect
from .declaration import Op
from .graph import SMALL, Array, Node, Outline, keep_if_small
from .handle import Handle, Size
from .mistakes import explain_failure
from .modes import mode
from .plans import Plan
from .promotion import promoted
from .provenance import user_frame

if TYPE_CHECKING:
    from .tensor import Tensor


def apply(first: Handle, op: Op, inputs: Sequence[Any], options: dict[str, Any]) -> Tensor:
    """Run `op`. `first` is the first Tensor among its inputs."""
    if op.promote or len(inputs) > 1:
        inputs = promoted(first, op, inputs)
    if op.defaults:
        options = op.defaults | options
    values, plan, shared = prepare(op, inputs)
    try:
        if op.fast:
            out, backward = op.fast(*values, **options)
        else:
            out, backward = op.forward(*values, **options), None
    except (ValueError, IndexError) as error:
        raise explain_failure(op, inputs, options, error) from None
    if type(out) is not np.ndarray and not isinstance(out, np.generic):
        out = np.asarray(out, first.dtype)  # a user's op may return a Python number

    result = first._wrap(out)
    if plan or mode.trace:
        result._node = record(op, inputs, [*values, out], options, plan)
        result._node.backward = backward
    if op.view:
        attach_view(result, first, op, options)
    elif shared:
        protect(out, inputs)
    return result


def prepare(op: Op, inputs: Sequence[Any]) -> tuple[list[Array], Plan | None, bool]:
    """The inputs' arrays; the backward plan, or None if no gradient will flow; and whether some
    input's data may yet be written in place."""
    values, needs, shared = [], [], False
    for x in inputs:
        if isinstance(x, Handle):
            if alias := x._alias:
                if alias.version != alias.storage.version:
                    alias.refresh(x)
                shared = shared or not alias.storage.seen
            values.append(x._array)
            needs.append(x._node is not None and x._node.requires_grad)
        else:
            values.append(x)
            needs.append(False)
    recorded = True in needs and op.differentiable and mode.recording
    plan = op.plan(tuple(needs)) if recorded else None
    if shared and (plan or mode.trace):
        for i, x in enumerate(inputs):  # what the graph will hold is lent, out of a write's reach
            if isinstance(x, Handle) and (
                plan is None or mode.trace or op.fast or i in plan.reads or values[i].size <= SMALL
            ):
                values[i] = lend(x)
    return values, plan, shared


def record(
    op: Op, inputs: Sequence[Any], values: list[Array], options: dict[str, Any], plan: Plan | None
) -> Node:
    """A node that keeps what its rules will read, and of the other values only the small ones."""
    if len(inputs) != len(op.inputs) and not op.rest:
        raise TypeError(
            f"{op.name} takes the inputs {op.inputs}: pass each by position. In its declaration, "
            "put options after a `*`."
        )
    trace = mode.trace
    if plan and not trace:
        for position in plan.unread:  # the values that no rule will read
            value = values[position]
            if type(value) is np.ndarray and value.size > SMALL:
                values[position] = Outline(value)
        if op.view:  # its input may yet be written in place
            values[-1] = keep_if_small(values[-1])
    # `x.node` makes a leaf for a tensor that has no node yet; `x._node` is only quicker.
    parents = [(x._node or x.node) if isinstance(x, Handle) else None for x in inputs]
    node = Node(op, tuple(parents), tuple(values), options, plan, user_frame(3))
    if trace:
        node.options = {name: tuple(x) if type(x) is Size else x for name, x in options.items()}
        trace.nodes.append(node)
    return node
