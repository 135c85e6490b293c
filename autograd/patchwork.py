"""Adding up the gradients of slices cheaply. A first reading can skip it.

The gradient of `x[i]` is zero except at `i`. Built as an array of x's size, T slices would cost
T times that size. So the slices' gradients are collected as patches, and sewn in at the end.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .graph import Node
from .handle import Handle
from .ops.indexing import Patch, add_at, fill, put, scatter, unpick
from .plans import Plan
from .support.arrays import Array, Outline


class Patchwork:
    """A sum of gradients for one array: patches, and perhaps full-size gradients."""

    __array_ufunc__ = None  # arrays and Tensors then leave `gradient + patchwork` to __radd__

    def __init__(self, like: Array, *patches: Patch) -> None:
        self.shape, self.dtype = like.shape, like.dtype
        self.patches = list(patches)
        self.whole: Array = None  # the sum of the full-size gradients
        self.owned = False  # whether `whole` is ours alone, to write in place

    def __add__(self, other: Array) -> Patchwork:
        if type(other) is Patchwork:
            self.patches += other.patches
            other, owned = other.whole, other.owned
        else:
            owned = False
        if other is not None:
            self.owned = owned or self.whole is not None
            self.whole = other if self.whole is None else self.whole + other
        return self

    __radd__ = __add__

    def total(self) -> Array:
        """The gradient as one array, or as one Tensor if the backward pass is being recorded."""
        if self.patches and isinstance(self.patches[0].values, Handle):
            return self._recorded_total()
        if self.whole is None:
            # In the memory order of a patch, which is likely that of the array it was cut from.
            self.whole = np.zeros_like(self.patches[0].values, self.dtype, shape=self.shape)
        elif not self.owned or not self.shape:
            self.whole = np.array(self.whole)
        self.owned = True
        for index, arrays, values in self.patches:
            add_at(self.whole, fill(index, arrays), values)
        self.patches.clear()
        return self.whole

    def _recorded_total(self) -> Array:
        slices = [patch for patch in self.patches if not patch.arrays]
        parts = [] if self.whole is None else [self.whole]
        if slices:
            indices, _, values = zip(*slices)
            parts.append(scatter(*values, indices=indices, shape=self.shape))
        for index, arrays, values in self.patches:
            if arrays:
                parts.append(unpick(values, *arrays, index=index, shape=self.shape))
        return sum(parts[1:], parts[0])


def is_unwatched(node: Node, targets: set[Node] | None) -> bool:
    """Whether this node's gradient is large, and nobody will look at it."""
    return type(node.values[-1]) is Outline and not node.hooks and node not in (targets or ())


def through_write(node: Node, plan: Plan, upstream: Array, fit: Any) -> dict[int, Array]:
    """Go back through `x[i] = v` in place, so that filling x in a loop stays linear in time."""
    if type(upstream) is not Patchwork:
        upstream = Patchwork(upstream) + upstream
    gradient, shares = upstream.total(), {}
    if plan.needs[1]:
        written = put.rules[1](gradient, node.values, node.options, plan.needs)
        shares[1] = fit(written.copy(), node.values[1], node)
    if plan.needs[0]:
        gradient[fill(node.options["index"], node.values[2:-1])] = 0
        shares[0] = upstream
    return shares
