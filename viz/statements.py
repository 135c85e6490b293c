"""A graph as the user wrote it: one statement for each variable that has a name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from ..autograd import Node
from .formulas.expressions import Expression, Symbol, rewrite, size
from .formulas.parsing import forward_formula
from .formulas.simplifying import tidy
from .formulas.vectors import lined_up_as
from .names import Names

LARGEST = 60  # parts of a formula. A longer one explains nothing.


def statements(nodes: Sequence[Node], names: Names, roots: Collection[Node]) -> list[list[Node]]:
    """The ops of each statement, oldest first. The last of them has the name.

    A nameless value that two statements use is a statement of its own.
    """
    users: dict[Node, set[Node]] = defaultdict(set)
    found: dict[Node, list[Node]] = defaultdict(list)
    for node in reversed([node for node in nodes if node.op]):
        named = node in names.chosen or node in roots or len(users[node]) != 1
        owner = node if named else next(iter(users[node]))
        found[owner].append(node)
        for parent in node.parents:
            users[parent].add(owner)
    return [ops[::-1] for ops in reversed(found.values())]


def formula_of(ops: Sequence[Node], names: Mapping[Node, str]) -> Expression | None:
    """The right side of a statement, or None if it is too long to read."""
    formula = spelt_out(forward_formula(ops[-1], names), ops[:-1], names)
    return formula and tidy(formula)


def spelt_out(
    formula: Expression, nameless: Sequence[Node], names: Mapping[Node, str]
) -> Expression | None:
    """The formula with each nameless value's own formula in place of its letter."""
    for node in reversed(nameless):
        put_in = partial(_put_in, Symbol(names[node]), forward_formula(node, names))
        formula = rewrite(formula, put_in)
        if size(formula) > LARGEST:
            return None
    return formula


def _put_in(letter: Symbol, own: Expression, part: Expression) -> Expression:
    """A rule may have laid the letter out as a row or a column, and its formula keeps that."""
    if part != letter:
        return part
    return own if own.shape == part.shape else lined_up_as(own, part) or own
