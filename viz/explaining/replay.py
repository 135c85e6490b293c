"""The backward pass once more, with the engine's own rules, but storing and freeing nothing.

It differs from the engine's walk in that it shows each share before the shares add up, and goes
on where an earlier `backward()` has let go of a large array.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from ...autograd import Array, Handle, Node, Outline, Plan
from ...autograd.patchwork import Patchwork
from ...autograd.walk import contributions


@dataclass
class Visit:
    """What happened at one node. None stands for a gradient that cannot be computed any more."""

    node: Node
    arrived: Array  # the sum of its shares
    gradient: Array  # the same, after any hooks
    from_grad: bool  # whether it had to be read from the node's `.grad`
    shares: dict[int, Array]  # what it sent to each input, by position


def replay(nodes: Sequence[Node], seed: Array, *, keep_shares: bool) -> Iterator[Visit]:
    """Visit the nodes that a gradient reaches, from the last of `nodes` back to the first."""
    pending: dict[Node, Array] = {nodes[-1]: seed}
    for node in reversed(nodes):
        if node not in pending:
            continue
        arrived = gradient = _whole(pending.pop(node))
        from_grad = arrived is None and node.grad is not None
        if from_grad:
            arrived = gradient = _copy(node.grad)
        elif arrived is not None:
            for hook in list((node.hooks or {}).values()):
                gradient = hook(gradient)
        shares = _shares(node, gradient)
        kept = {position: _copy(share) for position, share in shares} if keep_shares else {}
        yield Visit(node, arrived, gradient, from_grad, kept)

        for position, share in shares:
            parent = node.parents[position]
            assert parent
            if parent in pending:
                share = (
                    None if share is None or pending[parent] is None else pending[parent] + share
                )
            pending[parent] = share


def runnable(node: Node) -> Plan | None:
    """The node's plan, less the rules that read an array which it no longer holds."""

    def can_run(needs: tuple[bool, ...]) -> bool:
        return not any(type(node.values[at]) is Outline for at in node.op.plan(needs).reads)

    if node.plan is None or can_run(node.plan.needs):
        return node.plan
    if node.op.joint_rule:
        return None
    inputs = range(len(node.parents))
    alone = [can_run(tuple(other == at for other in inputs)) for at in inputs]
    needs = tuple(need and able for need, able in zip(node.plan.needs, alone))
    return node.op.plan(needs) if True in needs else None


def _shares(node: Node, upstream: Array) -> list[tuple[int, Array]]:
    if node.plan is None:
        return []
    plan = None if upstream is None else runnable(node)
    lost = [at for at, need in enumerate(node.plan.needs) if need and not (plan and plan.needs[at])]
    found = contributions(node, plan, upstream).items() if plan else []
    return sorted([*found, *((at, None) for at in lost)], key=itemgetter(0))


def _whole(gradient: Array) -> Array:
    return gradient.total() if type(gradient) is Patchwork else gradient


def _copy(gradient: Array) -> Array:
    """An array that stays as it is: a Patchwork is added to in place, and so is a `.grad`."""
    if isinstance(gradient, Handle):
        return np.array(gradient.array)
    return np.array(gradient.total()) if type(gradient) is Patchwork else gradient
