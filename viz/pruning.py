"""`wrt=`: a copy of a graph with only the chain from some inputs to the result."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from ..autograd import InputError, Node, history
from .either import is_tensor, node_of
from .names import Names


def prune(
    nodes: Sequence[Node], names: Names, roots: Sequence[Node], wrt: Any
) -> tuple[dict[Node, Node], Names]:
    """Each node's twin in the copy, and the twins' names. The graph itself is not changed.

    A named value off the chain becomes an input, and no gradient goes to it.
    """
    targets = _targets(nodes, names, wrt)
    twins: dict[Node, Node] = {}
    for node in nodes:
        if node in targets and not node.op:
            twins[node] = node
            continue
        twin = twins[node] = copy.copy(node)
        twin.parents = tuple(parent and twins[parent] for parent in node.parents)
        flows = node.plan.needs if node.plan else ()
        needs = tuple(bool(need and x.requires_grad) for need, x in zip(flows, twin.parents))
        twin.plan = node.op.plan(needs) if any(needs) else None
        twin.requires_grad = any(needs) or node in targets
        if not twin.plan and (node in names.chosen or node in targets) and node not in roots:
            twin.op, twin.parents, twin.values = None, (), ()
        if not twin.requires_grad:
            twin.grad = None

    kept = set(history(*(twins[root] for root in roots)))
    twins = {node: twin for node, twin in twins.items() if twin in kept}
    if lost := [x for x in targets if x not in twins]:
        raise InputError(f"no gradient flows back to {names[lost[0]]}.")
    renamed = Names()
    renamed.update({twin: names[node] for node, twin in twins.items()})
    renamed.chosen = {twins[node] for node in names.chosen if node in twins}
    renamed.owned = {twins[node] for node in names.owned if node in twins}
    renamed.scopes = names.scopes
    return twins, renamed


def _targets(nodes: Sequence[Node], names: Names, wrt: Any) -> set[Node]:
    by_name = {names[node]: node for node in nodes}
    single = is_tensor(wrt) or isinstance(wrt, str) or not hasattr(wrt, "__iter__")
    targets = set()
    for one in [wrt] if single else wrt:
        if not is_tensor(one) and not isinstance(one, str):
            raise InputError(f"wrt takes tensors or their names, not a {type(one).__name__}.")
        node = by_name.get(one) if isinstance(one, str) else node_of(one)
        if node is None or node not in names:
            which = repr(one) if isinstance(one, str) else "a tensor"
            raise InputError(f"wrt has {which} that the result was not computed from.")
        if not node.requires_grad:
            raise InputError(f"{names[node]} has no gradient. Create it with requires_grad=True.")
        targets.add(node)
    if not targets:
        raise InputError("wrt is empty. Leave it out to follow every input.")
    return targets
