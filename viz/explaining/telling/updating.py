"""After the gradients: the update, the next forward pass, and how well the gradient foretold it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....autograd import Array
from ...descent import Descent
from ...formulas.expressions import Expression, Number, Partial, Symbol, call
from ...formulas.parsing import symbol
from ...formulas.substitution import with_numbers
from ..step import Step
from ..story import Story
from ..wording import Equation, Sentence, if_it_fits, not_listed, say, shown

MOST_LISTED = 12  # equations in one step


class Move(NamedTuple):
    """A parameter, its gradient and its new value."""

    parameter: Symbol
    gradient: Partial
    updated: Array
    column: bool = False


def graph_moves(story: Story, descent: Descent) -> list[Move]:
    """A move for each parameter of the graph."""
    return [
        Move(story.symbol(x), story.partial(x, descent.gradients[x]), new, story.upright(x))
        for x, new in descent.updated.items()
    ]


def update_steps(story: Story, descent: Descent, moves: Sequence[Move]) -> Iterator[Step]:
    """The first parameter has a step of its own, which a quiz can ask for."""
    rate = symbol("η", np.float64(descent.lr))
    (first, *rest), nodes = moves, tuple(descent.updated)
    why = say(
        "The learning rate is {}. The gradient points uphill, so we step against it.",
        call("==", rate, Number(descent.lr)),
    )
    facts = {"name": first.parameter.name, "value": first.updated, "nodes": nodes[:1]}
    equation = _update(story, first, rate)
    yield Step("update", say("Update {}", first.parameter), (equation,), (why,), **facts)
    if rest:
        equations = tuple(_update(story, move, rate, symbols=False) for move in rest[:MOST_LISTED])
        notes = (
            say("All the gradients are from before the update, so the order does not matter."),
            *not_listed(len(rest) - len(equations), "other parameter"),
        )
        yield Step("update", say("Update the others"), equations, notes, nodes=nodes[1:])
    yield _next_pass(story, descent)
    yield _comparison(story, descent, rate)


def _update(story: Story, move: Move, rate: Expression, symbols: bool = True) -> Equation:
    """The rule is the same for all, so after the first the numbers are enough, if they fit."""
    formula = call("-", move.parameter, call("*", rate, move.gradient))
    numbers = None if story.too_long else if_it_fits(with_numbers(formula, column=move.column))
    result = shown(move.updated, column=move.column, brief=story.too_long)
    if numbers and not symbols:
        return Equation.of(call("←", move.parameter, numbers), [result])
    return Equation.of(call("←", move.parameter, formula), [numbers, result])


def _next_pass(story: Story, descent: Descent) -> Step:
    named = [x for x in descent.next_values if x in story.names.chosen and x is not story.root]
    values = {story.names[x]: descent.next_values[x] for x in named[-MOST_LISTED:]}
    values[story.top] = descent.next_loss
    equations = tuple(
        Equation(Symbol(f"{name}′"), ((shown(value, brief=story.too_long),),))
        for name, value in values.items()
    )
    note = say("The same function, with the new parameters.")
    facts = {"name": story.top, "value": descent.next_loss[()], "nodes": (story.root,)}
    return Step("next", say("The next forward pass"), equations, (note,), **facts)


def _comparison(story: Story, descent: Descent, rate: Expression) -> Step:
    before = symbol(story.top, np.float64(story.values[story.root].item()))
    after = symbol(f"{story.top}′", np.float64(descent.next_loss))
    change, predicted = after.value - before.value, -descent.lr * descent.steepness
    difference = call("-", after, before)
    squared = call("**", call("norm", Symbol("gradient", shape=())), Number(2))
    worked = call("*", call("neg", shown(rate.value)), shown(np.float64(descent.steepness)))
    equations = (
        Equation.of(Symbol("change"), [difference, with_numbers(difference), shown(change)]),
        Equation.of(
            Symbol("predicted"),
            [call("*", call("neg", rate), squared), worked, shown(np.float64(predicted))],
        ),
    )
    why = say("The prediction takes each slope to stay as it is for the whole step.")
    heading = say("The change in {}, and what the gradient predicted", before)
    facts = {"name": story.top, "value": change, "nodes": (story.root,)}
    return Step("change", heading, equations, (why, _verdict(change, predicted)), **facts)


def _verdict(change: float, predicted: float) -> Sentence:
    if predicted == 0:
        return say("The step is zero, so it cannot change anything.")
    if not change <= 0:
        return say("The loss did not fall. The step went too far: try a smaller learning rate.")
    if change == 0:
        return say("The loss is as before: the step is lost in rounding, or it went too far.")
    if abs(change - predicted) <= 0.2 * abs(predicted):
        return say("The two are close, so the slopes changed little on the way.")
    return say("The two differ, because the slopes changed on the way.")
