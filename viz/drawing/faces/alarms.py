"""Which numbers raise an alarm: a NaN or an infinity, but not the −∞ with which a mask hides."""

import math
from collections.abc import Iterable

import numpy as np

from ....autograd import Array, Node, Outline, shape_of


def trouble(arrays: Iterable[Array]) -> str:
    """The word NaN or the sign ∞, if any of the arrays holds one."""
    found = ""
    for array in arrays:
        if isinstance(array, np.ndarray):
            if array.dtype.kind != "f" or np.isfinite(array).all():
                continue
        elif not isinstance(array, float | np.floating) or math.isfinite(array):
            continue
        if np.isnan(array).any():
            return "NaN"
        found = "∞"
    return found


def is_mask(value: Array) -> bool:
    """Whether a value is −∞ in some places and 0 in the rest, as attention's masks are."""
    return trouble([value]) == "∞" and bool(np.all((value == 0) | (value == -np.inf)))


def masked_nodes(nodes: Iterable[Node]) -> set[Node]:
    """The masks, and the arrays that have a −∞ from them. `nodes` come oldest first."""
    masked: set[Node] = set()
    for node in nodes:
        reached = False
        for parent, value in zip(node.parents, node.values):
            given = parent is None or not (parent.op or parent.requires_grad)
            if given and is_mask(value):
                masked.update([parent] if parent else [])
                reached = True
            reached = reached or parent in masked
        if reached and _only_hides(node.values[-1]):
            masked.add(node)
    return masked


def _only_hides(value: Array) -> bool:
    if type(value) is Outline:  # the graph has let go of it, but a later op may show its −∞
        return True
    return bool(shape_of(value)) and trouble([value]) == "∞" and np.max(value) < np.inf
