"""exp(a) - 1 and log(1 + a), from functions that NumPy computes on many entries at once.

Without AVX-512, NumPy takes `expm1` and `log1p` one entry at a time. These forms are several times
quicker, and keep what the two functions are for: they lose no digits when `a` is tiny.
"""

import numpy as np

from ..support.arrays import SMALL, Array
from .bounds import highest, lowest
from .processor import HAS_AVX512


def expm1(a: Array) -> tuple[Array, None]:
    """The output. With t = tanh(a / 2), it is 2t / (1 - t): accurate while t is below 1/2."""
    if not (_suits(a) and highest(a) <= 1):
        return np.expm1(a), None
    t = np.tanh(a * 0.5)
    t /= 1 - t
    t *= 2
    return t, None


def log1p(a: Array) -> tuple[Array, None]:
    """The output. It is log(1 + a), corrected for what rounding took from that sum."""
    if not (_suits(a) and lowest(a) > -1 and highest(a) < np.inf):
        return np.log1p(a), None
    rounded = a + 1
    lost = a - (rounded - 1)
    lost /= rounded
    lost += np.log(rounded)
    return lost, None


def _suits(a: Array) -> bool:
    return not HAS_AVX512 and type(a) is np.ndarray and a.size > 4 * SMALL and a.dtype == np.float32
