"""Printing a formula: which signs it gets, and where it needs brackets.

That is decided here, once. A Notation says only how a fraction, a power and so on are written in
plain text, LaTeX or MathML.
"""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ...autograd.graph import Array
from ..numbers import format_number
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

DIGITS = 4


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
    **{"==": ("=", Binding.RELATION), "!=": ("≠", Binding.RELATION)},
    **{"&": ("∧", Binding.LOGIC), "|": ("∨", Binding.LOGIC), "^": ("⊕", Binding.LOGIC)},
    **{"+": ("+", Binding.SUM), "-": ("−", Binding.SUM)},
    **{"@": ("·", Binding.PRODUCT), "%": ("mod", Binding.PRODUCT)},
}
_FENCES = {"abs": "||", "norm": "‖‖", "floor": "⌊⌋", "ceil": "⌈⌉"}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta kappa mu nu xi pi rho sigma tau phi psi omega"
)
_LETTERS = {
    **{name: unicodedata.lookup(f"GREEK SMALL LETTER {name}") for name in _GREEK.split()},
    **{"lam": "λ", "lambda_": "λ"},
}
_NAME = re.compile(
    rf"(?P<letter>{'|'.join(_LETTERS)}|[A-Za-zΑ-Ωα-ω])(?P<hat>_hat)?"
    r"(?:_?(?P<digits>[0-9]+|[₀-₉]+)|_(?P<label>[A-Za-z0-9]{1,6}))?"
)


class Notation(ABC):
    """A way to write formulas. Each abstract method takes printed pieces and gives one."""

    flat = False  # whether fractions and powers must stay on one line

    @abstractmethod
    def word(self, text: str) -> str:
        """Any text, upright and taken literally."""

    @abstractmethod
    def numeral(self, text: str) -> str:
        """A number, as `format_number` writes it."""

    @abstractmethod
    def sign(self, sign: str) -> str:
        """A mathematical sign, given in Unicode."""

    @abstractmethod
    def row(self, *pieces: str) -> str:
        """Pieces side by side."""

    @abstractmethod
    def fenced(self, fences: str, inside: str) -> str:
        """A piece between an opening and a closing bracket."""

    @abstractmethod
    def fraction(self, top: str, bottom: str) -> str:
        """One piece over another."""

    @abstractmethod
    def script(self, base: str, script: str, *, raised: bool) -> str:
        """A piece with an exponent or a subscript."""

    @abstractmethod
    def root(self, inside: str) -> str:
        """A square root."""

    @abstractmethod
    def matrix(self, rows: list[list[str]]) -> str:
        """A table in square brackets."""

    @abstractmethod
    def letter(self, letter: str, *, hat: bool = False) -> str:
        """A variable of one letter."""

    def marked(self, role: str, inside: str, *, labelled: bool) -> str:
        """A factor of the chain rule, shown as the `upstream` or the `local` one."""
        return inside

    def infix(self, sign: str) -> str:
        """A sign between two operands."""
        return self.sign(sign)

    def function(self, name: str) -> str:
        """A function's name, before its bracket."""
        return self.letter("σ") if name == "sigmoid" else self.word(name)

    def name(self, name: str) -> str:
        """A tensor's name: `w1` as w₁ and `theta` as θ, but anything longer as it is."""
        if found := _NAME.fullmatch(name):
            letter = _LETTERS.get(found["letter"], found["letter"])
            base = self.letter(letter, hat=bool(found["hat"]))
            below = found["digits"] or found["label"]
        else:
            stem = name.rstrip("₀₁₂₃₄₅₆₇₈₉")
            base, below = self.word(stem), name[len(stem) :]
        if not below:
            return base
        return self.script(base, self.word(unicodedata.normalize("NFKC", below)), raised=False)

    def ones(self, shape: tuple[int, ...]) -> str:
        """An array of ones."""
        return self.sign("𝟏")

    def indicator(self, condition: str) -> str:
        """1 where a condition holds, else 0."""
        return self.row(self.sign("𝟏"), self.fenced("[]", condition))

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
            case Entries():
                return self._entries(np.asarray(expression.value))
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

    def _operand(self, expression: Expression, least: Binding) -> str:
        """A piece, in brackets if it holds together less tightly than `least`."""
        source, binding = self._piece(expression)
        if least > Binding.RELATION and has_head(expression, *COMPARISONS, "&", "|", "^"):
            return self.indicator(source)
        return source if binding >= least else self.fenced("()", source)

    def _operation(self, expression: Call) -> Piece | None:
        operand, row = self._operand, self.row
        match expression:
            case Call("*", (a, b)):
                sign = "·" if is_scalar(a) or is_scalar(b) else "⊙"
                between = [] if isinstance(a, Number) and _joins(b) else [self.infix(sign)]
                return self._binary(a, between, b, Binding.PRODUCT, regroups=not has_head(b, "@"))
            case Call(head, (a, b)) if head in _SIGNS:
                sign, binding = _SIGNS[head]
                return self._binary(a, [self.infix(sign)], b, binding, regroups=head == "+")
            case Call("/", (a, b)) if self.flat:
                top, bottom = operand(a, Binding.PRODUCT), operand(b, Binding.POWER)
                if isinstance(a, Partial) or has_head(a, "/", "upstream"):
                    top = operand(a, Binding.POWER)
                return Piece(self.fraction(top, bottom), Binding.QUOTIENT)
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
                binding = self._piece(a).binding
                if binding < least or has_head(a, "@") and not is_scalar(a):
                    least = binding = Binding.ATOM  # its brackets are part of what is marked
                return Piece(self.marked(role, operand(a, least), labelled=bool(label)), binding)
        return None

    def _binary(
        self, a: Expression, between: list[str], b: Expression, binding: Binding, *, regroups: bool
    ) -> Piece:
        """`a sign b`. Unless the sign `regroups`, a like operation on its right keeps brackets."""
        product = binding == Binding.PRODUCT
        left = self._operand(a, Binding.NEGATIVE if product else binding)
        if product and has_head(a, "@", "*", "%") and not is_scalar(a) and self._mixes(a, between):
            left = self.fenced("()", left)
        right = self._operand(b, Binding(binding + (not regroups)))
        if binding == Binding.SUM and self._piece(b).binding == Binding.NEGATIVE:
            right = self.fenced("()", right)
        if product and self._piece(a).binding == Binding.NEGATIVE:
            binding = Binding.NEGATIVE
        return Piece(self.row(left, *between, right), binding)

    def _mixes(self, left: Expression, between: list[str]) -> bool:
        """Whether a matrix product meets a product entry by entry: their order matters."""
        assert isinstance(left, Call)
        if left.head == "*":
            return not any(map(is_scalar, left.arguments)) and between != [self.infix("⊙")]
        return between == [self.infix("⊙")]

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

    def _entries(self, array: Array) -> Piece:
        if array.ndim > 2:  # a stack of matrices, side by side
            return Piece(self.matrix([[self._entries(layer).source for layer in array]]))
        if array.ndim:
            rows = np.atleast_2d(array)
            return Piece(self.matrix([[self._entries(x).source for x in row] for row in rows]))
        text = format_number(int(array) if array.dtype == bool else array.item(), DIGITS)
        source, binding = self.numeral(text), Binding.ATOM
        if "e" in text:
            binding = Binding.PRODUCT
            if not self.flat:
                digits, exponent = text.split("e")
                power = self.script(self.numeral("10"), self.numeral(exponent), raised=True)
                source = self.row(self.numeral(digits), self.sign("×"), power)
        return Piece(source, Binding.NEGATIVE if text.startswith("−") else binding)


def _joins(factor: Expression) -> bool:
    """Whether a coefficient stands before this factor with no sign between: 2x, 3x², 2(a − b)."""
    match factor:
        case Symbol(name):
            return bool(_NAME.fullmatch(name)) and name != "e"
        case Call("**" | "T" | "*", (first, *_)):
            return _joins(first)
    return has_head(factor, "+", "-", "sqrt")
