"""Softmax and its relatives. Each subtracts the largest entry first, so exp cannot overflow."""

import numpy as np

from ..engine import op
from ..support.arrays import Array
from .choices import gate
from .reductions import restore, sum_
from .shapes import Axes


@op("max({a})", differentiable=False)
def peak(a: Array, *, axis: Axes) -> Array:
    """The largest entry, as a constant: the shift cancels out, so no gradient flows through it."""
    return a.max(axis=axis, keepdims=True, initial=-np.inf)


@op("softmax({a})", promote="float", fused=True)
def softmax(a: Array, *, axis: Axes) -> Array:
    """Scores turned into probabilities, which sum to 1 along an axis."""
    exps = np.exp(a - peak(a, axis=axis))
    return exps / exps.sum(axis, keepdims=True)


@softmax.gradient("a")
def _(upstream: Array, out: Array, axis: Axes) -> Array:
    return out * (upstream - sum_(upstream * out, axis=axis, keepdims=True))


@op("log(softmax({a}))", promote="float", fused=True)
def log_softmax(a: Array, *, axis: int) -> Array:
    """The logarithm of the softmax, finite even where the probability rounds to 0."""
    shifted = a - peak(a, axis=axis)
    return shifted - np.log(sum_(np.exp(shifted), axis=axis, keepdims=True))


@log_softmax.gradient("a")
def _(upstream: Array, out: Array, axis: int) -> Array:
    return upstream - np.exp(out) * sum_(upstream, axis=axis, keepdims=True)


@op("log(sum(exp({a})))", promote="float", fused=True)
def logsumexp(a: Array, *, axis: Axes, keepdims: bool = False) -> Array:
    """A smooth maximum: the logarithm of the sum of the exponentials."""
    largest = peak(a, axis=axis)
    largest = gate(largest, np.isfinite(largest))  # inf - inf would be NaN
    total = np.exp(a - largest).sum(axis, keepdims=keepdims)
    with np.errstate(divide="ignore"):  # a row that is all -inf rightly gives -inf
        return np.log(total) + largest.reshape(total.shape)


@logsumexp.gradient("a")
def _(upstream: Array, a: Array, axis: Axes) -> Array:
    # exp(a - out) is the same on paper, but a large `out` has lost the digits that it needs.
    return restore(upstream, a.shape, axis) * softmax(a, axis=axis)
