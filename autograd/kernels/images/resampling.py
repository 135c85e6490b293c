"""The kernel of `resample`.

All the entries of the output fetch their first term at once, then all their second, and so on.
That takes a few turns, where the definition takes one for each term.

Gain, by benchmarks/kernels.py: 3.4x.
"""

import numpy as np

from ...ops.images.resampling import resample
from ...support.arrays import Array
from .channels import blocks_like, stretched


@resample.kernel
def _(x: Array, targets: Array, sources: Array, shares: Array, *, axis: int, length: int) -> Array:
    blocks = blocks_like(x, axis)
    x = blocks.read(x)
    by_target, counts = targets.argsort(kind="stable"), np.bincount(targets, minlength=length)
    firsts = counts.cumsum() - counts

    def fetch(turn: int) -> Array:
        terms = by_target.take(firsts + turn, mode="clip")
        fetched = x.take(sources[terms], axis=1)
        fetched[:, counts <= turn] = 0  # these have no terms left
        fetched *= stretched(shares[terms], fetched)
        return fetched

    y = fetch(0)
    for turn in range(1, counts.max()):
        y += fetch(turn)
    return blocks.restore(y)
