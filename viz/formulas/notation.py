"""What a format must be able to write, for formulas to be printed in it."""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta kappa mu nu xi pi rho sigma tau phi psi omega"
)
_LETTERS = {
    **{name: unicodedata.lookup(f"GREEK SMALL LETTER {name}") for name in _GREEK.split()},
    **{"lam": "λ", "lambda_": "λ"},
}
ONE_LETTER = re.compile(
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
        if name.endswith("′") and name[:-1]:  # the same tensor, after an update
            return self.row(self.name(name[:-1]), self.word("′"))
        if found := ONE_LETTER.fullmatch(name):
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
