"""An op's backward formulas, found by watching its own gradient rules run.

A rule runs on Tensors as it does on arrays. So we hand it Tensors that stand for symbols, trace
what it does with them, and read the record back. No derivative is written down a second time,
and a user's op gets its formulas as ours do.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...autograd import (
    Array,
    Node,
    Op,
    Outline,
    Patch,
    Recording,
    Tensor,
    broadcast_axes,
    chain_rule,
    history,
    leaf,
    shape_of,
    tracing,
    wrap,
)
from .expressions import (
    ZERO,
    Call,
    Entries,
    Expression,
    Partial,
    Symbol,
    Word,
    call,
    has_head,
    parts,
    rewrite,
    size,
    swap,
)
from .parsing import at, fill_formula, index_parts, inputs_of, literal, symbol
from .simplifying import factor_out, simplify
from .text import text, width
from .vectors import oriented, without_unit_axes

LONGEST = 80  # a formula of more characters, besides its names, explains nothing
_LONGEST_RECORD = 400  # parts, before simplifying
_LOCATING = {Word("axis"), Word("at"), Word("k")}


class _TooLong(Exception):
    """Writing out a rule that uses its own results again and again would never end."""


@dataclass(frozen=True)
class Rule:
    """One input's share of the gradient, before any broadcast is summed away."""

    formula: Expression
    shape: tuple[int, ...]
    local: Expression | None  # if the formula is the upstream gradient times this, entry by entry
    ops: tuple[Op, ...]  # those that the rule calls


def backward_formulas(
    node: Node, names: Mapping[Node, str], upstream: Expression
) -> dict[int, Rule]:
    """The rule for each input that needs a gradient, by position.

    A rule is left out if it has no short formula, or if it works on values out of a trace's sight.
    """
    inputs = inputs_of(node, names)
    out = symbol(names.get(node, "?"), node.values[-1])
    try:
        shares, meanings, ops = _traced(node, [*inputs, out], upstream)
    except Exception:  # a user's rule need only run on arrays, and may fail here in any way
        return {}
    definition, rules = fill_formula(node, inputs), {}
    for position, share in shares.items():
        try:
            formula = _formula_of(share, meanings)
        except _TooLong:
            continue
        # exp(out) reads better as softmax(a), and `out > 0` as `a > 0`: try the output's formula.
        formula = min(simplify(swap(formula, out, definition)), simplify(formula), key=size)
        formula = oriented(_without_repeated_settings(formula, definition), definition)
        if formula != ZERO and upstream not in parts(formula):
            continue
        shape = shape_of(node.values[position] if isinstance(share, Patch) else share)
        local = ZERO if formula == ZERO else factor_out(formula, upstream)
        if width(text(local or formula)) - sum(map(len, _names_in(local or formula))) <= LONGEST:
            rules[position] = Rule(formula, shape, local, ops)
    return rules


def summed_axes(shape: tuple[int, ...], stretched: tuple[int, ...]) -> tuple[int, ...]:
    """The axes along which an input was broadcast, and its gradient is therefore summed."""
    return tuple(axis for axis in broadcast_axes(shape, stretched) or () if stretched[axis] != 1)


def or_zeros(value: Array) -> Array:
    """A value, or zeros for one that the graph has let go of. No op branches on a value."""
    return np.zeros(value.shape, value.dtype) if type(value) is Outline else value


def _without_repeated_settings(formula: Expression, forward: Expression) -> Expression:
    """A stride or a window's size goes without saying a second time. An axis does not."""
    said = [x for x in parts(forward) if has_head(x, "=") and not _LOCATING & set(parts(x))]

    def shortened(part: Expression) -> Expression:
        if not isinstance(part, Call):
            return part
        return replace(part, arguments=tuple(x for x in part.arguments if x not in said))

    return rewrite(formula, shortened)


def _names_in(formula: Expression) -> list[str]:
    return [text(part) for part in parts(formula) if isinstance(part, Symbol | Partial)]


def _traced(
    node: Node, symbols: list[Expression], upstream: Expression
) -> tuple[dict[int, Array], dict[Node, Expression], tuple[Op, ...]]:
    """Run the rules on stand-ins: their results, what each stand-in means, and the ops run."""
    assert node.plan
    meanings: dict[Node, Expression] = {}

    def stand_in(meaning: Expression, like: Array, requires_grad: bool = False) -> Array:
        if not isinstance(like, Outline | np.ndarray | np.generic):
            return like
        tensor = wrap(or_zeros(like if meaning.value is None else meaning.value), leaf())
        tensor.node.requires_grad = requires_grad
        meanings[tensor.node] = meaning
        return tensor

    with tracing() as trace, Recording(True), np.errstate(all="ignore"):
        values = tuple(map(stand_in, symbols, node.values, [*node.plan.needs, False]))
        twin = Node(node.op, node.parents, values, node.options, node.op.plan(node.plan.needs))
        shares = chain_rule(twin, stand_in(upstream, Outline(node.values[-1])))
    if trace.reads or trace.hidden_writes:
        shares = {}
    return shares, meanings, tuple(dict.fromkeys(step.op for step in trace.nodes))


def _formula_of(share: Array, meanings: dict[Node, Expression]) -> Expression:
    if isinstance(share, Patch):
        values, *arrays = (_read(x, meanings) for x in (share.values, *share.arrays))
        return call("scatter", values, at(index_parts(share.index, arrays)))
    return without_unit_axes(_read(share, meanings))


def _read(result: Array, meanings: dict[Node, Expression]) -> Expression:
    """The formula of something that a traced rule computed."""
    if not isinstance(result, Tensor):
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
            raise _TooLong
        if any(x.shape is not None and x.value is None for x in inputs):
            formula = replace(formula, value=None)  # it was computed from made-up numbers
        meanings[node] = formula
    return meanings.get(result.node) or _constant(result.array)


def _constant(value: Array) -> Expression:
    """A value that the rule made itself, such as `zeros_like(upstream)`."""
    if not isinstance(value, np.ndarray | np.generic):
        return literal(value)
    if value.size and np.all(value == value.flat[0]):
        return literal(float(value.item(0)))
    return Entries(shape=value.shape, value=value)
