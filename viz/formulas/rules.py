"""An op's backward formulas, found by watching its own gradient rules run.

A rule runs on Tensors as it does on arrays. So we hand it Tensors that stand for symbols, trace
what it does with them, and read the record back. No derivative is written down a second time,
and a user's op gets its formulas as ours do.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...autograd.graph import Array, Node, Outline, history, leaf, shape_of
from ...autograd.handle import Handle
from ...autograd.modes import Recording, tracing
from ...autograd.ops.indexing import Patch
from ...autograd.tensor import wrap
from ...autograd.walk import run_rules
from .expressions import ZERO, Call, Entries, Expression, Symbol, call, parts, size, swap
from .parsing import at, fill_formula, index_parts, inputs_of, literal, symbol
from .simplifying import factor_out, simplify, without_unit_axes
from .text import text

LONGEST = 48  # a formula of more parts than this explains nothing
_LONGEST_RECORD = 400  # parts, before simplifying


@dataclass(frozen=True)
class Rule:
    """One input's share of the gradient, before any broadcast is summed away."""

    formula: Expression
    shape: tuple[int, ...]
    local: Expression | None  # if the formula is the upstream gradient times this, entry by entry


def backward_formulas(
    node: Node, names: Mapping[Node, str], upstream: Expression
) -> dict[int, Rule]:
    """The rule for each input that needs a gradient, by position.

    A rule is left out if it has no short formula, or if it works on values out of a trace's sight.
    """
    inputs = inputs_of(node, names)
    out = symbol(names.get(node, "?"), node.values[-1])
    try:
        recorded = _read_rules(node, [*inputs, out], upstream)
    except Exception:  # a user's rule need only run on arrays, and may fail here in any way
        return {}
    rules = {}
    for position, (formula, shape) in recorded.items():
        # exp(out) reads better as softmax(a), and `out > 0` as `a > 0`: try the output's formula.
        spelled_out = swap(formula, out, fill_formula(node, inputs))
        formula = min(simplify(spelled_out), simplify(formula), key=size)
        if size(formula) <= LONGEST and (formula == ZERO or upstream in parts(formula)):
            local = ZERO if formula == ZERO else factor_out(formula, upstream)
            rules[position] = Rule(formula, shape, local)
    return rules


def local_gradient(node: Node, position: int, names: Mapping[Node, str]) -> str | None:
    """A label for an edge: for scalars the local gradient, else the rule with □ as the upstream."""
    if node.plan is None:
        return None
    upstream = Symbol("□", shape=shape_of(node.values[-1]))
    rule = backward_formulas(node, names, upstream).get(position)
    if rule is None:
        return None
    if rule.local is None:
        return text(rule.formula)
    return text(rule.local if rule.shape == () else chained(upstream, rule.local))


def chained(upstream: Expression, local: Expression) -> Expression:
    """Upstream times local, in that order, without a factor of 1."""
    product = call("*", upstream, local)
    return simplify(product) if local in (literal(1), literal(-1), ZERO) else product


def _read_rules(
    node: Node, symbols: list[Expression], upstream: Expression
) -> dict[int, tuple[Expression, tuple[int, ...]]]:
    """Run the rules on stand-ins for the node's values. Give each result's formula and shape."""
    assert node.plan
    meanings: dict[Node, Expression] = {}

    def stand_in(meaning: Expression, like: Array, requires_grad: bool = False) -> Array:
        if not isinstance(like, Outline | np.ndarray | np.generic):
            return like
        tensor = wrap(_anything(like) if meaning.value is None else meaning.value, leaf())
        tensor.node.requires_grad = requires_grad
        meanings[tensor.node] = meaning
        return tensor

    with tracing() as trace, Recording(True), np.errstate(all="ignore"):
        values = tuple(map(stand_in, symbols, node.values, [*node.plan.needs, False]))
        twin = Node(node.op, node.parents, values, node.options, node.plan, None)
        shares = run_rules(twin, node.plan, stand_in(upstream, node.values[-1]))
    if trace.reads or trace.hidden_writes:
        return {}

    formulas = {}
    for position, share in shares:
        if isinstance(share, Patch):
            values, *arrays = (_read(x, meanings) for x in (share.values, *share.arrays))
            formula = call("scatter", values, at(index_parts(share.index, arrays)))
            formulas[position] = formula, shape_of(node.values[position])
        else:
            formulas[position] = without_unit_axes(_read(share, meanings)), shape_of(share)
    return formulas


def _read(result: Array, meanings: dict[Node, Expression]) -> Expression:
    """The formula of something that a traced rule computed."""
    if not isinstance(result, Handle):
        return _constant(result)
    for node in history(result.node):
        if node.op is None or node in meanings:
            continue
        inputs = [
            meanings[parent] if parent in meanings else _constant(value)
            for parent, value in zip(node.parents, node.values)
        ]
        formula = fill_formula(node, inputs)
        if size(formula) > _LONGEST_RECORD:
            raise OverflowError("the rule is too long to write out")
        if isinstance(formula, Call) and any(_is_unknown(x) for x in inputs):
            formula = replace(formula, value=None)  # it was computed from made-up numbers
        meanings[node] = formula
    return meanings.get(result.node) or _constant(result.array)


def _is_unknown(expression: Expression) -> bool:
    return expression.shape is not None and expression.value is None


def _constant(value: Array) -> Expression:
    """A value that the rule made itself, such as `zeros_like(upstream)`."""
    if not isinstance(value, np.ndarray | np.generic):
        return literal(value)
    if value.size and np.all(value == value.flat[0]):
        return literal(value.flat[0] + 0)
    return Entries(shape=value.shape, value=value)


def _anything(like: Array) -> Array:
    """An array for a value that the graph has let go of. A rule never branches on a value."""
    return np.broadcast_to(np.zeros((), like.dtype), like.shape)
