"""Dividing a large graph into few enough parts to tell: by module, or else into stretches."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from ....autograd import Node, Scope
from ...formulas.expressions import Word
from ...names import Names
from ...numbers import counted
from ...scopes import calls_of
from ..wording import Sentence, say

MOST_PARTS = 24
_FEW = 8  # parts
_LONG = 40  # ops
_STRETCHES = 8


@dataclass
class Part:
    """Ops that are told together, oldest first."""

    nodes: list[Node]
    name: Sentence
    calls: int = 1  # of one module

    @property
    def title(self) -> Sentence:
        """The name, and how many times the module ran."""
        return self.name if self.calls == 1 else (*self.name, f", called {self.calls:,} times")


def divide(ops: list[Node], names: Names) -> list[Part]:
    """The ops by module. Where a few parts hold them all, as in a loop, the longest is cut up."""
    parts = _by_module(ops, names)
    longest = max(parts, key=lambda part: len(part.nodes))
    if len(parts) > _FEW or len(longest.nodes) < _LONG:
        return parts
    prefix = (*longest.title, ": ") if longest.nodes[0].scope else ()
    parts = [part for part in parts if part is not longest] + _stretches(
        longest.nodes, prefix, names
    )
    return sorted(parts, key=lambda part: -part.nodes[-1].order)


def _by_module(ops: list[Node], names: Names) -> list[Part]:
    """The finest division into modules that is short enough to read."""
    calls = calls_of(ops)
    callers = {scope.parent for scope in names.scopes}
    best: list[Part] = []
    for depth in range(1, max(map(len, calls.values())) + 2):
        paths = [calls[node.scope][:depth] for node in ops]
        parts = []
        for path, run in groupby(zip(paths, ops), lambda pair: pair[0]):
            between = 0 < len(path) < depth and path[-1] in callers
            parts.append(Part([node for _, node in run], _name(path, names, between=between)))
        if len(parts) > MOST_PARTS:
            return best if len(best) > 3 else _shortened(_merged(parts))
        best = parts
    return best


def _name(path: Sequence[Scope], names: Names, *, between: bool) -> Sentence:
    """What to call a module, or the ops that lie `between` the modules inside it."""
    if not path:
        return say("the ops outside any module")
    name, kind = names.scopes[path[-1]], path[-1].label
    module = Word(name if name == kind.lower() else f"{name} ({kind})")
    return say("the ops of {} itself" if between else "{}", module)


def _merged(parts: list[Part]) -> list[Part]:
    """One part for all the calls of a module, as in a recurrent network."""
    merged: dict[Sentence, Part] = {}
    for part in parts:
        if (first := merged.setdefault(part.name, part)) is not part:
            first.nodes += part.nodes
            first.calls += 1
    return sorted(merged.values(), key=lambda part: -part.nodes[-1].order)


def _shortened(parts: list[Part]) -> list[Part]:
    """The first parts and the last, with one for all those between."""
    if len(parts) <= MOST_PARTS:
        return parts
    ends = MOST_PARTS // 4
    middle = parts[ends:-ends]
    nodes = sorted((node for part in middle for node in part.nodes), key=lambda node: -node.order)
    return [*parts[:ends], Part(nodes, say(counted(len(middle), "more module"))), *parts[-ends:]]


def _stretches(ops: list[Node], prefix: Sentence, names: Names) -> list[Part]:
    """Runs of about equal length. Each ends where few values are carried on, such as between two
    time steps, and if it can at a variable of the user's."""
    last_use = {parent: at for at, node in enumerate(ops) for parent in node.parents}
    dropped = Counter(last_use[node] for node in ops if node in last_use)
    carried = list(accumulate((node in last_use) - dropped[at] for at, node in enumerate(ops)))
    length, parts, start = math.ceil(len(ops) / _STRETCHES), [], 0
    while start < len(ops):
        ends = range(min(start + length, len(ops)), min(start + length * 3 // 2, len(ops)) + 1)
        end = min(ends, key=lambda end: (carried[end - 1], ops[end - 1] not in names.chosen))
        span = f"op {end:,}" if end == start + 1 else f"ops {start + 1:,} to {end:,}"
        parts.append(Part(ops[start:end], (*prefix, span)))
        start = end
    return parts
