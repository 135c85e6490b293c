"""A second place to look, for when the given inputs could hide a mistake.

At 1e-9 every smooth function is a straight line. With gamma all ones, nobody misses a factor of
gamma. On a kink there is no slope to compare with. Other inputs are left as they were given,
since the code may rightly count on them: that they are positive, say, or sum to one.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ..subject import Array
from .finite_differences import Point
from .rounding import rms

# How large to make a tiny input, and whether a zero may become negative. The boldest comes first.
ATTEMPTS = ((0.9, True), (0.9, False), (0.2, True), (0.03, True), (0.003, True), (0.003, False))


def second_point(first: Point, unsettled: Collection[int]) -> Point | None:
    """Return ordinary inputs like those of `first`, or None if there is no need or no way."""
    subject = first.subject
    odd = [i for i in subject.checked if _is_extreme(first.values[i]) or is_plain(first.values[i])]
    if not odd and not unsettled:
        return None
    # Larger weights can saturate a network, where a guard such as log(p + 1e-9) bends the loss.
    limit = 2 * rms(first.output) + 1
    for size, signed in ATTEMPTS:
        rng = np.random.default_rng(2)
        values = list(first.values)
        for i in subject.checked if unsettled else odd:
            x = _rescaled(values[i], size) if _is_extreme(values[i]) else values[i]
            values[i] = nudged(x, rng, size / 4, signed) if unsettled or is_plain(x) else x
        point = Point(subject, values)
        finite = np.isfinite(point.output)
        defined = finite.any() and finite[np.isfinite(first.output)].all()
        if defined and (rms(point.output) <= limit or size == ATTEMPTS[-1][0]):
            return point
    return None


def nudged(x: Array, rng: np.random.Generator, amount: float, signed: bool = True) -> Array:
    """Break ties and leave zero. Entries shrink, which keeps a probability a probability."""
    shrunk = x * (1 - amount * rng.uniform(0.1, 1, x.shape))
    off_zero = amount * min(rms(x) or 1.0, 1.0) * rng.uniform(0.1, 1, x.shape)
    if signed and (x.min(initial=0) < 0 or not x.any()):
        off_zero = off_zero * rng.choice([-1, 1], x.shape)
    return np.where(x == 0, off_zero, shrunk)


def _is_extreme(x: Array) -> bool:
    return 0 < rms(x) < 0.02 or rms(x) > 10


def is_plain(x: Array) -> bool:
    """Whether `x` is all zeros, all ones or the like, as parameters are when they are made."""
    return x.size > 0 and x.min() == x.max() and (x.size > 1 or x.item() in (0, 1))


def _rescaled(x: Array, size: float) -> Array:
    largest = np.abs(x[np.isfinite(x)]).max()
    return np.asarray(x / largest * (size if largest < 1 else 3 * size))
