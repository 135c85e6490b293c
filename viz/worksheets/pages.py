"""Worksheets and their key, as HTML pages that are ready to print and need no network."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...autograd import Array, InputError, Node
from ...autograd.ops.products import matvec
from ..drawing.fonts import font_style
from ..explaining import Step, explain
from ..explaining.formats import as_html
from ..formulas import Expression, Symbol, fill_formula, forward_formula, local_gradient
from ..formulas.expressions import Entries, Partial, Word, call
from ..formulas.parsing import inputs_of
from ..replay import slope_of
from .figures import figures
from .problems import Problem, Sheet

_TALLEST = 8


def worksheet(
    sheets: Sequence[Sheet], title: str, *, ask_name: bool = True, lr: float | None = None
) -> str:
    """What the students get. Each sheet starts on a new page, and holds no answer.

    With `lr`, each problem goes on to one step of gradient descent.
    """
    return _page(
        "worksheet.html",
        title=title,
        sheets=zip(sheets, figures(sheets, blank=True)),
        ask_name=ask_name,
        lr=lr,
        asked=partial(_asked, lr=lr),
        rows=_rows,
    )


def answer_key(sheets: Sequence[Sheet], title: str, seed: int, lr: float | None = None) -> str:
    """For one sheet, the filled graphs and each backward step. For a class, each one's numbers."""
    return _page(
        "key.html",
        title=f"{title}: answer key",
        seed=seed,
        sheets=sheets,
        pictures=figures(sheets, blank=False)[0] if len(sheets) == 1 else [],
        results=_results,
        lr=lr,
        updates=_updates,
        local_gradients=_local_gradients,
        working=_working,
    )


def _page(template: str, **values: Any) -> str:
    path = f"viz/worksheets/templates/{template}"
    return as_html.render(path, font=font_style(), definitions=_definitions, given=_given, **values)


def _given(problem: Problem) -> list[Expression]:
    return [_equals(Symbol(name), value, problem) for name, value in problem.given.items()]


def _definitions(problem: Problem) -> list[Expression]:
    """An equation for each named value, with the unnamed ones written out inside it."""
    names = problem.names
    inner: dict[Node | None, Expression] = {}
    equations = []
    for node in problem.steps:
        inputs = [inner.get(parent, x) for parent, x in zip(node.parents, inputs_of(node, names))]
        for position, (parent, value) in enumerate(zip(node.parents, node.values)):
            if parent and not parent.op and parent.name not in problem.given:
                inputs[position] = _entries(value, problem) if not parent.name else inputs[position]
        if node in names.chosen:
            equations.append(call("==", Symbol(names[node]), fill_formula(node, inputs)))
        else:
            inner[node] = fill_formula(node, inputs)
    return equations


def _asked(problem: Problem, lr: float | None) -> list[Expression]:
    names = problem.names
    top = names[problem.result.node]
    asked = [Symbol(top), *[Partial(top, names[node]) for node in problem.inputs]]
    return asked + [Symbol(f"{name}′") for name in (_stepped(problem, lr) if lr else ())]


def _updates(problem: Problem, lr: float) -> list[Expression]:
    return [_equals(Symbol(f"{name}′"), x, problem) for name, x in _stepped(problem, lr).items()]


def _stepped(problem: Problem, lr: float) -> dict[str, Array]:
    """Each variable that has a gradient, and then the result, after one step."""
    fn = problem.exercise.compute
    moved = {x.name: problem.gradients[x] for x in problem.inputs if x.name in problem.given}
    if len(moved) < len(problem.inputs):
        raise InputError("to update a variable, give its value after the expression, as in w=2.")
    new = {str(name): problem.given[str(name)] - lr * gradient for name, gradient in moved.items()}
    with np.errstate(all="ignore"):
        return new | {problem.names[problem.result.node]: fn(problem.given | new).array}


def _results(problem: Problem, every: bool = False) -> list[Expression]:
    """The result and the inputs' gradients or, for marking a graph, `every` value and gradient."""
    names = problem.names
    top = names[problem.result.node]
    steps = problem.steps if every else problem.steps[-1:]
    values = [_equals(Symbol(names[node]), node.values[-1], problem) for node in steps]
    inner = [node for node in reversed(steps[:-1]) if node in problem.gradients]
    gradients = [
        _equals(Partial(top, names[node]), problem.gradients[node], problem)
        for node in [*inner, *problem.inputs]
    ]
    return values + gradients


def _rows(problem: Problem) -> list[dict[str, Any]]:
    """For a table to fill in: each step, the local gradients that it has, and its gradient."""
    names = problem.names
    top = names[problem.result.node]
    return [
        {
            "step": call("==", Symbol(names[node]), forward_formula(node, names)),
            "locals": [Partial(names[node], names[parent]) for _, parent in _arrows(node)],
            "gradient": Partial(top, names[node]) if node in problem.gradients else None,
        }
        for node in problem.steps
    ]


def _local_gradients(problem: Problem) -> list[Expression]:
    """What belongs on each arrow: a number between scalars, and else the rule."""
    names, found = problem.names, []
    for node in problem.steps:
        for position, parent in _arrows(node):
            if (slope := slope_of(node, position)) is not None:
                found.append(_equals(Partial(names[node], names[parent]), slope, problem))
            elif rule := local_gradient(node, position, names):
                found.append(Word(f"from {names[node]} to {names[parent]}: {rule}"))
    return found


def _arrows(node: Node) -> list[tuple[int, Node]]:
    """The inputs to which an op passes a gradient back, with their positions."""
    wanted = node.plan.wanted if node.plan else ()
    return [(at, parent) for at, parent in enumerate(node.parents) if parent and at in wanted]


def _working(problem: Problem) -> list[Step]:
    problem.result.name = problem.names[problem.result.node]
    steps = explain(problem.result, limit=1000)
    return [step for step in steps if step.kind in ("backward", "sum")]


def _equals(left: Expression, value: Array, problem: Problem) -> Expression:
    return call("==", left, _entries(value, problem))


def _entries(value: Array, problem: Problem) -> Expression:
    """All of a value's entries. A short vector stands upright where it does in W · x."""
    array = np.asarray(value)
    upright = array.ndim == 1 and len(array) <= _TALLEST
    upright = upright and any(node.op is matvec for node in problem.steps)
    return Entries(shape=array.shape, value=array[:, None] if upright else array)
