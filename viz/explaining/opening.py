"""Opening fused ops: a copy of the graph in which each is replaced by the steps it is made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...autograd import InputError, Node, Outline, Recording, history, mode, tracing, wrap
from ..formulas.parsing import spoken_name
from ..formulas.rules import or_zeros
from ..replay import runnable


@dataclass
class Opened:
    """The copy. The leaves are the graph's own; the original graph is not changed."""

    twins: dict[Node, Node] = field(default_factory=dict)  # each node's place in the copy
    origins: dict[Node, Node] = field(default_factory=dict)  # an opened op, by its last step
    left_closed: set[Node] = field(default_factory=set)  # their inputs were too large to be kept

    def among(self, copies: dict[Node, Node]) -> Opened:
        """The same facts, for a further copy that has some of the nodes."""
        return Opened(
            {node: copies[twin] for node, twin in self.twins.items() if twin in copies},
            {copies[twin]: node for twin, node in self.origins.items() if twin in copies},
            {copies[twin] for twin in self.left_closed if twin in copies},
        )


def open_fused(nodes: Sequence[Node], which: bool | str | Iterable[str]) -> Opened:
    """Copy `nodes`, oldest first, and open all the fused ops or those that `which` names."""
    names = set() if isinstance(which, bool) else {which} if isinstance(which, str) else set(which)
    opened, seen = Opened(), set()

    def wanted(node: Node) -> bool:
        if node.op.fused and node.plan:
            seen.add(spoken_name(node.op))
            return which is True or spoken_name(node.op) in names
        return False

    _copy_into(opened, opened.twins, nodes, wanted)
    if unknown := sorted(map(str, names - seen)):
        choice = f"Choose from {', '.join(sorted(seen))}." if seen else "It has no fused op at all."
        raise InputError(f"this graph has no fused op {unknown[0]!r} to open. {choice}")
    return opened


def _copy_into(
    opened: Opened, twins: dict[Node, Node], nodes: Iterable[Node], wanted: Callable[[Node], bool]
) -> None:
    for node in nodes:
        if node.op is None:
            twins[node] = node
            continue
        parents = tuple(parent and twins.get(parent, parent) for parent in node.parents)
        to_open = wanted(node)
        if to_open and (steps := _steps_of(node, parents)):
            inner: dict[Node, Node] = {}
            _copy_into(opened, inner, steps, wanted)  # a step may be fused in its turn
            twin = twins[node] = inner[steps[-1]]
            twin.hooks, twin.grad, twin.name = node.hooks, node.grad, node.name
            opened.origins[twin] = node
            continue
        twin = Node(node.op, parents, node.values, node.options, node.plan, node.cache)
        twins[node], twin.scope, twin.name = twin, node.scope, node.name
        twin.hooks, twin.grad = node.hooks, node.grad
        if to_open:
            opened.left_closed.add(twin)


def _steps_of(node: Node, parents: tuple[Node | None, ...]) -> list[Node]:
    """The nodes that the op's forward makes when it runs on Tensors, oldest first.

    There are none if going back through them would take an array that the graph has not kept.
    """
    inputs = [
        value if parent is None else wrap(or_zeros(value), parent)
        for parent, value in zip(parents, node.values)
    ]
    scope, mode.scope = mode.scope, node.scope
    try:
        with tracing() as trace, Recording(True), np.errstate(all="ignore"):
            last = node.op.forward(*inputs, **node.options).node
    finally:
        mode.scope = scope
    if last not in trace.nodes:
        return []
    steps = [step for step in history(last, since=trace.nodes[0].order) if step.op]

    # What was computed from stand-in zeros is not known either.
    unknown = {parent for parent, value in zip(parents, node.values) if type(value) is Outline}
    for step in steps:
        if unknown.intersection(step.parents):
            unknown.add(step)
        holders = zip((*step.parents, step), step.values)
        step.values = tuple(Outline(x) if holder in unknown else x for holder, x in holders)
    last.values = (*last.values[:-1], node.values[-1])
    return steps if all(runnable(x) is (x.plan and x.op.plan(x.plan.needs)) for x in steps) else []
