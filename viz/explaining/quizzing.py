"""The stepper's quiz: which steps ask for their gradient, and what the student is told."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...autograd import Array
from ..formulas.expressions import Call, Entries, Expression, Partial, Symbol, Word, parts
from ..formulas.rounding import by_hand, digits_needed
from ..formulas.substitution import with_digits
from ..numbers import DIGITS
from .step import Step
from .wording import Equation, shown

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

    # The graph has the usual digits, and the question may have more.
    rule = _rule(step)
    workings = {digits: listed(by_hand(rule, digits)) for digits in (DIGITS, digits_needed(rule))}
    workings = {digits: entries for digits, entries in workings.items() if entries}
    old = _symbols(step.equations[0].left)[0] if step.kind == "update" else None
    return {
        "answer": listed(answer),
        "byHand": list(workings.values()),
        # The parameter before an update: as it is, and then as each working has it.
        "before": [listed(by_hand(old, digits)) for digits in (None, *workings)] if old else [],
        "upstream": listed(step.upstream),
        "local": listed(step.local),
    }


def form(step: Step) -> Form | None:
    """A box for each entry of the gradient, after the numbers that it takes to work it out."""
    answer = _answer(step)
    if answer is None:
        return None
    digits = digits_needed(_rule(step))
    known = [Equation(x, ((with_digits(value, digits),),)) for x, value in _known(step).items()]
    asked = Symbol(f"{step.name}′") if step.kind == "update" else step.equations[0].left
    return Form(known, asked, *answer.shape)


def _rule(step: Step) -> Expression:
    """The step's last formula in symbols: the one that the numbers go into."""
    left, sides = step.equations[0].left, step.equations[0].sides
    if isinstance(left, Call):  # an update: w ← formula
        return left.arguments[1]
    return next((side for side in reversed(sides) if _symbols(side)), sides[0])


def _symbols(formula: Expression) -> list[Expression]:
    return [part for part in parts(formula) if isinstance(part, Symbol | Partial)]


def _known(step: Step) -> dict[Expression, Expression]:
    """Each symbol of the rule, and its value as a page can write it."""
    return {symbol: shown(symbol.value) for symbol in _symbols(_rule(step))}


def _answer(step: Step) -> Array:
    """The gradient as the step writes it, in rows and columns; None if there is no question."""
    if step.kind not in ("backward", "sum", "update") or not step.name or not _symbols(_rule(step)):
        return None
    result = step.equations[0].sides[-1]
    if not isinstance(result, Entries):
        return None
    answer = np.atleast_2d(result.value)
    small = answer.ndim == 2 and answer.size <= MOST_ENTRIES
    if not small or not np.isfinite(answer).all() or Word("…") in parts(_rule(step)):
        return None
    # Ask only what can be worked out from the page.
    return answer if all(isinstance(x, Entries) for x in _known(step).values()) else None
