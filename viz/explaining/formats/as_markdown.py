"""Steps as Markdown, with the formulas in LaTeX between dollar signs, as notebooks show them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...formulas.latex import notebook_latex
from ..wording import Sentence, side_by_side, spell
from .as_latex import aligned
from .outline import sections

if TYPE_CHECKING:
    from ..step import Step


def document(steps: Sequence[Step]) -> str:
    """All the steps, under the titles of their sections."""
    blocks = []
    for title, group in sections(steps):
        blocks += [f"### {title}", *map(step, group)]
    return "\n\n".join(blocks) + "\n"


def step(step: Step) -> str:
    """One step, after its number."""
    blocks = [f"**{step.number}.** {_sentence(step.heading)}"]
    for row in side_by_side(step.equations):
        math = r" \qquad ".join(aligned(equation, notebook_latex) for equation in row)
        blocks.append(f"$$\n{math}\n$$")
    if step.shapes:
        blocks.append(f"Shape: ${aligned(step.shapes, notebook_latex)}$")
    return "\n\n".join([*blocks, *map(_sentence, step.notes)])


def _sentence(sentence: Sentence) -> str:
    return spell(sentence, lambda formula: f"${notebook_latex(formula)}$")
