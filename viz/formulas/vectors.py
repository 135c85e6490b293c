"""Rows and columns. An array with one axis is neither, but on a blackboard it must be one."""

from __future__ import annotations

from dataclasses import replace

from .expressions import Call, Expression, Word, call, parts, rewrite


def is_column(formula: Expression, default: bool) -> bool:
    """Whether a vector that this formula gives stands upright, as in W · x, or lies, as in x · W."""
    for part in parts(formula):
        match part:
            case Call("@", (left, right)):
                return _is_vector(right) or not _is_vector(left) and default
    return default


def reshaped(vector: Expression, shape: tuple[int, ...]) -> Expression:
    """The same symbol, with its entries laid out in another shape."""
    value = None if vector.value is None else vector.value.reshape(shape)
    return replace(vector, shape=shape, value=value)


def oriented(rule: Expression, forward: Expression) -> Expression:
    """A backward formula whose vectors are rows if the forward's are, and else columns."""
    rows = not is_column(forward, True)

    def turned(part: Expression) -> Expression:
        match part:
            case Call("@", (Expression(shape=(m, 1)) as a, Call("T", (b,)))) if rows and b.shape:
                a, b = reshaped(a, (1, m)), reshaped(b, b.shape[::-1])
                return call("@", call("T", a), b, like=part)
            case Call("@", (a, Expression(shape=(_, _)) as b)) if not rows and _is_vector(a):
                return call("@", call("T", b), a, like=part)
        return part

    return rewrite(rule, turned)


def without_unit_axes(formula: Expression) -> Expression:
    """Leave out what only adds or drops axes of size 1, to line an array up for broadcasting."""

    def lined_up(part: Expression) -> Expression:
        if not isinstance(part, Call) or not part.arguments:
            return part
        a, *rest = part.arguments
        pads = part.head == "[]" and all(x in (Word("None"), Word(":"), Word("...")) for x in rest)
        if (pads or part.head in ("reshape", "sum")) and _sizes(a) == _sizes(part):
            return replace(a, shape=part.shape, value=part.value)
        return part

    if not isinstance(formula, Call) or formula.head == "sum":
        return rewrite(formula, lined_up)
    # The outermost reshape is the rule itself.
    return replace(formula, arguments=tuple(rewrite(x, lined_up) for x in formula.arguments))


def _is_vector(expression: Expression) -> bool:
    return len(expression.shape or ()) == 1


def _sizes(expression: Expression) -> list[int]:
    return [size for size in expression.shape or () if size != 1]
