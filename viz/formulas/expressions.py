"""What a formula is made of: a small tree, with symbols and numbers at its tips."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce

from ...autograd import Array
from ..numbers import DIGITS

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
LOGIC = ("&", "|", "^", "~")


@dataclass(frozen=True)
class Expression:
    """Any part of a formula. Two parts are equal if they are written alike."""

    shape: tuple[int, ...] | None = field(default=None, compare=False, kw_only=True)
    value: Array = field(default=None, compare=False, kw_only=True, repr=False)  # None: not known


@dataclass(frozen=True)
class Symbol(Expression):
    """A tensor, by its name."""

    name: str


@dataclass(frozen=True)
class Partial(Expression):
    """The gradient ∂top/∂bottom or, at a fork, one numbered share of it."""

    top: str
    bottom: str
    share: int | None = None


@dataclass(frozen=True)
class Number(Expression):
    """A plain number that is part of the formula, such as the 2 of 2x."""

    number: float


@dataclass(frozen=True, eq=False)
class Entries(Expression):
    """A tensor, written out as its `value`. It equals only itself."""

    digits: int = DIGITS

    def __eq__(self, other: object) -> bool:
        return self is other

    __hash__ = object.__hash__


@dataclass(frozen=True)
class Word(Expression):
    """Upright text: an op's name, a setting, a shape."""

    text: str


@dataclass(frozen=True)
class Call(Expression):
    """An operator or a function, applied to arguments.

    The head is a function's name, a binary operator as Python spells it, or one of: `neg`, `~`,
    `T`; `[]`, whose first argument is indexed by the others; `=`, a setting and its value; `ones`;
    and `upstream` or `local`, which mark their one argument as that factor of the chain rule.
    """

    head: str
    arguments: tuple[Expression, ...]


ZERO, ONE = Number(0), Number(1)


def call(head: str, *arguments: Expression, like: Expression | None = None) -> Call:
    """A Call, with the shape and the value of the expression that it is `like`."""
    return Call(head, arguments, shape=like and like.shape, value=like and like.value)


def setting(name: str, value: Expression) -> Call:
    """`name=value`, as an argument of a function."""
    return call("=", Word(name), value)


def sum_of(terms: Iterable[Expression], most: float = math.inf) -> Expression:
    """`a + b + c`. Of more than `most` terms, the middle ones are left out."""
    listed = list(terms)
    if len(listed) > most:
        listed[2:-1] = [Word("…")]
    return reduce(lambda a, b: call("+", a, b), listed)


def has_head(expression: Expression, *heads: str) -> bool:
    """Whether this is a Call with one of the heads."""
    return isinstance(expression, Call) and expression.head in heads


def parts(expression: Expression) -> Iterator[Expression]:
    """The expression and everything inside it, outermost first."""
    yield expression
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from parts(argument)


def size(expression: Expression) -> int:
    """How many parts the expression has, not counting settings such as an axis."""
    if not isinstance(expression, Call):
        return 1
    return 0 if expression.head == "=" else 1 + sum(map(size, expression.arguments))


def rewrite(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """Apply `change` to every part, innermost first."""
    if isinstance(expression, Call):
        arguments = tuple(rewrite(argument, change) for argument in expression.arguments)
        expression = replace(expression, arguments=arguments)
    return change(expression)


def swap(expression: Expression, old: Expression, new: Expression) -> Expression:
    """The expression with `new` wherever it had `old`."""
    return rewrite(expression, lambda part: new if part == old else part)


def is_scalar(expression: Expression) -> bool:
    """Whether the expression stands for one number. That decides between · and ⊙."""
    if expression.shape is not None:
        return expression.shape == ()
    return not isinstance(expression, Call) or all(map(is_scalar, expression.arguments))


def is_mask(expression: Expression) -> bool:
    """Whether the expression is true or false at each entry."""
    dtype = getattr(expression.value, "dtype", None)
    return dtype.kind == "b" if dtype else has_head(expression, *COMPARISONS)
