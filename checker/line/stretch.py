"""The stretch of the backward pass that holds the mistake.

It starts after the last right gradients. It ends at the first value that is meant for a gradient
and is none: if the true one is put in its place, something further on comes right. A value that
is only half of a long formula fails that test.
"""

import ast
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..tracing.memory import Gather, View
from ..tracing.source import Site
from ..tracing.tape import Node, ancestors, in_order
from .matching import Match
from .trail import Trail

MAX_ENDS = 8  # statements that are tried as the end
MAX_MEANINGS = 12  # true gradients that are tried in the place of each


class Stretch(NamedTuple):
    """Some bad nodes, and a site in each of their statements that may be wrong."""

    nodes: set[Node]
    carriers: list[Site]  # they take a gradient in
    helpers: list[Site]  # they work out a slope or the like, from the forward pass
    inputs: list[Node]  # the right gradients that go in
    meant: Match | None  # what should come out, unless that is a weight's gradient


def find_stretch(trail: Trail) -> Stretch:
    """The shortest that explains a wrong gradient."""
    miss = next(_misses(trail), None)
    ends = [*([miss] if miss else []), *((claim.nodes, None) for claim in trail.wrong)]
    found = [_before(trail, *end) for end in ends]
    return min(found, key=lambda stretch: len(stretch.carriers) or np.inf)


def _misses(trail: Trail) -> Iterator[tuple[list[Node], Match]]:
    """The values that are meant for a gradient, each with the one that it should be."""
    last: dict[object, Node] = {}  # of each statement's first run
    for node in in_order((trail.bad - trail.served) & (trail.carrying or trail.failure.live)):
        if isinstance(node.function, Gather):
            last.setdefault((node.inputs[-1].site, node.shape), node)
        elif not _only_hands_on(trail, node):
            inner = last.setdefault(node.statement, node).site
            if inner and node.site and inner.expression in list(ast.walk(node.site.expression))[1:]:
                last[node.statement] = node
    for node in in_order(last.values())[:MAX_ENDS]:
        for match in _meanings(trail, node)[:MAX_MEANINGS]:
            truths = trail.gradients.arrays(match)[: len(trail.points_for(node))]
            for arrays in (truths, [g.T for g in truths])[: 1 + (truths[0].T.shape == node.shape)]:
                if trail.follows(node, node.index, [g.reshape(node.shape) for g in arrays], match):
                    yield [node], match


def _meanings(trail: Trail, node: Node) -> list[Match]:
    """The true gradients of this size, those nearest to the right ones that go in first."""
    given = {m.of for n in trail.good_inputs(ancestors([node], trail.bad)) for m in trail.good[n]}
    behind = ancestors(given, trail.forward) if given else trail.forward
    near = [m for m in trail.gradients.of_size(node.size) if (m.use or m.of) in behind]
    new = [match for match in near if match.of not in given or match not in trail.known]
    return sorted(new, key=lambda match: -(match.use or match.of).index)


def _before(trail: Trail, ends: list[Node], meant: Match | None) -> Stretch:
    nodes = ancestors(ends, trail.bad)
    steps = {node.statement for node in trail.failure.updates}
    proven = steps | {node.statement for node in trail.served | trail.forward}
    carriers = (nodes - trail.served) & (trail.carrying or trail.failure.live)
    working = {node for node in carriers if not _only_hands_on(trail, node)}
    working |= {_maker(n) for n in nodes & trail.carrying if isinstance(n.function, Gather)}
    sites = _sites(working or {node for node in carriers if node.statement not in steps})
    # A small function that has served well elsewhere was given the wrong thing here.
    has_a_call = sites and any(isinstance(n, ast.Call) for n in ast.walk(sites[-1].statement))
    lent = [s for s in sites if has_a_call and s.statement in proven and len(s.function.body) <= 3]
    known = proven | {site.statement for site in sites}
    helpers = {n for n in nodes & trail.failure.live - trail.carrying if n.statement not in known}
    return Stretch(
        nodes,
        [site for site in sites if site not in lent or site.function is sites[-1].function],
        _sites({node for node in helpers if trail.carrying and not trail.is_forward(node)}),
        trail.good_inputs(nodes),
        meant,
    )


def _sites(nodes: set[Node]) -> list[Site]:
    return list({node.statement: node.site for node in in_order(nodes) if node.site}.values())


def _only_hands_on(trail: Trail, node: Node) -> bool:
    """Whether a node only picks, scales or piles up what it is given, or is the optimizer's."""
    if not node.site or node.name in ("getitem", "copy", "array") or node in trail.stepping:
        return True
    if node.name in ("add", "sub"):
        shares = [{match.of for match in trail.good[p]} for p in node.inputs if p in trail.good]
        is_mixed = len(shares) == 2 and shares[0].isdisjoint(shares[1])
        piles = any(not np.any(p.value) or _maker(p).site is node.site for p in node.inputs)
        return piles and not is_mixed
    return trail.is_scaling(node)


def _maker(node: Node) -> Node:
    """The node itself, or for a view or an array that was filled, what was last put into it."""
    while isinstance(node.function, View | Gather):
        node = node.inputs[-1]
    return node
