"""How much to fold: as little as gives a picture that can be read."""

from collections.abc import Sequence

from ...autograd.graph import Node
from ..names import Names
from .picture import Picture, arrange
from .repeats import fold_repeats
from .units import Unit, calls_of, merged, units_at

COMFORTABLE = 80  # boxes. Above this, repeats fold and modules close.
MOST = 300  # above this, even a graph with no pattern is cut short


def fold(
    nodes: list[Node],
    roots: Sequence[Node],
    names: Names,
    depth: int | None,
    max_nodes: int | None,
) -> Picture:
    """The most open picture that fits: first fold repeats, then close modules, then cut."""
    ops = [node for node in nodes if node.op]
    calls = calls_of(nodes)
    deepest = max(len(calls[node.scope]) for node in ops) if ops else 0
    most = max_nodes or MOST
    aim = max_nodes or (COMFORTABLE if depth is None else MOST)
    # The outermost module is closed only on request: one box would say nothing.
    depths = range(deepest, min(deepest, 1) - 1, -1) if depth is None else [depth]

    def within(limit: int, units: list[Unit]) -> Picture | None:
        picture = arrange(units, roots, names, calls) if len(units) <= limit else None
        return picture if picture and picture.size <= limit else None

    units: list[Unit] = []
    for level in depths:
        units, before = units_at(ops, calls, level), None
        while len(units) != before:
            if picture := within(aim, units):
                return picture
            before, units = len(units), fold_repeats(units)

    if picture := within(most, units):
        return picture
    kept = min(min(aim, len(units)) // 6, COMFORTABLE)  # at each end
    while True:
        middle = merged("middle", units[kept : len(units) - kept], 1, 1)
        picture = arrange([*units[:kept], middle, *units[len(units) - kept :]], roots, names, calls)
        if picture.size <= most or not kept:
            return picture
        kept //= 2
