"""Steps as LaTeX: a document that pdflatex compiles, or pieces to paste into one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...formulas.latex import Latex, latex
from ..wording import Equation, Sentence, side_by_side, spell
from .outline import needs_heading, sections

if TYPE_CHECKING:
    from ..step import Step

PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath}
\usepackage{color}
\setlength{\parindent}{0pt}
\raggedright
"""


def document(steps: Sequence[Step]) -> str:
    """A whole file."""
    return f"{PREAMBLE}\n\\begin{{document}}\n\n{body(steps)}\n\n\\end{{document}}\n"


def body(steps: Sequence[Step]) -> str:
    """All the steps, under the titles of their sections. No step is split between pages."""
    blocks = []
    for title, group in sections(steps):
        blocks.append(rf"\section*{{{title}}}")
        for item in group:
            box = "minipage" if len(item.equations) < 6 else "list"
            opening = r"[t]{\dimexpr\linewidth-2.5em}\raggedright"
            if box == "list":  # a long list of inputs must be free to break
                opening = r"{}{\leftmargin=2.5em \labelwidth=2.5em \labelsep=0pt}\item"
            number = rf"\makebox[2.5em][l]{{\textbf{{{item.number}.}}}}"
            start = f"\\begin{{{box}}}{opening}"
            start = f"{start}[{{{number}}}]" if box == "list" else f"{number}%\n{start}"
            blocks.append(f"{start}\n{step(item)}\n\\end{{{box}}}\\par\\bigskip")
    return "\n\n".join(blocks)


def step(step: Step) -> str:
    """One step, which needs only the packages amsmath and color."""
    blocks = [_sentence(step.heading)] if needs_heading(step) else []
    for row in side_by_side(step.equations):  # on a slide a row may break, but only between these
        blocks.append(r" \qquad ".join(rf"$\displaystyle {{{aligned(x, latex)}}}$" for x in row))
    small = [f"Shape: ${aligned(step.shapes, latex)}$"] if step.shapes else []
    if small := small + [*map(_sentence, step.notes)]:
        blocks.append("{\\small " + "\\par\n".join(small) + "\\par}")
    return "\\par\\medskip\n".join(blocks) + "\\par"


def aligned(equation: Equation, notation: Latex) -> str:
    """An equation, with the first equals signs of its lines one below the other."""
    left = notation(equation.left)
    lines = [" = ".join(map(notation, line)) for line in equation.lines]
    if len(lines) < 2:
        return " = ".join([left, *lines])
    gap = "" if notation.notebook else "[3pt]"
    rest = f" {notation.new_row}{gap}\n  ".join(f"&= {line}" for line in lines)
    place = "" if notation.notebook else "[t]"
    return f"\\begin{{aligned}}{place}\n  {left} {rest}\n\\end{{aligned}}"


def _sentence(sentence: Sentence) -> str:
    return spell(sentence, lambda formula: f"${latex(formula)}$")
