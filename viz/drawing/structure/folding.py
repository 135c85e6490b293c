"""How much to fold: as little as gives a picture that can be read."""

from collections import Counter
from collections.abc import Mapping

from ....autograd import Array, Node
from ...names import Names
from ...scopes import Calls
from ...statements import statements
from .arranging import Arranger
from .picture import TABLE, Picture
from .repeats import fold_repeats
from .units import LAYER, Unit, merged, statement_units, units_at

COMFORTABLE = 80  # boxes. Above this, repeats fold.
COMFORTABLE_MODEL = 44  # the same where modules can close, which loses less
MOST = 300  # above this, even a graph with no pattern is cut short
MOST_ON_REQUEST = 1000  # the same, where the user chose the depth
_FEW = 8  # ops on large tensors. With more, the architecture matters more than each layer's inside.


def fold(
    nodes: list[Node],
    roots: Mapping[Node, Array],
    names: Names,
    depth: int | None,
    max_nodes: int | None,
    named: bool = False,
) -> Picture:
    """The most open picture that fits: first fold repeats, then close modules, then cut.

    If `named`, it starts from a box for each variable with a name, and not for each op.
    """
    arranger, ops = Arranger(nodes, roots, names), [node for node in nodes if node.op]
    if not ops:
        return arranger.arrange([])
    chains = Counter(arranger.calls[node.scope] for node in ops)
    aim = max_nodes or (COMFORTABLE_MODEL if any(chains) and not named else COMFORTABLE)
    most = max_nodes or (MOST if depth is None else MOST_ON_REQUEST)
    large = any(node.values[-1].size > TABLE**2 for node in ops)
    crowded = 2 * len(ops) > aim or (large and len(ops) > _FEW and not max_nodes)

    def within(limit: int, units: list[Unit]) -> Picture | None:
        picture = arranger.arrange(units) if len(units) <= limit else None
        return picture if picture and picture.size <= limit else None

    units: list[Unit] = []
    levels = _depths(chains, crowded) if depth is None else [depth]
    starts = (units_at(ops, arranger.calls, level) for level in levels)
    for units in [statement_units(statements(nodes, names, roots))] if named else starts:
        before = None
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


def _depths(chains: Counter[Calls], crowded: bool) -> range:
    """The depths to try, deepest first, given how many ops stand in each chain of calls."""
    deepest = max(map(len, chains))
    outermost = {chain[0] for chain in chains if chain}
    least = 1 if 0 < len(outermost) <= 3 else 0  # a whole model in one box would say nothing
    only_layers = all(count <= LAYER for chain, count in chains.items() if len(chain) == deepest)
    if only_layers and deepest > least and crowded:
        deepest -= 1  # closing plain layers loses the least
    return range(deepest, least - 1, -1)
