"""Rows and columns. An array with one axis is neither, but on a blackboard it must be one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .expressions import Call, Expression, Word, call, has_head, parts, rewrite, size


def is_column(formula: Expression, default: bool) -> bool:
    """Whether the formula's vector stands upright, as in W · x, or lies, as in x · W."""
    for part in parts(formula):
        match part:
            case Call("@", (left, right)):
                return _is_vector(right) or not _is_vector(left) and default
    return default


def reshaped(vector: Expression, shape: tuple[int, ...]) -> Expression:
    """The same symbol, with its entries laid out in another shape."""
    if isinstance(vector, Call) and vector.head in ("+", "-", "*", "/", "neg", "==", "!="):
        # Simplifying may take this apart, so its operands must have the new shape too.
        operands = [reshaped(x, shape) if x.shape == vector.shape else x for x in vector.arguments]
        vector = replace(vector, arguments=tuple(operands))
    value = None if vector.value is None else np.reshape(vector.value, shape)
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
        return (pads or part.head in ("reshape", "sum")) and lined_up_as(a, part) or part

    # The reshape of a bare symbol is the whole of some op's rule.
    bare = size(formula) <= 3 and has_head(formula, "reshape", "[]")
    return formula if bare else rewrite(formula, lined_up)


def lined_up_as(expression: Expression, like: Expression) -> Expression | None:
    """The expression in the shape of `like`, if the two differ only by axes of size 1."""
    if expression.shape is None or like.shape is None or _sizes(expression) != _sizes(like):
        return None
    return reshaped(expression, like.shape)


def _is_vector(expression: Expression) -> bool:
    return len(expression.shape or ()) == 1


def _sizes(expression: Expression) -> list[int]:
    return [size for size in expression.shape or () if size != 1]
