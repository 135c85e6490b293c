"""Steps as HTML, with the formulas in MathML."""

from __future__ import annotations

from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from ..formulas.expressions import Entries, Expression, Word, parts
from ..formulas.mathml import mathml
from .wording import Equation, Sentence, spell

if TYPE_CHECKING:
    from .step import Step


def asset(name: str) -> str:
    """The text of one of the files that pages are made of."""
    return (Path(__file__).with_name("assets") / name).read_text(encoding="utf-8")


def style() -> str:
    """The style sheet that a step needs."""
    return asset("steps.css")


def step(step: Step, question: str = "") -> str:
    """One step. What would give away the answer to a `question` has the class `answer`."""
    blocks = [f"<h2>{_sentence(step.heading)}</h2>"]
    blocks.append(f'<div class="equations">{"".join(map(equation, step.equations))}</div>')
    blocks.append(question)
    if step.shapes:
        sides = " = ".join(math(side) for side in (step.shapes.left, *step.shapes.sides))
        blocks.append(f'<p class="note">Shape: {sides}</p>')
    blocks += [f'<p class="note answer">{_sentence(note)}</p>' for note in step.notes]
    return f'<section class="step">{"".join(blocks)}</section>'


def equation(equation: Equation) -> str:
    """An equation, with its lines one below the other."""
    # Each side is a formula of its own, so that a line can wrap on a narrow screen.
    lines = []
    for line in equation.lines:
        sides = [
            f'<span class="side{" answer" * _has_numbers(side, equation)}">'
            f"{math(side, after='<mo>=</mo>')}</span>"
            for side in line
        ]
        lines.append(f'<div class="line">{"".join(sides)}</div>')
    left = f'<div class="left">{math(equation.left, after="")}</div>'
    return f'<div class="equation">{left}<div class="lines">{"".join(lines)}</div></div>'


def _has_numbers(side: Expression, equation: Equation) -> bool:
    numbers = any(isinstance(part, Entries) for part in parts(side))
    return numbers or side is equation.sides[-1]


def math(formula: Expression, after: str | None = None) -> str:
    """A formula within a line of text or, `after` some sign, at full size."""
    if after is None:
        return f"<math>{mathml(formula)}</math>"
    return f'<math displaystyle="true">{after}{mathml(formula)}</math>'


def _sentence(sentence: Sentence) -> str:
    def written(formula: Expression) -> str:
        return f"<code>{escape(formula.text)}</code>" if type(formula) is Word else math(formula)

    return spell(sentence, written)
