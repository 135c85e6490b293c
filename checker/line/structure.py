"""Edits of whole statements, for slips in the order and the repetition of steps."""

import ast
import copy
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..tracing.source import Edit, Site
from ..tracing.tape import Node, ancestors, in_order
from .failure import Claim, ratio
from .stretch import Stretch
from .trail import Trail


class Guess(NamedTuple):
    """An edit that only a new run can judge."""

    edit: Edit
    why: str


def guesses(trail: Trail) -> Iterator[Guess]:
    """The edits for which the tape gives a reason."""
    yield from _uphill(trail)
    yield from _early_returns(trail)
    yield from _overwrites(trail)
    yield from _strides(trail)


def _uphill(trail: Trail) -> Iterator[Guess]:
    """An update with the wrong sign, of a gradient that has the sign of the others."""
    signs = {claim: _sign(trail, claim.gradient) for claim in trail.failure.claims}
    usual = {sign for claim, sign in signs.items() if claim.is_right} or {1}
    sites = {
        node.site: claim
        for node, claim in trail.failure.updates.items()
        if _is_negated(trail, claim) and (signs[claim] in usual or not signs[claim])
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
    for site in (node.site for node in stretch.carriers[:2]):
        if site and isinstance(site.statement, ast.AugAssign):
            for op in (ast.Add, ast.Sub, ast.Mult):
                if not isinstance(site.statement.op, op):
                    yield Guess(
                        _with_operator(site, site.statement, op()), "Its operator is the wrong one."
                    )
    yield from _signs(trail)
    yield from _short_loops(trail)


def _with_operator(site: Site, at: ast.AugAssign | ast.BinOp, op: ast.operator) -> Edit:
    new = copy.copy(at)
    new.op = op
    return Edit(site.source, at, ast.unparse(new))


def _signs(trail: Trail) -> Iterator[Guess]:
    """If all is right but for its sign: each statement where a sign turns, and the first."""
    if not all(_is_negated(trail, claim) for claim in trail.wrong):
        return
    seen = set()
    for moment in trail.moments:
        node, site = moment.node, moment.site
        if (
            node in trail.good
            and node not in trail.cleared
            and node.site
            and node.site.statement is site.statement
            and site not in seen
        ):
            before = ancestors(
                [node],
                {n for n in trail.behind if not n.site or n.site.statement is site.statement},
            )
            inputs = {p for n in before for p in n.inputs if p in trail.good and p not in before}
            if _sign(trail, node) not in {_sign(trail, part) for part in inputs} and isinstance(
                site.expression, ast.expr
            ):
                seen.add(site)
                text = ast.unparse(ast.UnaryOp(ast.USub(), site.expression))
                yield Guess(Edit(site.source, site.expression, text), "Its sign is wrong.")


def _is_negated(trail: Trail, claim: Claim) -> bool:
    return not claim.is_right and (ratio(claim.value(trail.values), claim.expected) or 0) < 0


def _sign(trail: Trail, node: Node | None) -> float:
    """That of a good node's factor, or else 0."""
    if node is None or node not in trail.good:
        return 0
    return np.sign(trail.factor(node, trail.good[node][0]))


def _short_loops(trail: Trail) -> Iterator[Guess]:
    """A loop that stops a round too early leaves a gradient out, with nothing wrong in it."""
    if any(
        node.site and node not in trail.failure.updates
        for node in trail.carrying
        if node.name not in ("add", "sub", "mul", "truediv")
    ):
        return
    sites = [node.site for node in reversed(trail.good) if node.site]
    for source, function in dict.fromkeys(
        (s.source, s.source.function_around(s.statement)) for s in sites
    ):
        for loop in (node for node in ast.walk(function) if isinstance(node, ast.For)):
            calls = [
                n
                for n in ast.walk(loop.iter)
                if isinstance(n, ast.Call) and ast.unparse(n.func) == "range"
            ]
            if not any(s.statement in ast.walk(loop) for s in set(sites) if s.source is source):
                continue
            for arguments in (call.args for call in calls):
                steps = "+" if len(arguments) == 1 else "-+" if len(arguments) == 2 else "+-"
                for bound, sign in zip(arguments, steps):
                    yield Guess(
                        Edit(source, bound, f"{ast.unparse(bound)} {sign} 1"),
                        "This loop leaves out a round, and with it a part of the gradient.",
                    )


def _early_returns(trail: Trail) -> Iterator[Guess]:
    sites = [m.site for m in trail.tape.moments if m.time > trail.start]
    sites += [node.site for node in trail.good if node.site]
    for source, function in dict.fromkeys(
        (s.source, s.source.function_around(s.statement)) for s in sites
    ):
        for loop in (node for node in ast.walk(function) if isinstance(node, ast.For | ast.While)):
            if isinstance(last := loop.body[-1], ast.Return):
                edit = Edit(source, last, ast.unparse(last), last.col_offset - loop.col_offset)
                yield Guess(
                    edit,
                    "This `return` is inside the loop, so the loop ends after its first round.",
                )


def _overwrites(trail: Trail) -> Iterator[Guess]:
    """An assignment to something that held a gradient which was never used."""
    used = trail.behind | trail.cleared
    moments = [
        m for m in trail.tape.moments if m.time > trail.start and m.node in trail.failure.live
    ]
    lost = {m.target for m in moments if m.node not in used and m.target}
    fed = trail.tape.descendants(trail.good)
    runs = Counter(m.site for m in moments if m.target in lost and m.node in fed)
    for site in runs:
        if isinstance(at := site.statement, ast.Assign) and at.value is site.expression:
            target = ast.unparse(at.targets[0])
            why = (
                f"This overwrites `{target}`, which already holds a share of the gradient. The "
                "shares must add up."
            )
            new = ast.BinOp(at.targets[0], ast.Add(), at.value)
            text = (
                f"{target} = {ast.unparse(new)}"
                if target.isidentifier()
                else f"{target} += {ast.unparse(at.value)}"
            )
            yield Guess(Edit(site.source, at, text), why)


def _strides(trail: Trail) -> Iterator[Guess]:
    """Where the forward pass multiplies a loop's counter by something, and the backward does
    not.
    """
    products = {}
    forward = (node.site for node in in_order(trail.forward) if node.site)
    for function, site in {s.source.function_around(s.statement): s for s in forward}.items():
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
        for stride in (
            sorted(products.values(), key=lambda n: isinstance(n, ast.Constant)) if names else []
        ):
            text = ast.unparse(
                _Scaled({n.id for n in names}, stride).visit(ast.parse(ast.unparse(at.value)))
            )
            yield Guess(
                Edit(site.source, at.value, text),
                "These positions are not those that the forward pass read: it moves in strides.",
            )


class _Scaled(ast.NodeTransformer):
    def __init__(self, counters: set[str], stride: ast.expr) -> None:
        self.counters, self.stride = counters, stride

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.BinOp(node, ast.Mult(), self.stride) if node.id in self.counters else node


def _counters(site: Site) -> set[str]:
    loops = (
        n for n in ast.walk(site.source.function_around(site.statement)) if isinstance(n, ast.For)
    )
    return {n.id for loop in loops for n in ast.walk(loop.target) if isinstance(n, ast.Name)}


def index_statements(site: Site) -> list[ast.Assign]:
    """The statements beside this one that work out the positions in its square brackets."""
    brackets = [node.slice for node in ast.walk(site.statement) if isinstance(node, ast.Subscript)]
    names = {n.id for index in brackets for n in ast.walk(index) if isinstance(n, ast.Name)}
    around = site.source.function_around(site.statement)
    return [
        node
        for node in ast.walk(around)
        if isinstance(node, ast.Assign)
        and node.lineno < site.statement.lineno
        and any(isinstance(n, ast.Name) and n.id in _counters(site) for n in ast.walk(node.value))
        and any(
            isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store) and n.id in names
            for n in ast.walk(node.targets[0])
        )
    ]
