"""Selections such as `x[x > 0]`, whose length depends on the values.

Source is right for every length only if nothing has noted the recorded one: no shape among an op's
options, and no `len` in the user's Python, which a trace cannot see. So a selection may go only
through ops that work entry by entry, into a sum or a mean, and all within one expression.
"""

from collections.abc import Iterator

import numpy as np

from ...autograd import Array, Node, Op, indexing, op, shape_of
from ...autograd.ops import arithmetic, choices, elementary, logic, reductions, shapes
from ..bytecode import is_subscript, used_on_the_spot
from .program import Value
from .transcript import Transcript

_ENTRYWISE = {
    x
    for module in (arithmetic, choices, elementary, logic)
    for x in vars(module).values()
    if isinstance(x, Op) and x.forward.__module__ == module.__name__
} | {shapes.cast}
_TOTALS = (reductions.sum_, reductions.mean)
_METHODS = {x.name for x in (*_ENTRYWISE, *_TOTALS)}


@op(differentiable=False)
def full_like(a: Array, value: Array) -> Array:
    """The gradient of a selection's sum."""
    return np.full_like(a, value)


@op(differentiable=False)
def size(a: Array) -> Array:
    """How many entries were selected."""
    return a.dtype.type(a.size)


def selections(nodes: list[Node]) -> set[Node]:
    """The nodes that a mask selected, and the arrays computed from those."""
    found: set[Node] = set()
    for node in nodes:
        masked = node.op is indexing.pick and any(x.dtype == bool for x in node.values[1:-1])
        if masked or (node.op in _ENTRYWISE and not found.isdisjoint(node.parents)):
            found.add(node)
    return found


def is_total(node: Node, selected: set[Node]) -> bool:
    """Whether the node is the sum or the mean of a whole selection."""
    return node.op in _TOTALS and node.parents[0] in selected and not node.values[-1].shape


def spread(node: Node, selection: Array, upstream: Array) -> Array:
    """The gradient of such a total. The ops' own rules would write the recorded shape down."""
    each = upstream / size(selection) if node.op is reductions.mean else upstream
    return full_like(selection, each)


def frozen(transcript: Transcript, live: set[Value], varying: set[Value]) -> Iterator[Node]:
    """The nodes that would be right only for the recorded length."""
    loose: set[Value] = set()  # the values whose length varies
    for node in transcript.trace.nodes:
        step, by_a_rule = transcript.values.get(node), node in transcript.by_rules
        if step is None or (step.cause and step.cause.op is indexing.put):
            continue  # the gradient of `x[mask] = 0` suits any count
        if not loose.isdisjoint(step.reads):
            suits = _suits_any_length(step, loose) or (by_a_rule and step not in live)
        elif step in loose:
            suits = True  # an op that changes nothing, such as `* 1`
        elif not _is_masked(step, varying):
            continue
        elif step.op is indexing.put:
            suits = not shape_of(step.operands[1])
        else:
            suits = not by_a_rule
        if step.shape and step.op is not indexing.put:
            loose.add(step)
            suits = suits and (by_a_rule or _out_of_reach(node))
        if not suits:
            yield node


def _out_of_reach(node: Node) -> bool:
    """Whether no Python, the user's or a function's of ours, had the chance to ask for a length."""
    if not node.code or (node.op is indexing.pick and not is_subscript(node.code, node.offset)):
        return False
    return used_on_the_spot(node.code, node.offset, _METHODS)


def _is_masked(step: Value, varying: set[Value]) -> bool:
    index = step.operands[len(step.op.inputs) :] if step.op in (indexing.pick, indexing.put) else ()
    return any(x in varying and x.example.dtype == bool for x in index)


def _suits_any_length(step: Value, loose: set[Value]) -> bool:
    if step.op in (*_TOTALS, size):
        return not step.shape
    # Only single numbers may be broadcast: the gradient of anything else depends on the lengths.
    fitting = all(x.shape == (step.shape if x in loose else ()) for x in step.reads)
    return fitting and (step.op in _ENTRYWISE or step.op is full_like)
