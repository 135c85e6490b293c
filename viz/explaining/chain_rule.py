"""One backward step: upstream gradient times local gradient, in symbols and then in numbers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...autograd.graph import Array, Node, shape_of
from ...autograd.ops.indexing import Patch
from ...autograd.walk import broadcast_axes, run_rules
from ..formulas.expressions import (
    ONE,
    Call,
    Expression,
    Number,
    Partial,
    Symbol,
    Word,
    call,
    has_head,
    is_scalar,
    parts,
    rewrite,
    setting,
    swap,
)
from ..formulas.parsing import literal
from ..formulas.rules import Rule, backward_formulas
from ..formulas.simplifying import simplify
from ..formulas.substitution import with_numbers, with_shapes, written_out
from . import remarks
from .replay import Visit, can_run
from .step import Step
from .story import Story
from .wording import Equation, Sentence, if_it_fits, say, shown


def chain_rule_step(
    story: Story, visit: Visit, position: int, found: Partial, more_notes: list[Sentence]
) -> Step:
    """The step that finds `found`: the share that a visited op sends to one of its inputs."""
    node, target = visit.node, visit.node.parents[position]
    assert target and found.shape is not None
    upstream = story.partial(node, visit.gradient)
    rule = backward_formulas(node, story.names, upstream).get(position)
    raw = _run(node, position, visit.gradient)  # before any broadcast is summed away
    passed = _run(node, position, np.ones(upstream.shape or (), node.values[-1].dtype)[()])
    local = passed if rule and rule.local else None
    raw_shape = rule.shape if rule else found.shape if raw is None else shape_of(raw)
    axes = broadcast_axes(found.shape, raw_shape) or ()
    axes = tuple(axis for axis in axes if raw_shape[axis] != 1)

    # At the root the upstream gradient is 1, and a textbook leaves it out.
    first = node is story.root and not story.seeded and bool(np.all(visit.gradient == 1))
    general = Partial(upstream.bottom, found.bottom, shape=())
    symbols: list[Expression] = []
    numbers: list[Expression | None] = []
    column = story.upright(target) and len(raw_shape) < 2
    if rule is None:
        symbols.append(_product(replace(upstream, shape=()), general, labelled=True))
    else:
        # The rule may have lined the upstream gradient up for broadcasting, as a column.
        upstream = next((part for part in parts(rule.formula) if part == upstream), upstream)
        if raw_shape == upstream.shape == () and not first and node.parents.count(target) == 1:
            symbols.append(_product(upstream, general, labelled=True))
        formula = _written(rule, upstream, first=first, labelled=not symbols)
        symbols.append(formula)
        numbers.append(with_numbers(_unlabelled(formula), column=column))
        if rule.local and local is not None and not first and not _is_sign(rule.local):
            one_number = is_scalar(rule.local) and np.size(local)
            factor = written_out(np.ravel(local)[0] if one_number else local, column=column)
            numbers.append(with_numbers(_product(upstream, factor), column=column))
    if axes:
        numbers.append(None if raw is None else with_numbers(written_out(raw)))
        symbols = [_summed(x, axes, raw_shape) for x in symbols]
        numbers = [x and _summed(x, axes, raw_shape) for x in numbers]
    numbers = [*map(if_it_fits, numbers), shown(found.value, column=story.upright(target))]

    notes = [
        *remarks.on_rule(node, rule, first=first),
        *remarks.on_blocking(node, rule, passed),
        *remarks.on_broadcast(story.symbol(target), raw_shape, axes),
        *remarks.on_overflow(visit.gradient, found.value),
        *more_notes,
    ]
    return Step(
        "backward",
        say("Back through {}, to {}", story.definition(node), story.symbol(target)),
        (Equation.of(found, symbols, numbers),),
        tuple(notes),
        shapes_of(symbols[-1] if rule else found, found.shape),
        name=found.bottom,
        gradient=found.value,
        upstream=visit.gradient,
        local=local,
        nodes=(target,),
        through=(node,),
        position=position,
        complete=found.share is None,
    )


def shapes_of(formula: Expression, shape: tuple[int, ...]) -> Equation | None:
    """A formula's shape check, `(2, 3) = (2, 1) · (1, 3)`. Scalars need none."""
    tensors = [part for part in parts(formula) if isinstance(part, Symbol | Partial)]
    if not shape and all(map(is_scalar, tensors)):
        return None
    result = with_shapes(Symbol("", shape=shape))
    products = any(has_head(part, "@") for part in parts(formula))
    telling = products or len({x.shape for x in tensors if x.shape} | {shape}) > 1
    return Equation.of(result, [if_it_fits(with_shapes(_unlabelled(formula))) if telling else None])


def _run(node: Node, position: int, upstream: Array) -> Array:
    """What one input's rule gives, if it can run and gives an array."""
    if upstream is None or not can_run(node):
        return None
    assert node.plan
    share = dict(run_rules(node, node.plan, upstream)).get(position)
    return None if share is None or isinstance(share, Patch) else np.asarray(share)[()]


def _written(rule: Rule, upstream: Expression, *, first: bool, labelled: bool) -> Expression:
    """The rule, with its two factors marked where it has two."""
    if first and (rule.local or upstream.shape == ()):
        return rule.local or simplify(swap(rule.formula, upstream, ONE))
    if rule.local and not _is_sign(rule.local):
        return _product(upstream, rule.local, labelled=labelled)
    formula = rule.formula
    if isinstance(formula, Call) and formula.head == "@" and upstream in formula.arguments:
        roles = ["upstream" if x == upstream else "local" for x in formula.arguments]
        marked = (_marked(role, x, labelled) for role, x in zip(roles, formula.arguments))
        return call("@", *marked, like=formula)
    return rewrite(formula, lambda x: _marked("upstream", x, False) if x == upstream else x)


def _product(upstream: Expression, local: Expression, *, labelled: bool = False) -> Expression:
    return call("*", _marked("upstream", upstream, labelled), _marked("local", local, labelled))


def _marked(role: str, factor: Expression, labelled: bool) -> Expression:
    return Call(role, (factor, Word(role)) if labelled else (factor,), shape=factor.shape)


def _unlabelled(formula: Expression) -> Expression:
    def plain(part: Expression) -> Expression:
        if isinstance(part, Call) and part.head in ("upstream", "local"):
            return replace(part, arguments=part.arguments[:1])
        return part

    return rewrite(formula, plain)


def _is_sign(local: Expression) -> bool:
    return isinstance(local, Number) and abs(local.number) == 1


def _summed(formula: Expression, axes: tuple[int, ...], shape: tuple[int, ...]) -> Expression:
    if len(axes) == sum(size != 1 for size in shape):
        return call("sum", formula)
    return call("sum", formula, setting("axis", literal(axes[0] if len(axes) == 1 else axes)))
