"""Edits of whole statements, for slips in the order and the repetition of steps."""

import ast
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ..tracing.source import Edit, Site
from ..tracing.tape import in_order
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
    updates = {node: claim for node, claim in trail.failure.updates.items() if node.site}
    usual = {node.name for node, claim in updates.items() if claim.is_right} or {"sub"}
    seen = set()
    for node, claim in updates.items():
        if claim.is_right or node.name in usual or not node.site or node.site in seen:
            continue
        seen.add(node.site)
        why = (
            f"The gradient is right, but this step takes {claim.name} the wrong way along it, "
            "so the loss goes up."
        )
        other = ast.Sub() if node.name == "add" else ast.Add()
        match at := node.site.expression:
            case ast.AugAssign():
                yield Guess(
                    Edit(
                        node.site.source, at, ast.unparse(ast.AugAssign(at.target, other, at.value))
                    ),
                    why,
                )
            case ast.BinOp():
                yield Guess(
                    Edit(node.site.source, at, ast.unparse(ast.BinOp(at.left, other, at.right))),
                    why,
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
