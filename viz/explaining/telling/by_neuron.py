"""A network told as on a whiteboard: one neuron, or one layer, in each step."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....autograd import Array, Node, history
from ...formulas.expressions import Call, Expression, Partial, Symbol, call, rewrite
from ...formulas.marking import product, unlabelled
from ...formulas.rules import backward_formulas
from ...formulas.substitution import with_numbers
from ...network.layers import Network
from ...network.shapes import part_id
from ...replay import Visit
from ..step import Marks, Step
from ..story import Story
from ..wording import Equation, Sentence, if_it_fits, say, shown
from .by_statement import backward_step, forward_step, sources
from .network_symbols import Group, Symbols
from .updating import Move, update_steps


class _Lit(NamedTuple):
    neurons: tuple[str, ...]
    edges: tuple[str, ...]


def narrate_network(story: Story, visits: Mapping[Node, Visit], network: Network) -> Iterator[Step]:
    """Every step, in order."""
    symbols = Symbols(story, network)
    yield _given(symbols)
    yield from (_forward(symbols, group) for group in symbols.groups)
    yield from _through_the_loss(story, visits, symbols)
    last_first = sorted(symbols.groups, key=lambda group: -group.depth)
    known = [group for group in last_first if symbols.delta(group).value is not None]
    yield from (_backward(symbols, group) for group in known)
    if network.descent:
        moves = [(group, move) for group in known for move in symbols.moves(group)]
        for step in update_steps(story, network.descent, [move for _, move in moves]):
            yield replace(step, marks=_update_marks(step, symbols, moves))


def _given(symbols: Symbols) -> Step:
    network = symbols.network
    equations = tuple(Equation(x, ((shown(x.value, column=True),),)) for x in symbols.outputs(0))
    notes = [say("The weights stand on the edges, and each bias beside its neuron.")]
    if network.examples > 1:
        notes.append(say(f"We follow example {network.example + 1} of {network.examples}."))
    inputs = _lit(symbols, Group(0, None)).neurons
    return Step("given", say("The inputs"), equations, tuple(notes), marks=Marks(inputs))


def _forward(symbols: Symbols, group: Group) -> Step:
    z, a, function = symbols.sum(group), symbols.output(group), symbols.function(group)
    equations = [_worked(z, symbols.weighted_sum(group), z.value)]
    if function:
        equations.append(_worked(a, call(function, z, like=a), a.value))
    neurons, edges = _lit(symbols, group)
    before = _lit(symbols, Group(group.depth - 1, None)).neurons
    marks = Marks(neurons, edges + before, tuple(f"{id}-value" for id in neurons))
    heading = say("Forward through {}", a)
    return Step("forward", heading, tuple(equations), name=a.name, value=a.value, marks=marks)


def _through_the_loss(
    story: Story, visits: Mapping[Node, Visit], symbols: Symbols
) -> Iterator[Step]:
    depth = len(symbols.network.layers) - 1
    outputs = symbols.network.layers[-1].nodes
    inside = set(history(*outputs))
    ops = [node for node in story.nodes if node.op and node not in inside]
    marks = Marks(("loss",), tuple(f"loss-in{at}" for at in symbols.shown[depth]))
    if not ops:
        return
    if outputs.count(outputs[0]) == len(outputs):
        story.names[outputs[0]] = symbols.whole_output
    else:
        story.names.update(zip(outputs, symbols.network.layers[-1].names))
    lit = _lit(symbols, Group(depth, None)).neurons
    shows = ("loss-value",)
    yield replace(forward_step(story, ops), marks=Marks(marks.found, marks.path + lit, shows))
    for output in (x for x in dict.fromkeys(outputs) if x in sources(ops, visits)):
        rows = [at for at in symbols.shown[depth] if outputs[at] is output]
        path = ("loss", *(f"loss-in{at}" for at in rows))
        marks = Marks(tuple(part_id(depth, at) for at in rows), path)
        yield replace(backward_step(story, visits, output, [ops]), marks=marks)


def _backward(symbols: Symbols, group: Group) -> Step:
    layer, a, delta = symbols.layer(group), symbols.output(group), symbols.delta(group)
    upstream, slope = symbols.upstream(group), _slope(symbols, group)
    arrived, local = symbols.pick(layer.upstream, group), symbols.pick(layer.slopes, group)
    notes: list[Sentence] = []
    sides: list[Expression | None] = []
    if slope and _agrees(delta.value, arrived * local):
        formula, worked = upstream, None
        if symbols.function(group):
            formula = product(upstream, slope)
            worked = product(shown(arrived, column=True), shown(local, column=True))
        sides = [formula, with_numbers(unlabelled(formula), column=True), worked]
    elif layer.slopes is None:
        notes.append(say("Here each output depends on all the sums, so the rule is for them all."))
    if group.neuron is not None and layer.blocks(group.neuron):
        notes.append(say("The slope of {} is 0 here, so it blocks the gradient.", a))
    gradient = Partial(symbols.top, symbols.sum(group).name, shape=delta.shape)
    result = shown(delta.value, column=True)
    equations = [Equation.of(delta, [gradient, *sides[:1]], [*map(if_it_fits, sides[1:]), result])]

    for move, formula, own_share in symbols.gradient_rules(group):
        if _agrees(move.gradient.value, own_share):
            equations.append(_worked(move.gradient, formula, move.gradient.value))
        else:
            equations.append(_worked(move.gradient, None, move.gradient.value))
            notes.append(
                say("A parameter adds up the shares of all examples, and of all its uses.")
            )
    neurons, edges = _lit(symbols, group)
    shows = [f"{id}-{part}" for id in neurons for part in ("delta", "blocked")]
    shows += [f"{id}-grad" for id in edges]
    return Step(
        "backward",
        say("Back through {}", a),
        tuple(equations),
        tuple(dict.fromkeys(notes)),
        name=symbols.sum(group).name,
        gradient=delta.value,
        upstream=arrived,
        local=local,
        marks=Marks(neurons, edges + _onward(symbols, group), tuple(shows)),
    )


def _slope(symbols: Symbols, group: Group) -> Expression | None:
    """∂a/∂z: from the activation's own rule, if it is one op."""
    layer, z, a = symbols.layer(group), symbols.sum(group), symbols.output(group)
    if layer.slopes is None:
        return None
    ops = layer.functions[group.neuron or 0]
    if len(ops) == 1 and symbols.function(group) != "f":
        names = {ops[0].parents[0]: "z", ops[0]: "a"}
        upstream = Partial("L", "a", shape=ops[0].values[-1].shape)
        rule = backward_formulas(ops[0], names, upstream).get(0)

        def own(part: Expression) -> Expression:  # the rule is for the layer and the whole batch
            if isinstance(part, Symbol):
                return {"z": z, "a": a}.get(part.name, part)
            return replace(part, shape=None, value=None) if isinstance(part, Call) else part

        if rule and rule.local:
            return rewrite(rule.local, own)
    return Partial(a.name, z.name, shape=z.shape, value=symbols.pick(layer.slopes, group))


def _agrees(engine: Array, by_formula: Array) -> bool:
    """A formula is shown only if it gives the engine's number, which a hook may have changed."""
    return bool(np.allclose(engine, by_formula, rtol=1e-4, atol=1e-12, equal_nan=True))


def _worked(left: Expression, formula: Expression | None, value: Array) -> Equation:
    numbers = formula and if_it_fits(with_numbers(unlabelled(formula), column=True))
    return Equation.of(left, [formula, numbers, shown(value, column=True)])


def _lit(symbols: Symbols, group: Group) -> _Lit:
    """The ids of the group's neurons, and of the edges into them."""
    rows = symbols.shown[group.depth] if group.neuron is None else [group.neuron]
    columns = symbols.shown[group.depth - 1] if group.depth else []
    edges = [part_id(group.depth, row, f"in{column}") for row in rows for column in columns]
    neurons = tuple(part_id(group.depth, row) for row in rows)
    return _Lit(neurons, (*edges, *(f"{id}-label" for id in edges)))


def _onward(symbols: Symbols, group: Group) -> tuple[str, ...]:
    """The ids of the edges by which the group's gradient arrives, and of their far ends."""
    if group.depth + 1 == len(symbols.shown):
        return ()
    neurons, edges = _lit(symbols, Group(group.depth + 1, None))
    mine = (f"-in{group.neuron}", f"-in{group.neuron}-label")
    return neurons + tuple(id for id in edges if group.neuron is None or id.endswith(mine))


def _update_marks(step: Step, symbols: Symbols, moves: list[tuple[Group, Move]]) -> Marks:
    if step.kind != "update":
        return Marks(("loss",), (), ("loss-next",) * (step.kind == "next"))
    moved = [symbols.places[move.parameter] for _, move in (moves[:1] if step.name else moves[1:])]
    ids = tuple(id for places in moved for id in places)
    lit = {id.removesuffix(end) for id in ids for end in ("", "-label", "-bias")}
    return Marks((), tuple(sorted(lit)), tuple(f"{id}-updated" for id in ids))
