"""GELU: each entry times the chance that a standard normal draw lies below it.

That chance needs erf, which NumPy lacks. But it is very nearly sigmoid(a * P(a * a)) for a short
polynomial P. GPT-2's "tanh" formula is this with two terms; seven are as exact as float32 is.
"""

import math
from typing import Any

import numpy as np

from ...autograd import Array, InputError, Tensor, op
from ...autograd.ops.elementary import erf, sigmoid

# The coefficients of P, highest power first. The second set is a minimax fit, off by under 3e-8.
_TWO_TERMS = (0.044715 * math.sqrt(8 / math.pi), math.sqrt(8 / math.pi))
_SEVEN_TERMS = (
    *(3.51234251e-09, -2.64526713e-07, 7.92948923e-06, -1.10612389e-04),
    *(-6.51899468e-05, 7.26661691e-02, 1.59576988),
)


@op("normal_cdf({a})", promote="float", fused=True)
def normal_cdf(a: Array) -> Array:
    """The chance that a standard normal draw lies below each entry."""
    return (1 + erf(a / math.sqrt(2))) / 2


@normal_cdf.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * _density(a)


@normal_cdf.kernel
def _(a: Array) -> tuple[Array, None]:
    return _squashed(a, _SEVEN_TERMS) if a.dtype == np.float32 else normal_cdf.forward(a), None


@op("gelu({a})", promote="float", fused=True)
def gaussian_linear(a: Array) -> Array:
    """Each entry times the normal distribution function at that entry."""
    return a * normal_cdf(a)


@gaussian_linear.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * (normal_cdf(a) + a * _density(a))


@gaussian_linear.kernel
def _(a: Array) -> tuple[Array, Any]:
    chance = normal_cdf(a)  # kept for the way back
    return a * chance, lambda upstream, needs: [(_density(a) * a + chance) * upstream]


@op("gelu_tanh({a})", promote="float", fused=True)
def gaussian_linear_tanh(a: Array) -> Array:
    """GELU as GPT-2 computes it. (1 + tanh(z)) / 2 is sigmoid(2 * z)."""
    return a * sigmoid(a * (_TWO_TERMS[0] * a * a + _TWO_TERMS[1]))


@gaussian_linear_tanh.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * _tanh_slope(a, sigmoid(a * (_TWO_TERMS[0] * a * a + _TWO_TERMS[1])))


@gaussian_linear_tanh.kernel
def _(a: Array) -> tuple[Array, Any]:
    chance = _squashed(a, _TWO_TERMS)
    return a * chance, lambda upstream, needs: [_tanh_slope(a, chance) * upstream]


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """A smooth ReLU, usual in transformers. `approximate="tanh"` gives GPT-2's formula for it."""
    if approximate not in ("none", "tanh"):
        raise InputError(f"approximate is 'none' or 'tanh', not {approximate!r}.")
    return gaussian_linear(input) if approximate == "none" else gaussian_linear_tanh(input)


def _density(a: Array) -> Array:
    return np.exp(a * a * -0.5) * (1 / math.sqrt(2 * math.pi))


def _tanh_slope(a: Array, chance: Array) -> Array:
    return ((1 - chance) * a * (a * a * (3 * _TWO_TERMS[0]) + _TWO_TERMS[1]) + 1) * chance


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
