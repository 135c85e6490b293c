"""A unit is what gets one box of a picture: an op, or many ops folded together.

A fold is always a stretch of units that ran one after another, so folding makes no cycles.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from ....autograd import Node, Scope
from ...scopes import Calls, common

LAYER = 3  # a module with no more ops than this, and no modules inside, is a plain layer


@dataclass(eq=False, slots=True)
class Unit:
    """One op; the ops behind one variable; a closed module; a repeat; or a graph's middle."""

    kind: Literal["op", "statement", "module", "repeat", "middle"]
    nodes: list[Node]
    calls: Calls
    key: Hashable  # equal for units that do the same
    module: Scope | None = None
    parts: list[Unit] = field(default_factory=list)  # what a repeat or a middle is made of
    times: int = 1  # how many rounds a repeat holds
    total: int = 1  # and how many there are, with those drawn beside it
    strip: int = 0  # of a picture that wraps

    @property
    def is_fold(self) -> bool:
        """Whether the unit's box keeps its own parameters out of sight."""
        return self.kind not in ("op", "statement")

    def closed_modules(self) -> list[Unit]:
        """The closed modules that this unit is, or holds."""
        return [self] if self.module else [m for part in self.parts for m in part.closed_modules()]


def units_at(ops: list[Node], calls: dict[Scope | None, Calls], depth: int) -> list[Unit]:
    """The ops, with each module that lies inside `depth` others closed into one unit.

    If anything is closed, so are the plain layers: a Linear should not dwarf the block beside it.
    """
    counts = Counter(node.scope for node in ops)
    layers: set[Scope] = set()
    if any(len(calls[scope]) > depth for scope in counts):
        parents = {outer for scope in counts for outer in calls[scope][:-1]}
        layers = {s for s, count in counts.items() if s and count <= LAYER} - parents

    def closed_in(node: Node) -> Scope | None:
        chain = calls[node.scope]
        return chain[depth] if len(chain) > depth else node.scope if node.scope in layers else None

    units = []
    for module, group in groupby(ops, closed_in):
        nodes = list(group)
        if module:  # without its views, a call is the same whichever of its results are used
            key = hash((module.label, *(_key(node) for node in nodes if not node.op.view)))
            chain = calls[nodes[0].scope]
            units.append(Unit("module", nodes, chain[: chain.index(module)], key, module))
        else:
            units += [Unit("op", [node], calls[node.scope], _key(node)) for node in nodes]
    return units


def statement_units(statements: list[list[Node]]) -> list[Unit]:
    """A unit for each variable that has a name."""
    return [
        Unit("statement" if ops[1:] else "op", ops, (), hash(tuple(map(_key, ops))))
        for ops in statements
    ]


def merged(kind: Literal["repeat", "middle"], parts: list[Unit], times: int, total: int) -> Unit:
    """One unit that stands for `parts`."""
    nodes = [node for part in parts for node in part.nodes]
    key = hash((kind, times, *(part.key for part in parts[: len(parts) // times])))
    return Unit(kind, nodes, common(part.calls for part in parts), key, None, parts, times, total)


def _key(node: Node) -> Hashable:
    return node.op, id(node.code), node.offset, node.scope and node.scope.label
