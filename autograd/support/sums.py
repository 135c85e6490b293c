"""Adding up an array's entries along some axes, accurately and quickly.

Both the op `sum` and the engine, where it undoes a broadcast, add in this way.
"""

import math
from functools import lru_cache

import numpy as np

from .arrays import SMALL, Array, Axes, Shape
from .threads import with_vector

LONG = 2**14  # a float32 sum of more terms than this needs care: see `would_drift`


def add_up(a: Array, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """`a.sum(axis, keepdims=keepdims)`, for an array or a Tensor."""
    if type(a) is not np.ndarray:
        return a.sum(axis=axis, keepdims=keepdims)
    # Along the first or the last axis, a product with a vector of ones is 3 to 10 times quicker.
    suits = a.size > SMALL // 16 and a.dtype.char in "fd" and a.flags.c_contiguous
    if suits and (way := _as_product(a.shape, axis, keepdims)):
        terms, is_last, shape = way
        vector = ones(terms, a.dtype)
        if is_last:
            return with_vector(a.reshape(-1, terms), vector).reshape(shape)
        return with_vector(vector, a.reshape(terms, -1)).reshape(shape)
    if would_drift(a, axis):
        return a.sum(axis, np.float64, keepdims=keepdims).astype(a.dtype)
    return np.add.reduce(a, axis, keepdims=keepdims)


def would_drift(a: Array, axis: Axes) -> bool:
    """Whether NumPy's sum would lose many digits, unless it is taken in float64."""
    # NumPy adds in pairs only along the axis that is innermost in memory. Along any other it adds
    # one by one, and in float32 the mean of three million numbers then comes out 3% wrong. In
    # float16, a sum of ones stops at 2048.
    if a.size > LONG and a.dtype == np.float32:
        terms = count(a.shape, axis)
        return terms > LONG and not (terms == a.size and a.flags.forc)
    return a.dtype.char == "e"


def listed(axis: Axes, ndim: int) -> list[int]:
    """The axes that a reduction runs over, counted from 0."""
    if axis is None or not ndim:
        return list(range(ndim))
    return [a % ndim for a in axis] if isinstance(axis, tuple) else [axis % ndim]


@lru_cache(maxsize=256)
def count(shape: Shape, axis: Axes) -> int:
    """How many entries go into each result."""
    return math.prod([shape[a] for a in listed(axis, len(shape))])


@lru_cache(maxsize=64)
def ones(length: int, dtype: np.dtype) -> Array:
    """A vector of ones, which its callers share and must not write."""
    return np.ones(length, dtype)


@lru_cache(maxsize=256)
def _as_product(shape: Shape, axis: Axes, keepdims: bool) -> tuple[int, bool, Shape] | None:
    """If a sum can be such a product: its terms, whether they are last, and the result's shape."""
    axes, terms = sorted(listed(axis, len(shape))), count(shape, axis)
    first, last = [*range(len(axes))], [*range(len(shape) - len(axes), len(shape))]
    if terms > LONG or terms == math.prod(shape) or axes not in (first, last):
        return None
    kept = [1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes]
    return terms, axes == last, tuple(kept)
