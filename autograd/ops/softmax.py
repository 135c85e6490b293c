"""Softmax and its relatives. Each subtracts the largest entry first, so exp cannot overflow."""

from typing import Any

import numpy as np

from ..engine import op
from ..kernels.bounds import highest, lowest
from ..kernels.channels import ones
from ..support.arrays import Array
from .reductions import LONG, restore, sum_
from .shapes import Axes


@op("max({a})", differentiable=False)
def peak(a: Array, *, axis: Axes) -> Array:
    """The largest entry, as a constant: the shift cancels out, so no gradient flows through it."""
    largest = a.max(axis=axis, keepdims=True, initial=-np.inf)
    return np.where(np.isfinite(largest), largest, 0)


@op("softmax({a})", promote="float", fused=True)
def softmax(a: Array, *, axis: int) -> Array:
    """Scores turned into probabilities, which sum to 1 along an axis."""
    exps = np.exp(a - peak(a, axis=axis))
    return exps / exps.sum(axis, keepdims=True)


@softmax.gradient("a")
def _(upstream: Array, out: Array, axis: int) -> Array:
    return out * (upstream - sum_(upstream * out, axis=axis, keepdims=True))


@softmax.kernel
def quick_softmax(a: Array, *, axis: int) -> tuple[Array, None]:
    """The softmax of an array, with no shift where none is needed.

    Finding each row's largest entry takes longer than all the rest. In float32, no sum of
    exponentials overflows while the scores are below 70; and while a sum is above 1e-6, only
    probabilities below 1e-32 can lose digits.
    """
    if a.size > 1 and a.itemsize > 2 and highest(a) < 70:
        exps = np.exp(a)
        if a.ndim == 2 and axis == 1 and a.shape[1] <= LONG:  # as `sum_` would, but sooner
            totals = exps.dot(ones(a.shape[1], a.dtype))[:, None]
        else:
            totals = sum_(exps, axis=axis, keepdims=True)
        if lowest(totals) > 1e-6:
            exps /= totals
            return exps, None
    return softmax.forward(a, axis=axis), None


@op("log(softmax({a}))", promote="float", fused=True)
def log_softmax(a: Array, *, axis: int) -> Array:
    """The logarithm of the softmax, finite even where the probability rounds to 0."""
    shifted = a - peak(a, axis=axis)
    return shifted - np.log(sum_(np.exp(shifted), axis=axis, keepdims=True))


@log_softmax.gradient("a")
def _(upstream: Array, out: Array, axis: int) -> Array:
    return upstream - np.exp(out) * sum_(upstream, axis=axis, keepdims=True)


@log_softmax.kernel
def _(a: Array, *, axis: int) -> tuple[Array, Any]:
    out = a - peak(a, axis=axis)
    exps = np.exp(out)  # kept, so that the way back needs no second exp
    totals = sum_(exps, axis=axis, keepdims=True)
    out -= np.log(totals)

    def backward(upstream: Array, needs: tuple[bool, ...]) -> list[Array]:
        gradient = exps * (sum_(upstream, axis=axis, keepdims=True) / -totals)
        gradient += upstream
        return [gradient]

    return out, backward


@op("log(sum(exp({a})))", promote="float", fused=True)
def logsumexp(a: Array, *, axis: Axes, keepdims: bool = False) -> Array:
    """A smooth maximum: the logarithm of the sum of the exponentials."""
    largest = peak(a, axis=axis)
    total = np.exp(a - largest).sum(axis, keepdims=keepdims)
    with np.errstate(divide="ignore"):  # a row that is all -inf rightly gives -inf
        return np.log(total) + largest.reshape(total.shape)


@logsumexp.gradient("a")
def _(upstream: Array, a: Array, out: Array, axis: Axes) -> Array:
    return restore(upstream, a.shape, axis) * np.exp(a - restore(out, a.shape, axis))
