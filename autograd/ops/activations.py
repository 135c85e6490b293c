"""Activations: the bends between linear layers. Their values and slopes stay right far from 0.

`relu` is in choices.py, and `tanh` and `sigmoid` are in elementary.py.
"""

import math

import numpy as np

from ..engine import op
from ..support.arrays import Array
from .choices import gate, piecewise
from .elementary import erf, expm1, log1p, sigmoid
from .shapes import along, cat


@op("leaky_relu({a}, {slope})", promote="float")
def leaky_relu(a: Array, slope: Array) -> Array:
    """Each entry, times `slope` if it is negative."""
    return a.clip(0, np.inf) + slope * a.clip(-np.inf, 0)


@leaky_relu.intermediate
def local(a: Array, slope: Array) -> Array:
    """1 where the entry is positive, else `slope`."""
    positive = np.astype(a > 0, a.dtype)
    return positive + slope * (1 - positive)


@leaky_relu.gradient("a")
def _(upstream: Array, a: Array, local: Array) -> Array:
    return piecewise(upstream * local, a)


@leaky_relu.gradient("slope")
def _(upstream: Array, a: Array) -> Array:
    return upstream * np.minimum(a, 0)


@op("elu({a})", promote="float")
def elu(a: Array, *, alpha: float, scale: float) -> Array:
    """Each entry or, if it is negative, alpha * (exp(a) - 1); all times `scale`."""
    out = expm1(a.clip(-np.inf, 0)) * alpha + a.clip(0, np.inf)
    return out if scale == 1 else out * scale


@elu.gradient("a")
def _(upstream: Array, a: Array, alpha: float, scale: float) -> Array:
    slope = np.exp(a.clip(-np.inf, 0))  # which is 1 where a > 0
    if alpha != 1:
        slope = gate(alpha * slope, a <= 0) + (a > 0)
    return upstream * (slope if scale == 1 else slope * scale)


@op("log(1 + exp({a}))", promote="float")
def softplus(a: Array, *, threshold: float | None = None) -> Array:
    """log(1 + exp(a)), written so that exp cannot overflow. Above any threshold, a itself."""
    bump = log1p(np.exp(-np.abs(a)))
    return a.clip(0, np.inf) + (bump if threshold is None else gate(bump, a <= threshold))


@softplus.gradient("a")
def _(upstream: Array, a: Array, threshold: float | None) -> Array:
    slope = sigmoid(a)
    return upstream * (slope if threshold is None else np.maximum(slope, a > threshold))


@op("{a} / (1 + abs({a}))", promote="float")
def softsign(a: Array) -> Array:
    """Squashes each entry into (-1, 1), more slowly than tanh does."""
    return a / (1 + np.abs(a))


@softsign.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * (1 / (1 + np.abs(a))) ** 2


@op("{a} * sigmoid({a})", promote="float", fused=True)
def silu(a: Array) -> Array:
    """Each entry times its sigmoid. It is also called swish."""
    return a * sigmoid(a)


@silu.intermediate
def s(a: Array) -> Array:
    """The sigmoid of each entry."""
    return sigmoid(a)


@silu.gradient("a")
def _(upstream: Array, a: Array, s: Array) -> Array:
    return upstream * (((1 - s) * a + 1) * s)


@op("clamp({a}, {low}, {high})")
def hardtanh(a: Array, *, low: float, high: float) -> Array:
    """Each entry, pulled into [low, high]. Unlike `clamp`, one on a bound gets no gradient."""
    return np.clip(a, low, high)


@hardtanh.gradient("a")
def _(upstream: Array, a: Array, low: float, high: float) -> Array:
    return piecewise(gate(upstream, (a > low) & (a < high)), a)


@op("hardswish({a})", promote="float")
def hardswish(a: Array) -> Array:
    """0 up to -3, then a parabola, and from 3 on the entry itself."""
    return (a + 3).clip(0, 6) / 6 * a


@hardswish.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * (gate(a / 3 + 0.5, (a > -3) & (a < 3)) + (a >= 3))


@op("glu({a})", promote="float", fused=True)
def glu(a: Array, *, axis: int) -> Array:
    """The gated linear unit: the first half along an axis, times the sigmoid of the second."""
    first, second = halves(a, axis)
    return first * sigmoid(second)


@glu.intermediate
def gates(a: Array, axis: int) -> Array:
    """How much of each entry of the first half gets through."""
    return sigmoid(halves(a, axis)[1])


@glu.gradient("a")
def _(upstream: Array, out: Array, gates: Array, axis: int) -> Array:
    return cat(upstream * gates, (1 - gates) * out * upstream, axis=axis)


def halves(a: Array, axis: int) -> tuple[Array, Array]:
    """The first and the second half along an axis."""
    middle = a.shape[axis] // 2
    return along(a, axis, slice(middle)), along(a, axis, slice(middle, None))


@op("normal_cdf({a})", promote="float", fused=True)
def normal_cdf(a: Array) -> Array:
    """The chance that a standard normal draw lies below each entry."""
    return (1 + erf(a / math.sqrt(2))) / 2


@normal_cdf.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * _density(a)


def _density(a: Array) -> Array:
    with np.errstate(over="ignore"):  # a * a overflows to inf, and exp(-inf) is the right answer
        return np.exp(a * a * -0.5) * (1 / math.sqrt(2 * math.pi))


@op("gelu({a})", promote="float", fused=True)
def gelu(a: Array) -> Array:
    """Each entry times the chance that a standard normal draw lies below it."""
    return a * normal_cdf(a)


@gelu.intermediate
def cdf(a: Array) -> Array:
    """That chance."""
    return normal_cdf(a)


@gelu.gradient("a")
def _(upstream: Array, a: Array, cdf: Array) -> Array:
    return upstream * (_density(a) * a + cdf)


LINEAR = math.sqrt(8 / math.pi)
CUBIC = 0.044715 * LINEAR


@op("gelu_tanh({a})", promote="float", fused=True)
def gelu_tanh(a: Array) -> Array:
    """GELU as GPT-2 computes it, with an estimate of the chance."""
    return a * _estimated_cdf(a)


@gelu_tanh.intermediate
def estimate(a: Array) -> Array:
    """That estimate."""
    return _estimated_cdf(a)


@gelu_tanh.gradient("a")
def _(upstream: Array, a: Array, estimate: Array) -> Array:
    x = a.clip(-40, 40)
    return upstream * (((1 - estimate) * x * (x * x * (3 * CUBIC) + LINEAR) + 1) * estimate)


def _estimated_cdf(a: Array) -> Array:
    x = a.clip(-40, 40)  # further out it is 0 or 1 in any case, and the cube could overflow
    return sigmoid(x * (CUBIC * x * x + LINEAR))  # (1 + tanh(z)) / 2 is sigmoid(2 * z)
