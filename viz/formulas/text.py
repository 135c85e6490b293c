"""Formulas as Unicode text, for the terminal. A matrix makes a formula several lines tall."""

import re
import unicodedata
from functools import lru_cache

from ..numbers import SUBSCRIPTS, SUPERSCRIPTS
from .typesetting import Typesetter


class Text(Typesetter):
    """Each piece is a string, whose lines are equally long."""

    flat = True

    def word(self, text: str) -> str:
        # A line break or a terminal's escape code in a name is shown, not obeyed.
        return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)

    def name(self, name: str) -> str:
        return self.word(name)

    def letter(self, letter: str, *, hat: bool = False) -> str:
        return letter

    def numeral(self, text: str) -> str:
        return text

    def sign(self, sign: str) -> str:
        return ", " if sign == "," else sign

    def infix(self, sign: str) -> str:
        return f" {sign} "

    def ones(self, shape: tuple[int, ...]) -> str:
        return f"ones({', '.join(map(str, shape))})"

    def indicator(self, condition: str) -> str:
        return self.fenced("[]", condition)

    def row(self, *pieces: str) -> str:
        if "\n" not in (line := "".join(pieces)):
            return line
        blocks = [piece.split("\n") for piece in pieces]
        height = max(map(len, blocks))
        columns = []
        for lines in blocks:
            blank, above = " " * width(lines[0]), (height - 1) // 2 - (len(lines) - 1) // 2
            columns.append([blank] * above + lines + [blank] * (height - above - len(lines)))
        return "\n".join(map("".join, zip(*columns)))

    def fenced(self, fences: str, inside: str) -> str:
        return self.row(fences[0], inside, fences[1])

    def fraction(self, top: str, bottom: str) -> str:
        return self.row(top, " / " if "\n" in top + bottom else "/", bottom)

    def script(self, base: str, script: str, *, raised: bool) -> str:
        if re.fullmatch(r"−?[0-9]+|⊤", script):
            small = script.translate(SUPERSCRIPTS if raised else SUBSCRIPTS)
            return self.row(base, small + f"\n{' ' * len(small)}" * base.count("\n"))
        return self.row(
            base, "^", self.fenced("()", script) if re.search("[ −/]", script) else script
        )

    def root(self, inside: str) -> str:
        return self.row("√", inside)

    def matrix(self, rows: list[list[str]]) -> str:
        widths = [max(map(width, column)) for column in zip(*rows)]
        padded = [[" " * (n - width(cell)) + cell for cell, n in zip(row, widths)] for row in rows]
        spaced = [[piece for cell in row for piece in ("  ", cell)][1:] for row in padded]
        lines = "\n".join(self.row(*row) for row in spaced).split("\n")
        if len(lines) == 1:
            return f"[{lines[0]}]"
        edges = ["⎡⎤", *["⎢⎥"] * (len(lines) - 2), "⎣⎦"]
        return "\n".join(left + line + right for (left, right), line in zip(edges, lines))


@lru_cache(4096)
def width(piece: str) -> int:
    """The terminal columns that a piece takes."""
    line = [c for c in piece.partition("\n")[0] if not unicodedata.combining(c)]
    return len(line) + sum(unicodedata.east_asian_width(c) in "WF" for c in line)


text = Text()
