"""Activations without branches, and without a second `exp` on the way back.

On a random mask `np.where` is slow, since it branches on each entry: these kernels multiply
instead. Those of the smooth activations hand over the sigmoid that their rule will need.

Gains, by benchmarks/kernels.py: gate 11 times, relu 3.7. The others gain over the forward and the
backward pass together, on 256 x 256 entries: 1.5 to 1.8 times.
"""

from typing import Any

import numpy as np

from ..ops import activations
from ..ops.choices import gate, relu
from ..ops.elementary import sigmoid
from ..support.arrays import SMALL, Array, shape_of

# The normal distribution function is very nearly sigmoid(a * P(a * a)) for a short polynomial P.
# GPT-2's formula is this with two terms. These seven, highest first, are off by under 3e-8.
_SEVEN_TERMS = (
    *(3.51234251e-09, -2.64526713e-07, 7.92948923e-06, -1.10612389e-04),
    *(-6.51899468e-05, 7.26661691e-02, 1.59576988),
)


@gate.kernel
def _(a: Array, mask: Array) -> Array:
    if type(mask) is np.bool_ and isinstance(a, np.generic):
        return a if mask else type(a)(0)
    if type(a) is not np.ndarray or a.size <= SMALL // 8:
        return np.where(mask, a, 0)
    # A float's bits, read as an integer and multiplied by 0 or 1: right for an infinity too.
    bits = a.view(f"i{a.itemsize}")
    if shape_of(mask) != a.shape:
        return (bits * mask).view(a.dtype)
    kept = mask.astype(bits.dtype)  # quicker than to have the product convert it
    kept *= bits
    return kept.view(a.dtype)


@relu.kernel
def _(a: Array) -> Array:
    if isinstance(a, np.floating):
        return type(a)(0) if a <= 0 else a
    is_long = type(a) is np.ndarray and a.size > 8 * SMALL and a.dtype.kind == "f"
    return a.clip(0, np.inf) if is_long else np.maximum(a, 0)  # clip starts slower, but runs faster


@activations.leaky_relu.kernel
def _(a: Array, slope: Array) -> Any:
    if not (type(slope) is float and 0 < slope < 1):
        return activations.leaky_relu.forward(a, slope)
    local = (a > 0).astype(a.dtype).clip(slope, 1)
    return a * local, {"local": local}


@activations.silu.kernel
def _(a: Array) -> Any:
    s = sigmoid(a)
    return a * s, {"s": s}


@activations.glu.kernel
def _(a: Array, *, axis: int) -> Any:
    first, second = activations.halves(a, axis)
    gates = sigmoid(second)
    return first * gates, {"gates": gates}


@activations.normal_cdf.kernel
def _(a: Array) -> Array:
    if a.dtype != np.float32:
        return activations.normal_cdf.forward(a)
    return _squashed(a, _SEVEN_TERMS)


@activations.gelu.kernel
def _(a: Array) -> Any:
    cdf = activations.normal_cdf(a)
    return a * cdf, {"cdf": cdf}


@activations.gelu_tanh.kernel
def _(a: Array) -> Any:
    estimate = _squashed(a, (activations.CUBIC, activations.LINEAR))
    return a * estimate, {"estimate": estimate}


def _squashed(a: Array, terms: tuple[float, ...]) -> Array:
    """sigmoid(a * P(a * a)), by Horner's rule, all in one array."""
    with np.errstate(over="ignore"):  # far from 0 the result is rightly 0 or 1
        square = a * a
        z = np.asarray(square * -terms[0])
        for term in terms[1:-1]:
            z -= term
            z *= square
        z -= terms[-1]
        z *= a
        np.exp(z, out=z)
        z += 1
        return np.divide(1, z, out=z)[()]
