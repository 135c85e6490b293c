"""Which calls of modules a node was made in."""

from collections.abc import Iterable

from ..autograd import Node, Scope

Calls = tuple[Scope, ...]  # the module calls that something stands in, outermost first


def calls_of(nodes: Iterable[Node]) -> dict[Scope | None, Calls]:
    """Each node's scope, with all the scopes around it."""
    calls: dict[Scope | None, Calls] = {None: ()}
    for node in nodes:
        if node.scope not in calls:
            scope, chain = node.scope, []
            while scope:
                chain.append(scope)
                scope = scope.parent
            calls[node.scope] = tuple(reversed(chain))
    return calls


def common(chains: Iterable[Calls]) -> Calls:
    """The calls that all the chains stand in."""
    levels = zip(*set(chains))
    return tuple(level[0] for level in levels if all(scope is level[0] for scope in level))
