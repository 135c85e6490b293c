"""How large an array is, and how many digits it has."""

import numpy as np

from .subject import Array


def norm(array: Array) -> float:
    """The Euclidean length of all the entries."""
    return float(np.sqrt(np.vdot(array, array)))


def rms(array: Array) -> float:
    """The typical size of the finite entries."""
    length = norm(array)
    if not np.isfinite(length):
        array = array[np.isfinite(array)]
        length = float(np.hypot.reduce(array, initial=0.0))
    return length / max(array.size, 1) ** 0.5


def fits_in(array: Array, dtype: type) -> bool:
    """Whether no digit would be lost in `dtype`: the mark of having been computed in it."""
    return np.array_equal(array, array.astype(dtype), equal_nan=True)
