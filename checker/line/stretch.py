"""The stretch of the backward pass that holds the mistake.

It starts after the last right gradients. It ends at the first value that is meant for a gradient
and is none: if the true one is put in its place, something further on comes right. A value that
is only half of a long formula fails that test.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..tracing.memory import Gather, View
from ..tracing.tape import Node, ancestors, in_order
from .matching import Match
from .trail import Trail

MAX_ENDS = 8  # statements that are tried as the end
MAX_MEANINGS = 12  # true gradients that are tried in the place of each


class Stretch(NamedTuple):
    """The statements that may be wrong, each with the last node that it made."""

    carriers: list[Node]  # they take a gradient in
    helpers: list[Node]  # they work out a slope or the like, from the forward pass
    inputs: list[Node]  # the right gradients that go in
    nodes: set[Node]
    meant: Match | None  # what should come out, unless that is a weight's gradient


def find_stretch(trail: Trail) -> Stretch:
    """The shortest that explains a wrong gradient."""
    found = [_before(trail, claim.nodes, None) for claim in trail.wrong]
    if end := next(_misses(trail), None):
        found.append(_before(trail, [end[0]], end[1]))
    return min(
        found,
        key=lambda s: (len(s.carriers) or np.inf, max((n.index for n in s.carriers), default=0)),
    )


def _misses(trail: Trail) -> Iterator[tuple[Node, Match]]:
    """The values that are meant for a gradient, each with the one that it should be."""
    last: dict[object, Node] = {}  # of each statement's first run
    seen, over = set(), set()
    for node in in_order(_unproven(trail) & (trail.carrying or trail.failure.live)):
        if isinstance(node.function, Gather):
            last.setdefault((node.inputs[-1].site, node.shape), node)
        elif node.site and not _only_hands_on(trail, node):
            statement = node.site.statement
            if node.site in seen:
                over.add(statement)
            elif statement not in over:
                last[statement] = node
            seen.add(node.site)
    for node in in_order(last.values())[:MAX_ENDS]:
        for match in _meanings(trail, node)[:MAX_MEANINGS]:
            truths = trail.gradients.arrays(match)[: len(trail.points_for(node))]
            for turn in (np.asarray, np.transpose)[
                : 1 + (truths[0].T.shape == node.shape[:2] != ())
            ]:
                if trail.follows(
                    node, node.index + 1, [turn(g).reshape(node.shape) for g in truths], match
                ):
                    yield node, match


def _meanings(trail: Trail, node: Node) -> list[Match]:
    """The true gradients of this size, those nearest to the right ones that go in first."""
    given = [m.of for n in trail.good_inputs(ancestors([node], trail.bad)) for m in trail.good[n]]
    behind = ancestors(given, trail.forward) if given else trail.forward
    missing = [
        m
        for m in trail.gradients.of_size(node.size)
        if m.of in behind and (m.of not in given or m not in trail.known)
    ]
    near = [m for m in missing if m.use is None or m.use in behind]
    return sorted(near, key=lambda match: -(match.use or match.of).index)


def _before(trail: Trail, ends: list[Node], meant: Match | None) -> Stretch:
    nodes = ancestors(ends, trail.bad)
    sited = [node for node in in_order(nodes & _unproven(trail)) if node.site]
    carriers = [node for node in sited if node in (trail.carrying or trail.failure.live)]
    working = [node for node in carriers if not _only_hands_on(trail, node)]
    filled = [_maker(n) for n in in_order(nodes & trail.carrying) if isinstance(n.function, Gather)]
    working = in_order({*working, *filled})
    steps = {n.site.statement for n in trail.failure.updates if n.site}
    working = working or [n for n in carriers if n.site and n.site.statement not in steps]
    proven = steps | {n.site.statement for n in (*trail.served, *trail.forward) if n.site}
    helpers = [
        node
        for node in sited
        if node in trail.failure.live and node not in trail.carrying and trail.carrying
        if node.site and node.site.statement not in proven and not _is_recomputed(trail, node)
    ]
    by_statement = _by_statement(working)
    # A small function that has served well elsewhere was given the wrong thing here.
    callers = {s: n for s, n in by_statement.items() if not (s in proven and _is_lent(n, working))}
    return Stretch(
        list((callers or by_statement).values()),
        [n for s, n in _by_statement(helpers).items() if s not in by_statement],
        trail.good_inputs(nodes),
        nodes,
        meant,
    )


def _unproven(trail: Trail) -> set[Node]:
    return trail.bad - trail.served


def _by_statement(nodes: list[Node]) -> dict[object, Node]:
    return {node.site.statement: node for node in nodes if node.site}


def _is_lent(node: Node, others: list[Node]) -> bool:
    """Whether a node is made by a small function, which the last of the `others` has called."""
    own, last = (
        n.site and n.site.source.function_around(n.site.statement) for n in (node, others[-1])
    )
    return own is not last and len(getattr(own, "body", ())) <= 3


def _is_recomputed(trail: Trail, node: Node) -> bool:
    """Whether the forward pass had the same value."""
    value = trail.values.array(node)
    return any(
        other.shape == node.shape and np.array_equal(trail.values.array(other), value)
        for other in trail.forward
        if other.name == node.name
    )


def _only_hands_on(trail: Trail, node: Node) -> bool:
    """Whether a node only picks, scales or piles up what it is given."""
    if isinstance(node.function, View | Gather) or node.name in ("getitem", "copy", "array"):
        return True
    if node.name in ("add", "sub"):
        shares = [{match.of for match in trail.good[p]} for p in node.inputs if p in trail.good]
        if len(shares) == 2 and shares[0].isdisjoint(shares[1]):
            return False  # they belong to two different values
        return any(not np.any(p.value) or _maker(p).site is node.site for p in node.inputs)
    return trail.is_scaling(node)


def _maker(node: Node) -> Node:
    """The node itself, or for a view or an array that was filled, what was last put into it."""
    while isinstance(node.function, View | Gather) or node.name == "getitem" and not node.shape:
        node = node.inputs[-1]
    return node
