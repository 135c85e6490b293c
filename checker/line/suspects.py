"""The statements in which edits are tried, and the one that has lost a slope."""

import ast
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..tracing.memory import View
from ..tracing.source import Site
from ..tracing.tape import Moment, Node
from .edits import insertions, other_shares, other_slopes, replacements
from .matching import Match
from .stretch import Stretch
from .trail import Trail

MAX_SUSPECTS = 10
PLACES = (ast.Name, ast.Subscript, ast.Attribute)


class LostSlope(NamedTuple):
    """`moment` has the gradient of `after`, and all comes right if it has that of `before`."""

    moment: Moment
    before: Node
    after: Node
    is_computed: bool  # the code does go on to the gradient of `before`, but takes the wrong one


def lost_slope(trail: Trail) -> LostSlope | None:
    """Try each last good gradient as it would be after one more elementwise step back."""
    for node in trail.last_good[:MAX_SUSPECTS]:
        products = [
            n
            for n in trail.carrying
            if node in n.inputs and n.name in ("mul", "multiply", "assign")
        ]
        factors = {part for product in products for part in product.inputs}
        has_a_slope = bool(factors & trail.bad & trail.failure.live - trail.carrying)  # a wrong one
        if has_a_slope or not trail.is_whole(node) or not (moment := _last_holder(trail, node)):
            continue
        for match in trail.good[node][:2]:
            for before in trail.steps_before(match.of):
                if (wanted := Match(before, None)) not in trail.good[node] and trail.follows(
                    moment.node, moment.time, trail.true_values(before, node, match)
                ):
                    later = trail.tape.descendants([moment.node]) & trail.good.keys()
                    is_computed = any(wanted in trail.good[n] for n in later)
                    return LostSlope(moment, before, match.of, is_computed)
    return None


def rounds(trail: Trail, stretch: Stretch, lost: LostSlope | None) -> list[tuple[Moment, Any]]:
    """Which kind of edit to try in which statement, the likeliest first."""
    inside = _few(m for m in trail.moments if m.node in stretch.nodes)
    bodies = [m for m in inside if any(m.site.statement is s.statement for s in stretch.helpers)]
    users = sorted(
        (m for m in inside if m not in bodies), key=lambda m: m.node not in trail.carrying
    )
    # A value of the forward pass may have been stored wrongly, or fetched wrongly.
    taken = trail.taken_by(stretch.nodes)
    handed = _few(m for m in trail.moments if m.node in taken and _is_a_place(m))[::-1]
    since = min((node.index for node in stretch.inputs), default=0)
    fetches = [m for m in handed if (m.target or "").isidentifier() and m.time > since]
    bodies += [
        m
        for m in handed
        if isinstance(m.site.statement, ast.Return)
        and m.site.statement.value is m.site.expression
        and m.time > since > 0
    ]
    holding = _few(m for n in trail.last_good[:MAX_SUSPECTS] if (m := _last_holder(trail, n)))
    others = [
        m for m in trail.moments if m.node not in trail.forward and m.node not in trail.cleared
    ]
    uncleared = _few(m for m in others if m.node in trail.good and not passes_on(m))
    rest = _few(m for m in others if not trail.carrying or m.node in trail.good or not passes_on(m))
    has_lost = lost.moment.site.statement if lost and not lost.is_computed else None
    losing = _few(m for m in trail.moments if m.site.statement is has_lost)
    partial = _few(
        m for n in stretch.inputs if not trail.is_whole(n) if (m := _last_holder(trail, n))
    )
    # A constant factor can be put in at any later step too, but it was lost at the first.
    lacking = [*uncleared, *holding] if trail.is_only_scaled else [*users[:3], *holding, *uncleared]
    kinds = [
        (_few([lost.moment] if lost and has_lost else []), insertions),
        (partial, other_shares),
        ([*losing, *fetches, *users, *handed, *bodies], replacements),
        (bodies or users, other_slopes),
        ([*uncleared, *holding, *rest], replacements),
        ([] if bodies or has_lost else lacking, insertions),
    ]
    return list(dict.fromkeys((moment, kind) for moments, kind in kinds for moment in moments))


def rivals(trail: Trail, stretch: Stretch) -> list[Site]:
    """The statements that fetch or rearrange what the stretch takes in. Either may go wrong."""
    since = min((node.index for node in stretch.inputs), default=len(trail.tape.nodes))
    taken = {part for node in stretch.nodes for part in node.inputs} & trail.forward
    fetches = _few(
        m
        for m in trail.moments
        if m.node in taken and m.time > since and isinstance(m.site.expression, ast.Subscript)
    )
    # Values are matched entry by entry, so a gradient in the wrong shape still counts as right.
    reshaped = {
        node
        for node in stretch.inputs
        if node.size > 1 and all(node.shape != match.of.shape for match in trail.good[node])
    }
    makers = {m.node: m for m in reversed(trail.moments) if m.node in reshaped}
    return [moment.site for moment in (*fetches, *makers.values())]


def _few(moments: Iterable[Moment]) -> list[Moment]:
    """Each statement's first two runs: the first may have zeros that hide the mistake."""
    kept: list[Moment] = []
    for moment in dict.fromkeys(m for m in moments if m.scope):
        if len(kept) < MAX_SUSPECTS and sum(m.site is moment.site for m in kept) < 2:
            kept.append(moment)
    return kept


def _last_holder(trail: Trail, node: Node) -> Moment | None:
    """The last statement through which `node` reaches all the bad nodes that take it."""
    takers = {node, *(n for n in trail.behind if not n.site and node in n.inputs)}
    users = [n for n in trail.bad if n.site and not takers.isdisjoint(n.inputs)]
    statements = {user.statement for user in users}
    mentions = [{ast.unparse(n) for n in ast.walk(s) if isinstance(n, PLACES)} for s in statements]
    if isinstance(node.function, View) and node.inputs[0] in trail.good:
        node = node.inputs[0]
    used = min((user.index for user in users), default=len(trail.tape.nodes))
    holders = [m for m in trail.moments if m.node is node and m.time <= used]

    def is_on_the_way(moment: Moment) -> bool:
        earlier = [node.site, *(m.site for m in holders[: holders.index(moment)])]
        if (
            any(s and s.function is moment.site.function for s in earlier)
            and moment.target
            and _is_a_place(moment)
        ):  # as in `dz = da`
            return all(moment.target in names for names in mentions)
        return not passes_on(moment)

    return ([m for m in holders if is_on_the_way(m)] or holders or [None])[-1]


def _is_a_place(moment: Moment) -> bool:
    return isinstance(moment.site.expression, PLACES)


def passes_on(moment: Moment) -> bool:
    """Whether a statement only stores, fetches or returns what another has made."""
    site, made = moment.site, moment.node.site
    if not made or made.statement is site.statement:
        return False
    if isinstance(site.statement, ast.Return) and (
        site.statement.value is not site.expression or made.function is site.function
    ):
        return True
    is_stored = isinstance(site.statement, ast.Expr) or not (moment.target or "x").isidentifier()
    return is_stored or isinstance(site.expression, ast.Call | ast.Subscript | ast.Attribute)
