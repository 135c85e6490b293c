"""Running a part of a tape again, from other weights."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .tape import Node


class Values(dict[Node, Any]):
    """The value of each node in one replay. Those that were not replayed keep the recorded one."""

    def __init__(self, given: Mapping[Node, Any], others: "Values | None" = None) -> None:
        super().__init__(given)
        self.others = others  # an earlier replay, which this one changes in a few nodes

    def __missing__(self, node: Node) -> Any:
        return node.value if self.others is None else self.others[node]

    def array(self, node: Node) -> np.ndarray:
        """A value as float64."""
        return np.asarray(self[node], np.float64)


def replay(
    nodes: Iterable[Node], given: Mapping[Node, Any], skipped: Mapping[Node, Node] | None = None
) -> Values:
    """Compute `nodes` in order, but for those `given`.

    A `skipped` node hands on an input's value.
    """
    values = Values(given)
    for node in nodes:
        if skipped and node in skipped:
            values[node] = values[skipped[node]]
        elif node not in given:
            values[node] = node.compute(values.__getitem__)
    return values
