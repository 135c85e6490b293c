"""Worksheets and their key, as HTML pages that are ready to print and need no network."""

from collections.abc import Sequence
from typing import Any

from ...autograd import Array, Node
from ...autograd.ops.products import matvec
from ..drawing import Drawing, draw_nodes
from ..drawing.fonts import font_style
from ..drawing.layout import render_svgs
from ..explaining import Step, as_html, explain
from ..formulas import Expression, Symbol, fill_formula
from ..formulas.expressions import Partial, call
from ..formulas.parsing import inputs_of
from ..formulas.substitution import written_out
from .problems import Problem, Sheet

_ACROSS = 5  # ops in a row. With more, the boxes would be too small to write in.


def worksheet(sheets: Sequence[Sheet], title: str, *, ask_name: bool = True) -> str:
    """What the students get. Each sheet starts on a new page, and holds no answer."""
    problems = [problem for sheet in sheets for problem in sheet.problems]
    pictures = iter(_pictures(problems, blanks=("values", "gradients", "locals")))
    drawn = [(sheet, [next(pictures) for _ in sheet.problems]) for sheet in sheets]
    return _page("worksheet.html", title=title, sheets=drawn, ask_name=ask_name, asked=_asked)


def answer_key(sheets: Sequence[Sheet], title: str, seed: int) -> str:
    """For one sheet, the filled graphs and each backward step. For a class, each one's numbers."""
    return _page(
        "key.html",
        title=f"{title}: answer key",
        seed=seed,
        sheets=sheets,
        pictures=_pictures(sheets[0].problems) if len(sheets) == 1 else [],
        results=_results,
        working=_working,
    )


def _page(template: str, **values: Any) -> str:
    path = f"viz/worksheets/templates/{template}"
    return as_html.render(path, font=font_style(), definitions=_definitions, given=_given, **values)


def _pictures(problems: Sequence[Problem], blanks: Sequence[str] = ()) -> list[str]:
    def drawn(number: int, problem: Problem) -> Drawing:
        return draw_nodes(
            [problem.result.node],
            problem.names,
            gradients=problem.gradients,
            blanks=blanks,
            prefix=f"p{number}-",
            direction="LR" if _longest_path(problem) <= _ACROSS else "TB",
            legend=False,
            max_nodes=300,
        )

    return render_svgs([drawn(number, problem).dot for number, problem in enumerate(problems)])


def _longest_path(problem: Problem) -> int:
    lengths: dict[Node | None, int] = {}
    for node in problem.steps:
        lengths[node] = 1 + max(lengths.get(parent, 0) for parent in node.parents)
    return lengths[problem.result.node]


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
                inputs[position] = written_out(value) if not parent.name else inputs[position]
        if node in names.chosen:
            equations.append(call("==", Symbol(names[node]), fill_formula(node, inputs)))
        else:
            inner[node] = fill_formula(node, inputs)
    return equations


def _asked(problem: Problem) -> list[Expression]:
    names = problem.names
    top = names[problem.result.node]
    return [Symbol(top), *[Partial(top, names[node]) for node in problem.inputs]]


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


def _working(problem: Problem) -> list[Step]:
    problem.result.name = problem.names[problem.result.node]
    steps = explain(problem.result, limit=1000)
    return [step for step in steps if step.kind in ("backward", "sum")]


def _equals(left: Expression, value: Array, problem: Problem) -> Expression:
    upright = any(node.op is matvec for node in problem.steps)  # as x stands in W · x
    return call("==", left, written_out(value, column=upright))
