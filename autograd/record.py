"""The forward pass: run an op on Tensors, and record it as a Node if a gradient will be needed.

A first reading can skip the lines on `shared`, `alias` and `view`, which serve in-place writes;
those on `bulky`, which free memory early; and those on `trace`, which records all for `viz`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from .declaration import Op
from .graph import Node, Parents
from .handle import Handle, Size
from .inplace.views import attach_view, lend, protect
from .plans import Plan
from .support.arrays import ARRAY_TYPES, SMALL, Array, Outline, keep_if_small
from .support.mistakes import explain_failure
from .support.modes import mode
from .support.promotion import PLAIN, promoted
from .support.provenance import user_frame

if TYPE_CHECKING:
    from .api.tensor import Tensor


def apply(first: Handle, op: Op, inputs: Sequence[Any], options: dict[str, Any]) -> Tensor:
    """Run `op`. `first` is the first Tensor among its inputs."""
    # 1. Take each input's array and its node, and see which of them need a gradient.
    values, parents, needs = [], [], []
    dtype = first._array.dtype
    alike = True  # whether all are plain numbers, or Tensors of that dtype
    shared = False  # whether some input's data may yet be written in place
    bulky = False  # whether some value is large, or is a view that may pin a large array
    for x in inputs:
        node = None
        if isinstance(x, Handle):
            if alias := x._alias:
                if alias.version != alias.storage.version:
                    alias.refresh(x)
                shared = shared or not alias.storage.seen
            node, x = x._node, x._array
            alike = alike and x.dtype is dtype
            bulky = bulky or x.size > SMALL or x.base is not None
        elif type(x) not in PLAIN:
            alike = False
        values.append(x)
        parents.append(node)
        needs.append(node is not None and node.requires_grad)
    may_need_casts = not alike or (op.promote and dtype.kind != "f")
    if may_need_casts and (cast_inputs := promoted(first, op, inputs)):
        return apply(first, op, cast_inputs, options)  # start again; these need no more casts

    # 2. Compute.
    plan = op.plan(tuple(needs)) if True in needs and op.differentiable and mode.recording else None
    recorded = plan or mode.trace
    if recorded and shared:
        lend_inputs(op, plan, inputs, values)
    if op.defaults:
        options = op.defaults | options
    try:
        out = (op.fast or op.forward)(*values, **options)
        out, backward = out if type(out) is tuple else (out, None)
    except (ValueError, IndexError) as error:
        raise explain_failure(op, inputs, options, error) from None
    if not isinstance(out, ARRAY_TYPES):
        out = np.asarray(out, dtype)  # a user's op may return a Python number

    # 3. Record.
    node = None
    if recorded:
        if None in parents:  # a tensor that has no node yet gets a leaf
            parents = [x.node if isinstance(x, Handle) else None for x in inputs]
        values.append(out)
        bulky = bulky or out.size > SMALL or out.base is not None
        node = record(op, tuple(parents), values, options, plan, bulky)
        node.backward = backward
    result = first._wrap(out, node)
    if op.view:
        attach_view(result, first, op, options)
    elif shared:
        protect(out, inputs)
    return result


def lend_inputs(op: Op, plan: Plan | None, inputs: Sequence[Any], values: list[Array]) -> None:
    """Put those of the values that the graph will hold out of the reach of later writes."""
    for i, x in enumerate(inputs):
        if isinstance(x, Handle) and (
            plan is None or mode.trace or op.fast or i in plan.reads or values[i].size <= SMALL
        ):
            values[i] = lend(x)


def record(
    op: Op,
    parents: Parents,
    values: list[Array],
    options: dict[str, Any],
    plan: Plan | None,
    bulky: bool = True,
) -> Node:
    """A node that keeps what its rules will read, and of the other values only the small ones."""
    if len(parents) != len(op.inputs) and not op.rest:
        raise TypeError(
            f"{op.name} takes the inputs {op.inputs}: pass each by position. In its declaration, "
            "put options after a `*`."
        )
    trace = mode.trace
    if bulky and plan and not trace:
        for position in plan.unread:  # the values that no rule will read
            value = values[position]
            if type(value) is ndarray and value.size > SMALL:
                values[position] = Outline(value)
        if op.view:  # its input may yet be written in place
            values[-1] = keep_if_small(values[-1])
    frame = user_frame(4)  # this function, `apply` and its caller are known to be ours
    node = Node(op, parents, tuple(values), options, plan, frame)
    node.bulky = bulky
    if trace:
        node.options = {name: tuple(x) if type(x) is Size else x for name, x in options.items()}
        trace.nodes.append(node)
    return node
