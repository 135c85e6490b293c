"""`detail="named"`: for each variable that has a name, one step forward and one step back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ....autograd import Array, Node, shape_of
from ...formulas.expressions import Expression, Partial, call, size, sum_of, swap
from ...formulas.marking import product, unlabelled, with_marks
from ...formulas.rules import backward_formulas, summed_axes
from ...formulas.simplifying import factor_out, simplify
from ...formulas.substitution import with_numbers
from ...formulas.text import text, width
from ...replay import Visit, local_gradients
from ...statements import LARGEST, formula_of, spelt_out
from ..step import Step
from ..story import Story
from ..wording import Equation, if_it_fits, say, shown
from . import remarks
from .chain_rule import summed
from .narration import MOST_TERMS, given_step, hook_step, result_step, start_step

Statement = list[Node]

_WIDEST = 100  # columns of a formula


def narrate_statements(story: Story, visits: Mapping[Node, Visit]) -> Iterator[Step]:
    """Every step, in order."""
    yield given_step(story)
    yield from (forward_step(story, ops) for ops in story.statements)
    yield start_step(story)
    if visits[story.root].was_hooked:
        yield hook_step(story, visits[story.root])
    users: dict[Node, list[Statement]] = defaultdict(list)
    for ops in reversed(story.statements):
        for source in sources(ops, visits):
            users[source].append(ops)
    # A gradient is complete once the first statement that uses it has sent its share.
    for target in sorted(users, key=lambda node: users[node][-1][-1].order):
        yield backward_step(story, visits, target, users[target])
        if visits[target].was_hooked:
            yield hook_step(story, visits[target])
    yield result_step(story, visits)


def sources(ops: Statement, visits: Mapping[Node, Visit]) -> list[Node]:
    """The values that a statement sends a gradient to."""
    found = [op.parents[at] for op in ops if op in visits for at in visits[op].shares]
    return [node for node in dict.fromkeys(found) if node not in set(ops)]


def forward_step(story: Story, ops: Statement) -> Step:
    """One statement: its formula, the same with numbers, and its value."""
    out, formula = story.symbol(ops[-1]), formula_of(ops, story.names)
    column = story.upright(ops[-1])
    numbers = formula and if_it_fits(with_numbers(formula, column=column))
    equation = Equation.of(out, [formula, numbers, shown(story.values[ops[-1]], column=column)])
    facts = {"name": out.name, "value": out.value, "nodes": (ops[-1],), "through": tuple(ops)}
    return Step("forward", say("Compute {}", out), (equation,), **facts)


def backward_step(
    story: Story, visits: Mapping[Node, Visit], target: Node, users: Sequence[Statement]
) -> Step:
    """A variable's gradient: a share from each statement that uses it, and their sum."""
    visit, column = visits[target], story.upright(target)
    general, formulas, worked, shares, locals_ = [], [], [], [], []
    for ops in users:
        upstream = story.partial(ops[-1], visits[ops[-1]].gradient)
        scalars = not upstream.shape and not shape_of(story.values[target])
        local = local_gradients(ops).get(target) if scalars else None
        slope = Partial(upstream.bottom, story.names[target], shape=(), value=local)
        known = local is not None and upstream.value is not None
        general.append(product(upstream, slope) if known and ops[-1] is not story.root else None)
        formulas.append(_share_formula(story, ops, target, upstream))
        worked.append(product(shown(upstream.value), shown(local)) if known else None)
        shares.append(_share(visits, ops, target))
        locals_.append(local)

    formula = _added(formulas)
    symbols = [_added(general), formula if formula and width(text(formula)) <= _WIDEST else None]
    if len(users) > 1 and not any(symbols):
        symbols = [_added(story.partial(target, x, share=n) for n, x in enumerate(shares, 1))]
    numbers = [formula and with_numbers(unlabelled(formula), column=column), _added(worked)]
    numbers.append(_added(shown(x, column=column) for x in shares) if len(users) > 1 else None)
    total = shown(visit.arrived, column=column)
    found = story.partial(target, visit.arrived)
    notes = remarks.on_missing_numbers(visit)
    if len(users) > 1:
        note = f"Each of the {len(users)} uses of {{}} sends a share, and they add up."
        notes.append(say(note, story.symbol(target)))
    single = len(users) == 1
    return Step(
        "backward",
        say("Back to {}", story.symbol(target)),
        (Equation.of(found, symbols, [*map(if_it_fits, numbers), total]),),
        tuple(notes),
        name=found.bottom,
        gradient=visit.arrived,
        upstream=visits[users[0][-1]].gradient if single else None,
        local=locals_[0] if single else None,
        nodes=(target,),
        through=tuple(op for ops in users for op in ops),
    )


def _share(visits: Mapping[Node, Visit], ops: Statement, target: Node) -> Array:
    sent = [
        share
        for op in ops
        for at, share in (visits[op].shares if op in visits else {}).items()
        if op.parents[at] is target
    ]
    return None if any(share is None for share in sent) else sum(sent[1:], sent[0])


def _share_formula(
    story: Story, ops: Statement, target: Node, upstream: Partial
) -> Expression | None:
    """The rules of a statement's ops, put into each other. None if that is too long to read."""
    leading = {target}
    for op in ops:
        if op.plan and leading.intersection(op.parents[at] for at in op.plan.wanted):
            leading.add(op)
    gradients: dict[Node, Expression] = {ops[-1]: upstream}
    for op in (op for op in reversed(ops) if op in leading and op in gradients):
        own = story.partial(op)
        rules = backward_formulas(op, story.names, own)
        for at in (at for at in op.plan.wanted if op.parents[at] in leading):
            if at not in rules or size(gradients[op]) > LARGEST:
                return None
            parent, rule = op.parents[at], rules[at]
            share = swap(rule.formula, own, gradients[op])
            if axes := summed_axes(shape_of(op.values[at]), rule.shape):
                share = summed(share, axes, rule.shape)
            share = replace(share, shape=shape_of(op.values[at])) if share != upstream else share
            gradients[parent] = (
                call("+", gradients[parent], share) if parent in gradients else share
            )
    formula = spelt_out(gradients[target], ops[:-1], story.names)
    if formula is None or upstream.shape:
        return formula and with_marks(formula, upstream, labelled=False)
    formula = simplify(formula)
    local = factor_out(formula, upstream)
    return product(upstream, local) if local else formula


def _added(terms: Iterable[Expression | None]) -> Expression | None:
    """The sum of the terms, if all are known."""
    listed = list(terms)
    known = [term for term in listed if term is not None]
    return sum_of(known, most=MOST_TERMS) if len(known) == len(listed) else None
