"""Working a formula out from its printed digits, as a student with a calculator would.

Rounding can make a line false: with a = 0.99995, `1 − a` would read `1 − 1`.
"""

from __future__ import annotations

import ast
from collections.abc import Callable

import numpy as np

from ...autograd import Array
from ..numbers import DIGITS, rounded
from .expressions import Call, Expression, Number, has_head, parts
from .text import text

_MOST_DIGITS, _MOST_ENTRIES = 16, 1000
_CLOSE = 0.005  # how far the printed numbers may lead from the result, as a part of it
_BY_HAND: dict[str, Callable[..., Array]] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power},
    **{"@": np.matmul, "neg": np.negative},
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "abs", "sin", "cos", "tan")},
    **{"sum": np.sum, "mean": np.mean, "T": lambda a: np.atleast_2d(a).mT},
}


def by_hand(formula: Expression, digits: int | None) -> Array:
    """The formula's result when its numbers have so many digits; None if that cannot be told."""
    try:
        with np.errstate(all="ignore"):
            return _work_out(formula, digits)
    except (LookupError, SyntaxError, TypeError, ValueError):
        return None


def digits_needed(formula: Expression) -> int:
    """The fewest digits, from the usual number up, with which the formula gives its result."""
    exact = by_hand(formula, None)
    if exact is None or not np.size(exact) or not np.isfinite(exact).all():
        return DIGITS
    numbers = [np.float64(x.value) for x in parts(formula) if x.value is not None]
    noise = 1e-12 * min((np.abs(x).max() for x in numbers if x.any()), default=0)
    allowed = max(_CLOSE * np.abs(exact).max(), noise)
    for digits in range(DIGITS, _MOST_DIGITS):
        if np.abs(by_hand(formula, digits) - exact).max() <= allowed:
            return digits
    return DIGITS


def _work_out(formula: Expression, digits: int | None) -> Array:
    if isinstance(formula, Number):
        return np.float64(formula.number)
    if isinstance(formula, Call) and formula.head in ("upstream", "local"):
        return _work_out(formula.arguments[0], digits)
    if isinstance(formula, Call) and formula.head in _BY_HAND:
        operands = [_work_out(x, digits) for x in formula.arguments if not has_head(x, "=")]
        settings = [x.arguments for x in formula.arguments if isinstance(x, Call) and x.head == "="]
        options = {text(name): ast.literal_eval(text(x).replace("−", "-")) for name, x in settings}
        result = _BY_HAND[formula.head](*operands, **options)
        if formula.value is not None and np.size(formula.value) == np.size(result):
            return np.reshape(result, np.shape(formula.value))  # a formula has no axes of size 1
        return result
    if formula.value is None or np.size(formula.value) > _MOST_ENTRIES:
        raise LookupError("no page shows this value")
    # A symbol is read off the page, and so is the result of any other function, such as a softmax.
    return np.float64(formula.value) if digits is None else rounded(formula.value, digits)
