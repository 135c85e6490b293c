"""Steps as plain text, for the terminal."""

from __future__ import annotations

import re
import sys
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...formulas.text import text, width
from ..wording import Equation, side_by_side, spell
from .outline import needs_heading, sections

if TYPE_CHECKING:
    from ..step import Step

_INDENT = " " * 5
_PLAIN = {
    **dict(zip("∂−·⊙×─⎡⎢⎣⎤⎥⎦′∧∨¬", "d-**x-[[[]]]'&|~")),
    **{"ᵀ": ".T", "σ": "sigmoid", "√": "sqrt", "∞": "inf", "…": "...", "‖": "||", "⊕": "xor"},
    **{"≤": "<=", "≥": ">=", "≠": "!=", "←": "<-", "→": "->", "≈": "~"},
    **{"⌊": "floor(", "⌋": ")", "⌈": "ceil(", "⌉": ")"},
}


def printable(words: str) -> str:
    """The text as it is or, if standard output cannot take it, with ASCII for its signs.

    On Windows, output that goes to a file or a pipe has no ∂.
    """
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if words.encode(encoding, "replace").decode(encoding) == words:
        return words
    words = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", r"^\g<0>", words)
    words = unicodedata.normalize("NFKC", words.translate(str.maketrans(_PLAIN))).replace("−", "-")
    words = re.sub(
        "[α-ωΑ-Ρ]", lambda letter: unicodedata.name(letter[0]).split()[-1].lower(), words
    )
    return words.encode(encoding, "backslashreplace").decode(encoding)


def document(steps: Sequence[Step]) -> str:
    """All the steps, under the titles of their sections."""
    blocks = []
    for title, group in sections(steps):
        blocks += [f"{title}\n{'─' * len(title)}", *map(step, group)]
    return "\n\n".join(blocks)


def step(step: Step) -> str:
    """One step, after its number."""
    number = f"{step.number}. ".rjust(len(_INDENT))
    rows = [equations(row) for row in side_by_side(step.equations)]
    lines = ("\n\n" if any("⎡" in row for row in rows) else "\n").join(rows).splitlines()
    if needs_heading(step):
        lines.insert(0, step.title)
    if step.shapes:
        lines.append(f"Shape: {_equation(step.shapes)}")
    for note in step.notes:
        lines += textwrap.wrap(spell(note, text), 80 - len(_INDENT))
    # The number stands beside the first equals sign, which a matrix pushes down.
    at = 0 if needs_heading(step) else next((i for i, x in enumerate(lines) if " = " in x), 0)
    return "\n".join(((number if i == at else _INDENT) + x).rstrip() for i, x in enumerate(lines))


def equations(row: Sequence[Equation]) -> str:
    """Equations side by side."""
    return text.row(*[piece for equation in row for piece in ("    ", _equation(equation))][1:])


def _equation(equation: Equation) -> str:
    left = text(equation.left)
    starts = [left, *[" " * width(left)] * len(equation.lines)]
    lines = [
        text.row(start, *(piece for side in line for piece in (" = ", text(side))))
        for start, line in zip(starts, equation.lines)
    ]
    gap = "\n\n" if sum("\n" in line for line in lines) > 1 else "\n"
    return gap.join(lines) or left
