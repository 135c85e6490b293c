"""How much to fold: as little as gives a picture that can be read."""

from collections.abc import Mapping

from ...autograd.graph import Array, Node
from ..names import Names
from .arranging import Arranger
from .picture import Picture
from .repeats import fold_repeats
from .units import Calls, Unit, merged, units_at

COMFORTABLE = 80  # boxes. Above this, repeats fold and modules close.
MOST = 300  # above this, even a graph with no pattern is cut short


def fold(
    nodes: list[Node],
    roots: Mapping[Node, Array],
    names: Names,
    depth: int | None,
    max_nodes: int | None,
) -> Picture:
    """The most open picture that fits: first fold repeats, then close modules, then cut."""
    arranger, ops = Arranger(nodes, roots, names), [node for node in nodes if node.op]
    if not ops:
        return arranger.arrange([])
    aim, most = max_nodes or COMFORTABLE, max_nodes or MOST

    def within(limit: int, units: list[Unit]) -> Picture | None:
        picture = arranger.arrange(units) if len(units) <= limit else None
        return picture if picture and picture.size <= limit else None

    units: list[Unit] = []
    for level in (
        _depths({arranger.calls[node.scope] for node in ops}) if depth is None else [depth]
    ):
        units, before = units_at(ops, arranger.calls, level), None
        while len(units) != before:
            if picture := within(aim, units):
                return picture
            before, units = len(units), fold_repeats(units)
    if picture := within(most, units):
        return picture

    ends = min(aim, len(units)) // 6  # the units to keep at each end
    while True:
        start, stop = ends, len(units) - ends
        middle = merged("middle", units[start:stop], 1, 1)
        picture = arranger.arrange([*units[:start], middle, *units[stop:]])
        if picture.size <= most or not ends:
            return picture
        ends //= 2


def _depths(chains: set[Calls]) -> range:
    """The depths to try, deepest first. A whole model closed into one box would say nothing."""
    deepest = max(map(len, chains))
    outermost = {chain[0] for chain in chains if chain}
    return range(deepest, 0 if 0 < len(outermost) <= 3 else -1, -1)
