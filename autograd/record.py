"""The forward pass: run an op on Tensors, and record it as a Node if a gradient will be needed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .aliasing import attach_view, lend, protect
from .declaration import Op
from .graph import SMALL, Array, Node, Outline, keep_if_small
from .handle import Handle
from .mistakes import explain_failure
from .modes import mode
from .plans import Plan
from .promotion import promoted
from .provenance import user_frame

if TYPE_CHECKING:
    from .tensor import Tensor


def apply(first: Handle, op: Op, inputs: Sequence[Any], options: dict[str, Any]) -> Tensor:
    """Run `op`. `first` is the first Tensor among its inputs."""
    inputs = promoted(first, op, inputs)
    if op.defaults:
        options = op.defaults | options
    plan = plan_for(op, inputs)
    values = values_of(inputs, plan, keep_all=op.fast is not None)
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
        result._node = record(op, inputs, (*values, out), options, plan)
        result._node.backward = backward
    if op.view:
        attach_view(result, first, op, options)
    else:
        protect(out, inputs)
    return result


def plan_for(op: Op, inputs: Sequence[Any]) -> Plan | None:
    """The op's backward plan, or None if no gradient will flow through it."""
    if not (mode.recording and op.differentiable):
        return None
    needs = tuple([isinstance(x, Handle) and x.requires_grad for x in inputs])
    return op.plan(needs) if True in needs else None


def values_of(inputs: Sequence[Any], plan: Plan | None, keep_all: bool = False) -> list[Array]:
    """The inputs' arrays. One that the graph will hold is lent, so that no write can change it."""
    values = []
    for position, x in enumerate(inputs):
        if not isinstance(x, Handle):
            values.append(x)
        elif x._alias is None:
            values.append(x._array)
        elif mode.trace or plan and (keep_all or position in plan.reads or x._array.size <= SMALL):
            values.append(lend(x))
        else:
            values.append(x.array)
    return values


def record(
    op: Op,
    inputs: Sequence[Any],
    values: tuple[Array, ...],
    options: dict[str, Any],
    plan: Plan | None,
) -> Node:
    """A node that keeps what its rules will read, and of the other values only the small ones."""
    if len(inputs) != len(op.inputs) and not op.rest:
        raise TypeError(
            f"{op.name} takes the inputs {op.inputs}: pass each by position. In its declaration, "
            "put options after a `*`."
        )
    parents = tuple([x.node if isinstance(x, Handle) else None for x in inputs])
    if plan and not mode.trace:
        kept = list(values)
        for position, value in enumerate(values):
            if type(value) is np.ndarray and value.size > SMALL and position not in plan.reads:
                kept[position] = Outline(value)
        if op.view:  # its input may yet be written in place
            kept[-1] = keep_if_small(kept[-1])
        values = tuple(kept)
    node = Node(op, parents, values, options, plan, user_frame(4))
    if mode.trace:
        mode.trace.nodes.append(node)
    return node
