"""Marking the two factors of the chain rule in a formula, so that they print in their colours."""

from __future__ import annotations

from dataclasses import replace

from .expressions import Call, Expression, Number, Word, call, rewrite


def product(upstream: Expression, local: Expression, *, labelled: bool = False) -> Expression:
    """Upstream times local. If `labelled`, a brace under each says which it is."""
    return call("*", _marked("upstream", upstream, labelled), _marked("local", local, labelled))


def with_marks(formula: Expression, upstream: Expression, *, labelled: bool) -> Expression:
    """A rule that is no product entry by entry. In a matrix product, the other factor is local."""
    if isinstance(formula, Call) and formula.head == "@":
        is_upstream = [x in (upstream, call("T", upstream)) for x in formula.arguments]
        if any(is_upstream):
            roles = ["upstream" if yes else "local" for yes in is_upstream]
            factors = (_marked(role, x, labelled) for role, x in zip(roles, formula.arguments))
            return call("@", *factors, like=formula)
    return rewrite(formula, lambda x: _marked("upstream", x, False) if x == upstream else x)


def unlabelled(formula: Expression) -> Expression:
    """The formula with its colours, but without the braces."""

    def plain(part: Expression) -> Expression:
        if isinstance(part, Call) and part.head in ("upstream", "local"):
            return replace(part, arguments=part.arguments[:1])
        return part

    return rewrite(formula, plain)


def is_sign(local: Expression | None) -> bool:
    """Whether a local gradient is 1 or −1, which a formula does not write as a factor."""
    return isinstance(local, Number) and abs(local.number) == 1


def _marked(role: str, factor: Expression, labelled: bool) -> Expression:
    return Call(role, (factor, Word(role)) if labelled else (factor,), shape=factor.shape)
