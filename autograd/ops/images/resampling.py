"""Resampling: each new entry along an axis is a weighted sum of a few old ones.

That is a product with a matrix that is nearly all zeros, so only its other entries are listed. The
gradient is a product with the transpose: the same list, with rows and columns swapped.
"""

import numpy as np

from ...engine import op
from ...support.arrays import Array
from ..shapes import Shape


@op("resample({x}, {targets}, {sources}, {shares})", keep_dtype=("targets", "sources"))
def resample(
    x: Array, targets: Array, sources: Array, shares: Array, *, axis: int, length: int
) -> Array:
    """Along one axis, each target gets a share of each of its sources."""
    old = np.moveaxis(x, axis, 0)
    new = np.zeros((length, *old.shape[1:]), x.dtype)
    for target, source, share in zip(targets, sources, shares):
        new[target] += share * old[source]
    return np.moveaxis(new, 0, axis)


@resample.gradient("x")
def _(
    upstream: Array, targets: Array, sources: Array, shares: Array, x_shape: Shape, axis: int
) -> Array:
    return resample(upstream, sources, targets, shares, axis=axis, length=x_shape[axis])
