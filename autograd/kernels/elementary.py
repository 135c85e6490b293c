"""Functions of one number, from those that NumPy computes on many entries at once.

NumPy takes `expm1` and `log1p` one entry at a time unless it has AVX-512, does the same for powers
of negative numbers, and has no `erf` at all.

Gains, by benchmarks/kernels.py: a cube 30 times, erf 20, log1p 2.8, expm1 2.1.
"""

import numpy as np

from ..ops.arithmetic import pow_
from ..ops.elementary import erf, expm1, log1p
from ..support.arrays import SMALL, Array
from ..support.bounds import highest, lowest
from .processor import HAS_AVX512

_WHOLE = {*range(-8, 0), *range(2, 9)}


@pow_.kernel
def _(a: Array, b: Array) -> Array:
    # A small whole power is a few products.
    if type(a) is np.ndarray and a.dtype.kind == "f" and type(b) in (int, float) and b in _WHOLE:
        base = out = a if b > 0 else 1 / a
        for _ in range(abs(int(b)) - 1):
            out = out * base
        return out
    return pow_.forward(a, b)


@expm1.kernel
def _(a: Array) -> Array:
    # With t = tanh(a / 2), it is 2t / (1 - t): accurate while t is below 1/2.
    if not (_suits(a) and highest(a) <= 1):
        return np.expm1(a)
    t = np.tanh(a * 0.5)
    t /= 1 - t
    t *= 2
    return t


@log1p.kernel
def _(a: Array) -> Array:
    # It is log(1 + a), corrected for what rounding took from that sum.
    if not (_suits(a) and lowest(a) > -1 and highest(a) < np.inf):
        return np.log1p(a)
    rounded = a + 1
    lost = a - (rounded - 1)
    lost /= rounded
    lost += np.log(rounded)
    return lost


def _suits(a: Array) -> bool:
    return not HAS_AVX512 and type(a) is np.ndarray and a.size > 4 * SMALL and a.dtype == np.float32


@erf.kernel
def _(a: Array) -> Array:
    # The coefficients are a fit of atanh(erf(x)) / x in powers of x**2. In float32 the relative
    # error is 2.4e-7.
    if a.dtype != np.float32:
        return erf.forward(a)
    x = a.clip(-5, 5)
    square = x * x
    series = 1.41894421e-7 * square
    for c in (-5.66903838e-6, 8.76399181e-5, -6.19789664e-4, -1.91826872e-4, 0.102769055):
        series += c
        series *= square
    return np.tanh((series + 1.12837927) * x)
