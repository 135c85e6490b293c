"""Worksheets and their key, as HTML pages that are ready to print and need no network."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files

from ...autograd import Array, Node
from ...autograd.ops.products import matvec
from ..drawing import Drawing, draw_nodes
from ..drawing.layout import render_svgs
from ..explaining import as_html, explain
from ..formulas import Expression, Symbol, fill_formula, mathml
from ..formulas.expressions import Partial, call
from ..formulas.parsing import inputs_of
from ..formulas.substitution import written_out
from ..names import Names
from .problems import Problem, Sheet

_ACROSS = 5  # ops in a row. With more, the boxes would be too small to write in.
_TASK = (
    "Go forward through each graph and fill in the values. Then go backward: write each local "
    "gradient on its arrow (for arrays, its rule), and each gradient in its box."
)


def worksheet(sheets: Sequence[Sheet], title: str, *, ask_name: bool = True) -> str:
    """What the students get. Each sheet starts on a new page, and holds no answer."""
    problems = [problem for sheet in sheets for problem in sheet.problems]
    pictures = iter(_pictures(problems, blanks=("values", "gradients", "locals")))
    articles = []
    for sheet in sheets:
        line = '<span class="name">Name</span>' if ask_name else ""
        blocks = [_header(title, escape(sheet.student or "") + line), f"<p>{_TASK}</p>"]
        for number, problem in enumerate(sheet.problems, 1):
            # A loose page must still say whose it is.
            owner = f'<span class="owner">{escape(sheet.student or "")}</span>' * (number > 1)
            question = owner + _question(number, problem) + f"<figure>{next(pictures)}</figure>"
            blocks.append(f'<section class="problem">{question}{_blanks(problem)}</section>')
        articles.append(f"<article>{''.join(blocks)}</article>")
    return _page(title, articles)


def answer_key(sheets: Sequence[Sheet], title: str, seed: int) -> str:
    """For one sheet, the filled graphs and each backward step. For a class, each one's numbers."""
    blocks = [_header(f"{title}: answer key", f"seed {seed}")]
    if len(sheets) > 1:
        blocks += [_answers_of(sheet) for sheet in sheets]
    else:
        problems = sheets[0].problems
        for number, (problem, picture) in enumerate(zip(problems, _pictures(problems)), 1):
            answers = f"{_question(number, problem)}<figure>{picture}</figure>{_results(problem)}"
            blocks += [f'<section class="problem">{answers}</section>', _working(problem)]
    return _page(f"{title}: answer key", [f"<article>{''.join(blocks)}</article>"])


def _page(title: str, articles: list[str]) -> str:
    style = as_html.style() + (files(__package__ or "") / "print.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>{style}</style>\n" + "\n".join(articles) + "\n"
    )


def _header(title: str, aside: str) -> str:
    return f"<header><h1>{escape(title)}</h1><div>{aside}</div></header>"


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


def _question(number: int, problem: Problem) -> str:
    definitions = ", &ensp;".join(map(_math, _definitions(problem, problem.names)))
    given = [_equals(Symbol(name), value, problem) for name, value in problem.given.items()]
    notes = [] if problem.is_round else ["Round to three significant digits."]
    if problem.has_kink:
        notes.append("At 0, ReLU and abs have the gradient 0. A tie in a max shares it equally.")
    at = f"&ensp; at &ensp;{', &ensp;'.join(given)}" if given else ""
    return f'<p class="step"><b>{number}.</b>&ensp;{definitions}{at} <i>{" ".join(notes)}</i></p>'


def _definitions(problem: Problem, names: Names) -> list[Expression]:
    """An equation for each named value, with the unnamed ones written out inside it."""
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


def _blanks(problem: Problem) -> str:
    names = problem.names
    top = names[problem.result.node]
    asked = [Symbol(top), *[Partial(top, names[node]) for node in problem.inputs]]
    lines = [f'<span>{_math(x)} =<span class="blank"></span></span>' for x in asked]
    tall = any(value.ndim for value in problem.given.values())
    return f'<p class="step answers{" tall" * tall}">{"".join(lines)}</p>'


def _results(problem: Problem, every: bool = False) -> str:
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
    return f'<p class="step answers">{"".join(values + gradients)}</p>'


def _working(problem: Problem) -> str:
    problem.result.name = problem.names[problem.result.node]
    steps = [
        step for step in explain(problem.result, limit=1000) if step.kind in ("backward", "sum")
    ]
    return f'<div class="working">{"".join(step.html for step in steps)}</div>'


def _answers_of(sheet: Sheet) -> str:
    parts = [_question(n, x) + _results(x, every=True) for n, x in enumerate(sheet.problems, 1)]
    return (
        f'<section class="student"><h2>{escape(sheet.student or "")}</h2>{"".join(parts)}</section>'
    )


def _equals(left: Expression, value: Array, problem: Problem) -> str:
    upright = any(node.op is matvec for node in problem.steps)  # as x stands in W · x
    return _math(call("==", left, written_out(value, column=upright)))


def _math(formula: Expression) -> str:
    return f'<math displaystyle="true">{mathml(formula)}</math>'
