"""The stepper's quiz: which steps ask for their gradient, and what the student is told."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...autograd import Array
from ..formulas.expressions import Entries, Expression, Partial, Symbol, parts
from ..formulas.substitution import written_out
from .step import Step
from .wording import Equation

MOST_ENTRIES = 12  # that anyone wants to type


class Form(NamedTuple):
    """What is `known`, and rows and columns of boxes for the gradient that is `asked`."""

    known: list[Equation]
    asked: Expression
    rows: int
    columns: int


def question(step: Step) -> dict[str, Any] | None:
    """The answer, entry by entry, and the wrong answers that come of a known slip."""
    answer = _answer(step)
    if answer is None:
        return None

    def listed(array: Array) -> list[float] | None:
        if array is None or np.size(array) != answer.size or not np.isfinite(array).all():
            return None
        return np.ravel(array).tolist()

    return {
        "answer": listed(answer),
        "upstream": listed(step.upstream),
        "local": listed(step.local),
    }


def form(step: Step) -> Form | None:
    """A box for each entry of the gradient, after the numbers that it takes to work it out."""
    answer = _answer(step)
    if answer is None:
        return None
    (equation,) = step.equations
    symbols = [x for side in equation.sides for x in parts(side) if isinstance(x, Symbol | Partial)]
    known = [
        Equation(x, ((written_out(x.value),),))
        for x in dict.fromkeys(symbols)
        if x.value is not None
    ]
    return Form(known, equation.left, *answer.shape)


def _answer(step: Step) -> Array:
    """The gradient as the step writes it, in rows and columns; None if there is no question."""
    if step.kind not in ("backward", "sum") or step.through and step.position is None:
        return None
    result = step.equations[0].sides[-1]
    if not isinstance(result, Entries):
        return None
    answer = np.atleast_2d(result.value)
    small = answer.ndim == 2 and answer.size <= MOST_ENTRIES
    return answer if small and np.isfinite(answer).all() else None
