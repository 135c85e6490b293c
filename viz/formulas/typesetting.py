"""Printing a formula: which signs it gets, and where it needs brackets.

That is decided here, once. A Notation says only how a fraction, a power and so on are written in
plain text, LaTeX or MathML.
"""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ...autograd import Array
from ..numbers import DIGITS, format_number
from .expressions import (
    COMPARISONS,
    Call,
    Entries,
    Expression,
    Number,
    Partial,
    Symbol,
    Word,
    has_head,
    is_scalar,
)
from .notation import ONE_LETTER, Notation


class Binding(IntEnum):
    """How tightly a printed piece holds together. A looser one needs brackets inside a tighter."""

    LOGIC = 0
    RELATION = 1
    SUM = 2
    NEGATIVE = 3
    PRODUCT = 4
    QUOTIENT = 5
    POWER = 6
    ATOM = 7


class Piece(NamedTuple):
    """A printed part of a formula."""

    source: str
    binding: Binding = Binding.ATOM


_SIGNS = {
    **{sign: (sign, Binding.RELATION) for sign in "<>"},
    **{"<=": ("≤", Binding.RELATION), ">=": ("≥", Binding.RELATION)},
    **{"←": ("←", Binding.RELATION)},
    **{"==": ("=", Binding.RELATION), "!=": ("≠", Binding.RELATION)},
    **{"&": ("∧", Binding.LOGIC), "|": ("∨", Binding.LOGIC), "^": ("⊕", Binding.LOGIC)},
    **{"+": ("+", Binding.SUM), "-": ("−", Binding.SUM)},
    **{"@": ("·", Binding.PRODUCT), "%": ("mod", Binding.PRODUCT)},
}
_FENCES = {"abs": "||", "norm": "‖‖", "floor": "⌊⌋", "ceil": "⌈⌉"}


class Typesetter(Notation):
    """A notation that prints whole formulas: call it with one."""

    def __call__(self, expression: Expression) -> str:
        """The whole formula."""
        return self._piece(expression).source

    def _piece(self, expression: Expression) -> Piece:
        match expression:
            case Symbol(name):
                return Piece(self.name(name))
            case Word(text):
                return Piece(self.word(text))
            case Number(number):
                return self._entries(np.asarray(number))
            case Entries(digits):
                return self._entries(np.asarray(expression.value), digits)
            case Partial(top, bottom, share):
                ratio = self.fraction(
                    *(self.row(self.sign("∂"), self.name(x)) for x in (top, bottom))
                )
                if share is None:
                    return Piece(ratio, Binding.QUOTIENT)
                number = self.numeral(str(share))
                return Piece(self.script(self.fenced("()", ratio), number, raised=False))
        assert isinstance(expression, Call)
        return self._operation(expression) or self._function(expression)

    def _fitted(self, expression: Expression, least: Binding) -> Piece:
        """A piece, in brackets if it holds together less tightly than `least`."""
        piece = self._piece(expression)
        if least > Binding.RELATION and has_head(expression, *COMPARISONS, "&", "|", "^"):
            return Piece(self.indicator(piece.source))
        return piece if piece.binding >= least else Piece(self.fenced("()", piece.source))

    def _operand(self, expression: Expression, least: Binding) -> str:
        return self._fitted(expression, least).source

    def _operation(self, expression: Call) -> Piece | None:
        operand, row = self._operand, self.row
        match expression:
            case Call("*", (a, b)):
                joined = isinstance(a, Number) and _joins(b)
                sign = None if joined else _product_sign(expression)
                return self._binary(expression, sign, Binding.PRODUCT)
            case Call(head, (_, _)) if head in _SIGNS:
                return self._binary(expression, *_SIGNS[head])
            case Call("/", (a, b)) if self.flat:
                has_slash = isinstance(a, Partial) or has_head(a, "/", "upstream")
                top = operand(a, Binding.POWER if has_slash else Binding.PRODUCT)
                bottom = operand(b, Binding.POWER)
                return Piece(self.fraction(top, bottom), Binding.QUOTIENT)
            case Call("/", (a, Number() as count)) if not is_scalar(a):  # no matrix over a line
                return self._piece(Call("*", (Call("/", (Number(1), count)), a)))
            case Call("/", (a, b)):
                top, bottom = (operand(x, Binding.SUM) for x in (a, b))
                return Piece(self.fraction(top, bottom), Binding.QUOTIENT)
            case Call("//", arguments):
                return self._piece(Call("floor", (Call("/", arguments),)))
            case Call("**", (a, b)):
                power = self.script(operand(a, Binding.ATOM), self(b), raised=True)
                return Piece(power, Binding.POWER)
            case Call("T", (a,)):
                power = self.script(operand(a, Binding.ATOM), self.sign("⊤"), raised=True)
                return Piece(power, Binding.POWER)
            case Call("neg", (a,)):
                return Piece(row(self.sign("−"), operand(a, Binding.PRODUCT)), Binding.NEGATIVE)
            case Call("~", (a,)):
                return Piece(row(self.sign("¬"), operand(a, Binding.ATOM)), Binding.POWER)
            case Call("[]", (a, *index)):
                return Piece(row(operand(a, Binding.ATOM), self._listed("[]", index)))
            case Call("=", (name, value)):
                return Piece(row(self(name), self.word("="), self(value)))
            case Call("upstream" | "local" as role, (a, *label)):
                least = Binding.NEGATIVE if role == "upstream" else Binding.PRODUCT
                source, binding = self._fitted(
                    a, Binding.ATOM if _product_sign(a) == "@" else least
                )
                return Piece(self.marked(role, source, labelled=bool(label)), binding)
        return None

    def _binary(self, operation: Call, sign: str | None, binding: Binding) -> Piece:
        """`a sign b`, or just `ab`."""
        a, b = operation.arguments
        if binding != Binding.PRODUCT:
            left = self._operand(a, binding)
            right = self._fitted(b, Binding(binding + 1))
            if binding == Binding.SUM and right.binding == Binding.NEGATIVE:
                right = Piece(self.fenced("()", right.source))
            return Piece(self.row(left, self.infix(sign or ""), right.source), binding)

        # Where a matrix product meets a product entry by entry, the order matters.
        mixed = {_product_sign(a), _product_sign(operation)} == {"@", "⊙"}
        regroups = operation.head == "*" and not has_head(b, "@", "%")
        first = self._fitted(a, Binding.ATOM if mixed else Binding.NEGATIVE)
        second = self._operand(b, Binding.PRODUCT if regroups else Binding.QUOTIENT)
        between = [self.infix(sign)] if sign else []
        return Piece(self.row(first.source, *between, second), min(first.binding, binding))

    def _function(self, expression: Call) -> Piece:
        match expression:
            case Call("ones", ()):
                return Piece(self.ones(expression.shape or ()))
            case Call("sqrt", (a,)):
                inside = self._operand(a, Binding.ATOM) if self.flat else self(a)
                return Piece(self.root(inside), Binding.POWER)
            case Call(head, (a,)) if head in _FENCES:
                return Piece(self.fenced(_FENCES[head], self(a)))
            case Call("sum", (a, *settings)) if not self.flat:
                sigma = self.sign("∑")
                if settings:
                    sigma = self.script(sigma, self.row(*map(self, settings)), raised=False)
                inside = self._operand(a, Binding.QUOTIENT)
                return Piece(self.row(sigma, inside), Binding.PRODUCT)
        arguments = self._listed("()", list(expression.arguments))
        return Piece(self.row(self.function(expression.head), arguments))

    def _listed(self, fences: str, items: list[Expression]) -> str:
        printed = [self(item) for item in items]
        if len(printed) > 8:
            printed[3:-1] = [self.sign("…")]
        joined = [piece for item in printed for piece in (self.sign(","), item)]
        return self.fenced(fences, self.row(*joined[1:]))

    def _entries(self, array: Array, digits: int = DIGITS) -> Piece:
        if array.ndim > 2:  # a stack of matrices, side by side
            return Piece(self.matrix([[self._entries(layer, digits).source for layer in array]]))
        if array.ndim:
            rows = np.atleast_2d(array)
            return Piece(
                self.matrix([[self._entries(x, digits).source for x in row] for row in rows])
            )
        text = format_number(int(array) if array.dtype == bool else array.item(), digits)
        source, binding = self.numeral(text), Binding.ATOM
        if "e" in text:
            binding = Binding.PRODUCT
            if not self.flat:
                mantissa, exponent = text.split("e")
                power = self.script(self.numeral("10"), self.numeral(exponent), raised=True)
                source = self.row(self.numeral(mantissa), self.sign("×"), power)
        return Piece(source, Binding.NEGATIVE if text.startswith("−") else binding)


def _product_sign(expression: Expression) -> str | None:
    """`@` between matrices, `⊙` between arrays entry by entry, and `·` beside a scalar."""
    match expression:
        case Call("*", (a, b)):
            return "·" if is_scalar(a) or is_scalar(b) else "⊙"
        case Call("@"):
            return "·" if is_scalar(expression) else "@"
    return None


def _joins(factor: Expression) -> bool:
    """Whether a coefficient stands before this factor with no sign between: 2x, 3x², 2(a − b)."""
    match factor:
        case Symbol(name):
            return bool(ONE_LETTER.fullmatch(name)) and name != "e"
        case Call("**" | "T" | "*", (first, *_)):
            return _joins(first)
    return has_head(factor, "+", "-", "sqrt")
