"""Watching the engine's walk go through a graph, with nothing stored and nothing freed.

An earlier `backward()` may have let go of a large array that a rule reads. That rule's share is
then unknown, and so is every sum that it is part of. `.grad` cannot stand in for it, because that
adds up over all the backward passes of all losses.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from ..autograd import Array, Deferred, Node, Outline, Patch, Plan, chain_rule, dense, walk


@dataclass
class Visit:
    """What happened at one node. None stands for a gradient that cannot be computed any more."""

    node: Node
    arrived: Array  # the sum of its shares
    gradient: Array  # the same, after any hooks
    shares: dict[int, Array]  # what it sent to each input, by position


class _Unknown(Deferred):
    """A share that cannot be computed any more."""

    dtype = None

    def __add__(self, other: Array) -> _Unknown:
        return self

    __radd__ = __add__

    def finish(self, node: Node) -> _Unknown:
        return self


UNKNOWN = _Unknown()


def replay(nodes: Sequence[Node], seed: Array, *, keep_shares: bool) -> Iterator[Visit]:
    """Visit the nodes that a gradient reaches from the last of `nodes`, in the walk's order."""
    with _watching_hooks(nodes) as before_hooks:
        for node, upstream, shares in walk({nodes[-1]: seed}, _step):
            gradient = _known(upstream)
            kept = {at: _known(x) for at, x in shares.items() if keep_shares}
            yield Visit(node, before_hooks.get(node, gradient), gradient, kept)


def runnable(node: Node) -> Plan | None:
    """The node's plan, less the rules that read an array which it no longer holds."""

    def can_run(needs: tuple[bool, ...]) -> bool:
        return not any(type(node.values[at]) is Outline for at in node.op.plan(needs).reads)

    if node.plan is None or can_run(node.plan.needs):
        return node.plan and node.op.plan(node.plan.needs)
    if node.op.joint_rule:
        return None
    inputs = range(len(node.parents))
    alone = [can_run(tuple(other == at for other in inputs)) for at in inputs]
    needs = tuple(need and able for need, able in zip(node.plan.needs, alone))
    return node.op.plan(needs) if True in needs else None


def _step(node: Node, upstream: Array) -> dict[int, Array]:
    """The chain rule, for as many of the node's inputs as it can still be applied to."""
    upstream = _known(upstream)
    plan = None if upstream is None else runnable(node)
    shares = chain_rule(node, upstream, plan) if plan else {}
    lost = [at for at in node.plan.wanted if not (plan and plan.needs[at])]
    # The walk may go on to add to a share in place, unless it is a patch or a plain array.
    shares = {at: x if isinstance(x, Patch) else dense(x) for at, x in shares.items()}
    return dict(sorted((shares | dict.fromkeys(lost, UNKNOWN)).items()))


def _known(gradient: Array) -> Array:
    """The gradient as an array, or None for an unknown one."""
    return None if gradient is UNKNOWN else dense(gradient)


@contextmanager
def _watching_hooks(nodes: Sequence[Node]) -> Iterator[dict[Node, Array]]:
    """Note each gradient as it was before the user's hooks, and keep unknown ones from them."""
    hooks, before = {node: node.hooks for node in nodes if node.hooks}, {}

    def watched(node: Node, hook: Callable[[Array], Array], gradient: Array) -> Array:
        if gradient is UNKNOWN:
            return gradient
        before.setdefault(node, gradient)
        return hook(gradient)

    try:
        for node, own in hooks.items():
            node.hooks = {key: partial(watched, node, hook) for key, hook in own.items()}
        yield before
    finally:
        for node, own in hooks.items():
            node.hooks = own
