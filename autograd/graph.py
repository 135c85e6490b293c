"""Looking at a recorded graph as a whole."""

from collections.abc import Callable
from types import FrameType

from .engine import Node, Shares, chain_rule
from .inplace.patches import dense
from .support.arrays import Array
from .support.mistakes import second_pass
from .support.modes import mode


def leaf(frame: FrameType | None = None) -> Node:
    """A node for a tensor that no op made. `frame` is the code that created the tensor."""
    node = Node()
    node.scope = mode.scope
    if frame:
        node.code, node.offset = frame.f_code, frame.f_lasti
    return node


def history(*roots: Node, since: int = 0) -> list[Node]:
    """The roots and all that led to them, oldest first: a topological order.

    `since` is the `order` of the oldest node of interest.
    """
    found, stack = set(roots), list(roots)
    while stack:
        for parent in stack.pop().parents:
            if parent is not None and parent not in found and parent.order <= since:
                found.add(parent)
                stack.append(parent)
    return sorted(found, key=lambda node: -node.order)


def towards(targets: set[Node], roots: list[Node]) -> Callable[[Node, Array], Shares]:
    """A step for `walk` that sends gradients only where they can reach one of the targets."""
    plans = {}
    for node in history(*roots, since=max(target.order for target in targets)):
        if node.plan:
            leads = [parent in targets or parent in plans for parent in node.parents]
            needs = tuple([need and lead for need, lead in zip(node.plan.needs, leads)])
            if True in needs:
                plans[node] = node.plan if needs == node.plan.needs else node.op.plan(needs)

    def step(node: Node, upstream: Array) -> Shares:
        if node not in plans:
            return {}
        if node.plan.is_spent:
            second_pass(upstream, node)
        return chain_rule(node, dense(upstream) if node in targets else upstream, plans[node])

    return step
