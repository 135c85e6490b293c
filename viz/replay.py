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

import numpy as np

from ..autograd import (
    Array,
    Deferred,
    Node,
    Outline,
    Patch,
    Plan,
    Recording,
    Tensor,
    chain_rule,
    dense,
    shape_of,
    walk,
)

Hook = Callable[[Array], Array]


@dataclass
class Visit:
    """What happened at one node. None stands for a gradient that cannot be computed any more."""

    node: Node
    arrived: Array  # the sum of its shares
    gradient: Array  # the same, after any hooks
    shares: dict[int, Array]  # what it sent to each input, by position

    @property
    def was_hooked(self) -> bool:
        """Whether a hook has changed the gradient."""
        same = self.gradient is self.arrived or np.array_equal(self.gradient, self.arrived, True)
        return not same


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
    before_hooks: dict[Node, Array] = {}

    def watched(node: Node, hook: Hook, gradient: Array) -> Array:
        if gradient is UNKNOWN:
            return gradient
        before_hooks.setdefault(node, gradient)
        return hook(gradient)

    with _hooks_replaced(nodes, watched):
        for node, upstream, shares in walk({nodes[-1]: seed}, _step):
            gradient = _known(upstream)
            kept = {at: _known(x) for at, x in shares.items() if keep_shares}
            yield Visit(node, before_hooks.get(node, gradient), gradient, kept)


def gradients_of(loss: Tensor) -> dict[Node, Array]:
    """The gradient of each node behind a loss that has had no `backward()`. No `.grad` changes."""
    with Recording(False), np.errstate(all="ignore"):
        steps = walk({loss.node: np.ones_like(loss.array)[()]})
        return {node: dense(gradient) for node, gradient, _ in steps}


def share_of(node: Node, position: int, upstream: Array) -> Array:
    """What the node's rule sends to one input, before any broadcast is summed away."""
    plan = node.op.plan(tuple(at == position for at in range(len(node.parents))))
    with Recording(False), np.errstate(all="ignore"):
        return dense(chain_rule(node, upstream, plan)[position])


def slope_of(node: Node, position: int) -> float | None:
    """The derivative of a scalar result by a scalar input: what the rule makes of an upstream 1."""
    out = node.values[-1]
    if shape_of(out) or shape_of(node.values[position]):
        return None
    try:
        return float(np.sum(share_of(node, position, out.dtype.type(1))))
    except Exception:  # a student's own rule may be missing or broken. That is backward()'s news.
        return None


def local_gradients(ops: Sequence[Node]) -> dict[Node, Array]:
    """What a stretch of ops, oldest first, sends to each of its inputs for an upstream of ones."""
    out, inside = ops[-1].values[-1], set(ops)

    def step(node: Node, upstream: Array) -> dict[int, Array]:
        return _step(node, upstream) if node in inside else {}

    touched = [*ops, *(parent for node in ops for parent in node.parents if parent)]
    with _hooks_replaced(touched, lambda node, hook, gradient: gradient), np.errstate(all="ignore"):
        seeds = {ops[-1]: np.ones(out.shape, out.dtype)[()]}
        return {node: _known(x) for node, x, _ in walk(seeds, step) if node not in inside}


def held_values(nodes: Sequence[Node]) -> dict[Node, Array]:
    """Each node's value. A node that did not keep its large result may find it in a user."""
    values: dict[Node, Array] = {}
    for node in nodes:
        for holder, value in zip((*node.parents, node), node.values):
            if holder and not isinstance(values.get(holder), np.ndarray | np.generic):
                values[holder] = value
    return values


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
def _hooks_replaced(
    nodes: Sequence[Node], instead: Callable[[Node, Hook, Array], Array]
) -> Iterator[None]:
    """For a while, the walk calls `instead` where it would call one of the user's hooks."""
    hooks = {node: node.hooks for node in nodes if node.hooks}
    try:
        for node, own in hooks.items():
            node.hooks = {key: partial(instead, node, hook) for key, hook in own.items()}
        yield
    finally:
        for node, own in hooks.items():
            node.hooks = own
