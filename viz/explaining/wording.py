"""What a step says, in no format yet: sentences with formulas in them, and equations."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from ...autograd import Array, Outline
from ..formulas.expressions import Call, Expression, Partial, Symbol, Word, has_head, parts
from ..formulas.marking import unlabelled
from ..formulas.substitution import described, with_shapes, written_out
from ..formulas.text import text, width
from ..numbers import counted, format_shape

# The strings are our own plain words, which no format needs to escape. All that comes from the
# user, such as a name, is an Expression, which each notation escapes in its own way.
Sentence: TypeAlias = tuple[str | Expression, ...]

LINE = 66  # the columns that an equation should fit, on a terminal and on a slide


def say(template: str, *formulas: Expression) -> Sentence:
    """A sentence with a formula in place of each `{}`."""
    first, *rest = template.split("{}")
    return (first, *(part for pair in zip(formulas, rest, strict=True) for part in pair))


def not_listed(count: int, noun: str) -> tuple[Sentence, ...]:
    """A note on what a step leaves out, if it leaves out any."""
    return (say(f"Not listed: {counted(count, noun)}."),) if count else ()


def quoted(prose: str) -> Sentence:
    """A docstring's words as a sentence. Any that could be read as markup is set apart."""
    words = re.findall(r"`[^`]+`|\s+|[^\s`]+", " ".join(prose.split()))
    plain = re.compile(r"[A-Za-z0-9 ,.:;()'/-]+")
    return tuple(word if plain.fullmatch(word) else Word(word.strip("`")) for word in words)


def spell(sentence: Sentence, write: Callable[[Expression], str]) -> str:
    """A sentence in one format, given how that format writes a formula."""
    return "".join(part if isinstance(part, str) else write(part) for part in sentence)


def shown(value: Array, *, column: bool = False, brief: bool = False) -> Expression:
    """A value as an equation's last side, even one that the graph no longer holds."""
    if value is None:
        return Word("not computed")
    if type(value) is Outline:
        return Word(f"a {format_shape(value.shape)} array", shape=value.shape)
    if brief and value.ndim:
        return described(value)
    entries = written_out(value, column=column)
    return written_out(value, column=True) if type(entries) is Word else entries  # a long vector


@dataclass(frozen=True)
class Equation:
    """`left = … = …`. Each line holds some of the further sides."""

    left: Expression
    lines: tuple[tuple[Expression, ...], ...]

    @classmethod
    def of(cls, left: Expression, *groups: Iterable[Expression | None]) -> Equation:
        """Each group of sides starts a line, and runs on if it must. No side is said twice."""
        room = max(LINE - width(text(left)), LINE // 2)
        lines: list[tuple[Expression, ...]] = []
        said = {text(left)}
        for group in groups:
            used = room
            for side in filter(None, group):
                if (printed := text(side)) in said:
                    continue
                said.add(printed)
                used += width(printed) + len(" = ")
                if used > room:
                    lines.append(())
                    used = width(printed) + len(" = ")
                lines[-1] += (side,)
        return cls(left, tuple(lines))

    @property
    def sides(self) -> list[Expression]:
        """All that `left` equals, in order."""
        return [side for line in self.lines for side in line]


def if_it_fits(formula: Expression | None) -> Expression | None:
    """A formula with numbers in it, unless that has made it too wide to read."""
    return formula if formula and width(text(formula)) <= LINE else None


def shape_check(formula: Expression, shape: tuple[int, ...], result: Expression) -> Equation | None:
    """A result's shape and, for a product or a broadcast, why: `(2, 3) = (2, 1) · (1, 3)`."""
    calls = [part for part in parts(formula) if isinstance(part, Call)]
    shapes = {part.shape for part in parts(formula) if isinstance(part, Symbol | Partial)}
    operators = all(has_head(part, *"+-*/@T", "neg", "upstream", "local") for part in calls)
    telling = any(has_head(part, "@") for part in calls) or len(shapes - {()}) > 1
    worked = if_it_fits(with_shapes(unlabelled(formula))) if operators and telling else None
    if not worked and (not shape or type(result) is Word and result.shape):  # it says so itself
        return None
    return Equation.of(with_shapes(Symbol("", shape=shape)), [worked])


def side_by_side(equations: Iterable[Equation]) -> list[list[Equation]]:
    """Rows of equations, in which short ones such as `w = 2` share a row."""
    rows: list[list[Equation]] = []
    used = LINE
    for equation in equations:
        sides = [equation.left, *equation.sides]
        needed = sum(width(text(side)) + 3 for side in sides) if len(sides) == 2 else LINE
        if used + needed > LINE:
            rows.append([])
            used = 0
        rows[-1].append(equation)
        used += needed
    return rows
