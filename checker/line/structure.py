"""Edits of whole statements, for slips in the order and the repetition of steps."""

import ast
import copy
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..tracing.source import Edit, Site, Source
from ..tracing.tape import Moment, Node, ancestors, in_order
from .stretch import Stretch
from .trail import Trail

OVERWRITES = (
    "This overwrites `{}`, which already holds a share of the gradient. The shares must add up."
)


class Guess(NamedTuple):
    """An edit that only a new run can judge."""

    edit: Edit
    why: str


def guesses(trail: Trail) -> Iterator[Guess]:
    """The edits for which the tape gives a reason."""
    yield from _uphill(trail)
    yield from _unused(trail)
    yield from _early_returns(trail)
    yield from _overwrites(trail)
    yield from _forgotten_totals(trail)
    yield from _strides(trail)


def _uphill(trail: Trail) -> Iterator[Guess]:
    """An update with the wrong sign, of a gradient that has the sign of the others."""
    signs = {
        claim: next(filter(None, (_sign(trail, node) for node in claim.gradients)), 0)
        for claim in trail.failure.claims
    }
    usual = {sign for claim, sign in signs.items() if claim.is_right and sign} or {1}
    sites = {
        node.site: claim
        for node, claim in trail.failure.updates.items()
        if claim in trail.negated and signs[claim] in usual
    }
    for site, claim in sites.items():
        if site and isinstance(at := site.expression, ast.AugAssign | ast.BinOp):
            other = ast.Sub() if isinstance(at.op, ast.Add) else ast.Add()
            why = (
                f"The gradient is right, but this step takes {claim.name} the wrong way along it, "
                "so the loss goes up."
            )
            yield Guess(_with_operator(site, at, other), why)


def last_guesses(trail: Trail, stretch: Stretch) -> Iterator[Guess]:
    """Those that are tried only if no edit of an expression has helped."""
    for site in stretch.carriers[:2]:
        if isinstance(site.statement, ast.AugAssign):
            for op in (ast.Add, ast.Sub, ast.Mult):
                if not isinstance(site.statement.op, op):
                    yield Guess(
                        _with_operator(site, site.statement, op()), "Its operator is the wrong one."
                    )
    yield from _signs(trail)
    if not (stretch.carriers and stretch.inputs):
        yield from _short_loops(trail)


def _with_operator(site: Site, at: ast.AugAssign | ast.BinOp, op: ast.operator) -> Edit:
    new = copy.copy(at)
    new.op = op
    return Edit(site.source, at, ast.unparse(new))


def _signs(trail: Trail) -> Iterator[Guess]:
    """If all is right but for its sign: where a sign turns, and the slope that turns it."""
    if trail.negated != trail.wrong:
        return
    makers = {
        m.node: m.site for m in reversed(trail.moments) if m.node.statement is m.site.statement
    }
    turning, first = [], []
    for node in in_order(makers.keys() & trail.good.keys() - trail.stepping):
        own = ancestors([node], {n for n in trail.behind if n.statement in (None, node.statement)})
        inputs = in_order({part for n in own for part in n.inputs} - own)
        signs = {_sign(trail, part) for part in inputs} - {0}
        if _sign(trail, node) not in signs:
            slopes = [
                p for p in inputs if p in makers and not (p in trail.good or p in trail.forward)
            ]
            (turning if signs else first).extend(makers[n] for n in (*slopes, node))
    for site in dict.fromkeys(turning + first):
        if isinstance(at := site.expression, ast.BinOp) and isinstance(at.op, ast.Sub):
            options = [ast.BinOp(at.right, at.op, at.left), ast.BinOp(at.left, ast.Add(), at.right)]
        else:
            options = [ast.UnaryOp(ast.USub(), at)] if isinstance(at, ast.expr) else []
        for new in options:
            yield Guess(Edit(site.source, at, ast.unparse(new)), "Its sign is wrong.")


def _sign(trail: Trail, node: Node) -> float:
    """That of a good node's factor, or else 0."""
    return np.sign(trail.factor(node, trail.good[node][0])) if node in trail.good else 0


def _unused(trail: Trail) -> Iterator[Guess]:
    """A gradient that is worked out, while a call is handed the one that it was made from."""
    idle = trail.good.keys() - trail.behind - trail.cleared
    targets = {m.site: m.target for m in trail.tape.moments if m.node in idle}
    for site, target in reversed(targets.items()):
        new, at = (target or ast.unparse(site.statement)).split("[")[0], site.statement.lineno
        scopes = (m.scope for m in trail.tape.moments if m.site.function is site.function)
        stale = {
            k
            for scope in scopes
            for k, x in (scope or {}).items()
            if type(x) is Node and x in trail.last_good
        }
        calls = (n for n in ast.walk(site.function) if isinstance(n, ast.Call) and n.lineno > at)
        for call in sorted(calls, key=lambda call: call.lineno)[:1] if new.isidentifier() else ():
            for old in call.args:
                if isinstance(old, ast.Name) and old.id in stale - {new}:
                    why = f"`{old.id}` is the gradient before line {at}, whose result is not used."
                    yield Guess(Edit(site.source, old, new), why)


def _loops(trail: Trail) -> Iterator[tuple[Source, ast.For | ast.While]]:
    """Those of the functions that compute a right gradient, or that run after one has."""
    since = min((node.index for node in trail.good), default=0)
    sites = [node.site for node in reversed(trail.good) if node.site]
    sites += [moment.site for moment in trail.tape.moments if moment.time > since]
    statements = {site.statement for site in sites}
    for source, function in dict.fromkeys((site.source, site.function) for site in sites):
        for loop in (node for node in ast.walk(function) if isinstance(node, ast.For | ast.While)):
            if not statements.isdisjoint(ast.walk(loop)):
                yield source, loop


def _short_loops(trail: Trail) -> Iterator[Guess]:
    for source, loop in _loops(trail):
        for call in ast.walk(getattr(loop, "iter", loop)):
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "range" and call.args:
                for bound, sign in zip(call.args, ("+", "-+", "+-")[len(call.args) - 1]):
                    why = "This loop leaves out a round, and with it a part of the gradient."
                    yield Guess(Edit(source, bound, f"{ast.unparse(bound)} {sign} 1"), why)


def _early_returns(trail: Trail) -> Iterator[Guess]:
    for source, loop in _loops(trail):
        if isinstance(last := loop.body[-1], ast.Return):
            edit = Edit(source, last, ast.unparse(last), last.col_offset - loop.col_offset)
            why = "This `return` is inside the loop, so the loop ends after its first round."
            yield Guess(edit, why)


def _overwrites(trail: Trail) -> Iterator[Guess]:
    """An assignment to something that held a gradient which was never used."""
    moments = [
        m for m in trail.tape.moments if m.time > trail.start and m.node in trail.failure.live
    ]
    unused = [m for m in moments if m.target and m.node not in trail.behind]
    # What a statement only copies may well serve a right gradient, and still be lost to this one.
    lost = {
        _place(m): m.time
        for m in reversed(unused)
        if m.node not in trail.cleared
        or (m.node in trail.good and isinstance(m.site.expression, ast.Subscript))
    }
    fed = trail.tape.descendants(trail.good) & trail.behind
    runs = {
        m.site: m.target or ""
        for m in moments
        if m.node in fed and m.time >= lost.get(_place(m), np.inf)
    }
    for site in sorted(runs, key=lambda site: runs[site].isidentifier()):  # `dx[i] = ...` first
        if isinstance(at := site.statement, ast.Assign) and at.value is site.expression:
            target = ast.unparse(at.targets[0])
            sign = f"= {target} +" if target.isidentifier() else "+="
            text = ast.unparse(ast.parse(f"{target} {sign} ({ast.unparse(at.value)})"))
            yield Guess(Edit(site.source, at, text), OVERWRITES.format(target))


def _place(moment: Moment) -> object:
    """Where a value is stored. A name in another function, or of another shape, is another."""
    is_local = (moment.target or "").isidentifier()
    return (moment.target, moment.site.function, moment.node.shape) if is_local else moment.target


def _forgotten_totals(trail: Trail) -> Iterator[Guess]:
    """The same slip in a list: `totals = [share for total, share in zip(totals, shares)]`."""
    sites = {m.site.function: m.site for m in trail.moments}
    for source, at in ((site.source, n) for f, site in sites.items() for n in ast.walk(f)):
        match at:
            case ast.Assign([target], ast.ListComp(ast.Name() as kept, [loop])) if isinstance(
                loop.target, ast.Tuple
            ) and isinstance(loop.iter, ast.Call):
                name = ast.unparse(target)
                for total, whole in zip(loop.target.elts, loop.iter.args):
                    if ast.unparse(whole) == name and ast.unparse(total) != kept.id:
                        edit = Edit(source, kept, f"{ast.unparse(total)} + {kept.id}")
                        yield Guess(edit, OVERWRITES.format(name))


def _strides(trail: Trail) -> Iterator[Guess]:
    """Where the forward pass multiplies a loop's counter by something, and the backward does
    not.
    """
    products = {}
    forward = (node.site for node in in_order(trail.forward) if node.site)
    for function, site in {s.function: s for s in forward}.items():
        counters = _counters(site)
        for node in ast.walk(function):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
                for counter, stride in [(node.left, node.right), (node.right, node.left)]:
                    if isinstance(counter, ast.Name) and counter.id in counters:
                        products[ast.unparse(stride)] = stride
    sites = dict.fromkeys(node.site for node in in_order(trail.carrying) if node.site)
    positions = {at: user for user in sites for at in index_statements(user)}
    for at, site in positions.items():
        names = [
            n for n in ast.walk(at.value) if isinstance(n, ast.Name) and n.id in _counters(site)
        ]
        for stride in sorted(products, key=str.isdigit) if names else ():
            counters = "|".join(name.id for name in names)
            text = re.sub(rf"\b({counters})\b", rf"\1 * {stride}", ast.unparse(at.value))
            why = "These positions are not those that the forward pass read: it moves in strides."
            yield Guess(Edit(site.source, at.value, text), why)


@functools.lru_cache(maxsize=64)
def _counters(site: Site) -> set[str]:
    loops = (n for n in ast.walk(site.function) if isinstance(n, ast.For))
    return {n.id for loop in loops for n in ast.walk(loop.target) if isinstance(n, ast.Name)}


def index_statements(site: Site) -> list[ast.Assign]:
    """The statements beside this one that work out the positions in its square brackets."""
    brackets = [node.slice for node in ast.walk(site.statement) if isinstance(node, ast.Subscript)]
    names = {n.id for index in brackets for n in ast.walk(index) if isinstance(n, ast.Name)}
    return [
        node
        for node in ast.walk(site.function)
        if isinstance(node, ast.Assign)
        and node.lineno < site.statement.lineno
        and any(isinstance(n, ast.Name) and n.id in _counters(site) for n in ast.walk(node.value))
        and any(
            isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store) and n.id in names
            for n in ast.walk(node.targets[0])
        )
    ]
