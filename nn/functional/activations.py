"""Activations: the bends between linear layers. ReLU, tanh and sigmoid are the engine's own ops."""

from typing import Any

import numpy as np

from ...autograd import Array, InputError, ShapeError, Tensor, op, update
from ...autograd.api.functions import pointwise, reducing
from ...autograd.ops import choices, elementary
from ...autograd.ops.choices import gate, piecewise
from ...autograd.ops.shapes import along, cat

sigmoid, tanh = pointwise.sigmoid, pointwise.tanh


@op("leaky_relu({a}, {slope})", promote="float")
def leak(a: Array, slope: Array) -> Array:
    """Each entry, times `slope` if it is negative."""
    return a.clip(0, np.inf) + slope * a.clip(-np.inf, 0)


@leak.gradient("a")
def _(upstream: Array, a: Array, slope: Array) -> Array:
    passed = gate(upstream, a > 0)
    return piecewise(passed + slope * (upstream - passed), a)


@leak.gradient("slope")
def _(upstream: Array, a: Array) -> Array:
    return upstream * np.minimum(a, 0)


@leak.kernel
def _(a: Array, slope: Array) -> tuple[Array, Any]:
    if not (isinstance(slope, float) and 0 < slope < 1):
        return leak.forward(a, slope), None
    local = (a > 0).astype(a.dtype).clip(slope, 1)
    return a * local, lambda upstream, needs: (upstream * local, None)


@op("elu({a})", promote="float")
def exponential_linear(a: Array, *, alpha: float, scale: float) -> Array:
    """Each entry or, if it is negative, alpha * (exp(a) - 1); all times `scale`."""
    out = elementary.expm1(a.clip(-np.inf, 0)) * alpha + a.clip(0, np.inf)
    return out if scale == 1 else out * scale


@exponential_linear.gradient("a")
def _(upstream: Array, a: Array, out: Array, alpha: float, scale: float) -> Array:
    passed = gate(upstream, a > 0)
    bent = (upstream - passed) * (np.clip(out, -np.inf, 0) + alpha * scale)
    return bent + (passed if scale == 1 else passed * scale)


@op("log(1 + exp({a}))", promote="float")
def log1p_exp(a: Array, *, threshold: float | None = None) -> Array:
    """log(1 + exp(a)), written so that exp cannot overflow. Above any threshold, a itself."""
    bump = elementary.log1p(np.exp(-np.abs(a)))
    return a.clip(0, np.inf) + (bump if threshold is None else gate(bump, a <= threshold))


@log1p_exp.gradient("a")
def _(upstream: Array, a: Array, threshold: float | None) -> Array:
    slope = elementary.sigmoid(a)
    return upstream * (slope if threshold is None else np.maximum(slope, a > threshold))


@op("{a} * sigmoid({a})", promote="float", fused=True)
def swish(a: Array) -> Array:
    """Each entry times its sigmoid."""
    return a * elementary.sigmoid(a)


@swish.gradient("a")
def _(upstream: Array, a: Array, out: Array) -> Array:
    return upstream * (out + elementary.sigmoid(a) * (1 - out))


@swish.kernel
def _(a: Array) -> tuple[Array, Any]:
    s = elementary.sigmoid(a)  # kept, so that the way back needs no second exp
    out = a * s
    return out, lambda upstream, needs: [((1 - out) * s + out) * upstream]


@op("clamp({a}, {low}, {high})")
def saturate(a: Array, *, low: float, high: float) -> Array:
    """Each entry, pulled into [low, high]. Unlike `clamp`, one on a bound gets no gradient."""
    return np.clip(a, low, high)


@saturate.gradient("a")
def _(upstream: Array, a: Array, low: float, high: float) -> Array:
    return piecewise(gate(upstream, (a > low) & (a < high)), a)


@op("hardswish({a})", promote="float")
def hard_swish(a: Array) -> Array:
    """0 up to -3, then a parabola, and from 3 on the entry itself."""
    return (a + 3).clip(0, 6) * a / 6


@hard_swish.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * (gate(a / 3 + 0.5, (a > -3) & (a < 3)) + (a >= 3))


@op("glu({a})", promote="float", fused=True)
def gated_linear(a: Array, *, axis: int) -> Array:
    """The first half along an axis, times the sigmoid of the second half."""
    values, gates = _halves(a, axis)
    return values * elementary.sigmoid(gates)


@gated_linear.gradient("a")
def _(upstream: Array, a: Array, out: Array, axis: int) -> Array:
    return _glu_gradient(upstream, elementary.sigmoid(_halves(a, axis)[1]), out, axis)


@gated_linear.kernel
def _(a: Array, *, axis: int) -> tuple[Array, Any]:
    values, gates = _halves(a, axis)
    s = elementary.sigmoid(gates)  # kept for the way back
    out = values * s
    return out, lambda upstream, needs: [_glu_gradient(upstream, s, out, axis)]


def _glu_gradient(upstream: Array, s: Array, out: Array, axis: int) -> Array:
    return cat(upstream * s, (1 - s) * out * upstream, axis=axis)


def _halves(a: Array, axis: int) -> tuple[Array, Array]:
    middle = a.shape[axis] // 2
    return along(a, axis, slice(middle)), along(a, axis, slice(middle, None))


def finish(input: Tensor, result: Tensor, inplace: bool) -> Tensor:
    """The result or, if `inplace`, the input with the result stored in it."""
    return update(input, result) if inplace else result


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(x, 0)."""
    return finish(input, choices.relu(input), inplace)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """min(max(x, 0), 6)."""
    return hardtanh(input, 0.0, 6.0, inplace)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """x, pulled into [min_val, max_val]."""
    if min_val > max_val:
        raise InputError(f"min_val={min_val} cannot be above max_val={max_val}.")
    return finish(input, saturate(input, low=float(min_val), high=float(max_val)), inplace)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """A sigmoid of three straight pieces, which bends at -3 and 3."""
    return finish(input, hardtanh(input, -3, 3) / 6 + 0.5, inplace)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """x * hardsigmoid(x)."""
    return finish(input, hard_swish(input), inplace)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """x where it is positive, else negative_slope * x."""
    return finish(input, leak(input, negative_slope), inplace)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """A leaky ReLU whose slope is learned: one in all, or one for each channel (dimension 1)."""
    if weight.numel() == 1:
        return leak(input, weight.reshape(()))
    if weight.shape != input.shape[1:2]:
        raise ShapeError(f"{weight.numel()} slopes do not fit dimension 1 of {input.shape}.")
    return leak(input, weight.reshape(-1, *[1] * (input.ndim - 2)))


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x where it is positive, else alpha * (exp(x) - 1)."""
    return finish(input, exponential_linear(input, alpha=float(alpha), scale=1.0), inplace)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """An ELU, scaled so that it keeps a mean of 0 and a variance of 1."""
    result = exponential_linear(input, alpha=1.6732632423543772, scale=1.0507009873554805)
    return finish(input, result, inplace)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """log(1 + exp(beta * x)) / beta, or x itself where beta * x is above `threshold`."""
    if threshold < 0:
        raise InputError(f"softplus needs a threshold of 0 or more, not {threshold}.")
    if beta == 1:
        return log1p_exp(input, threshold=threshold)
    return log1p_exp(input * beta, threshold=threshold) / beta


def logsigmoid(input: Tensor) -> Tensor:
    """log(sigmoid(x)), finite even where the sigmoid rounds to 0."""
    return -log1p_exp(-input)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """x * sigmoid(x), also called swish."""
    return finish(input, swish(input), inplace)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """x * tanh(softplus(x))."""
    return finish(input, input * log1p_exp(input).tanh(), inplace)


def softsign(input: Tensor) -> Tensor:
    """x / (1 + abs(x))."""
    return input / (1 + input.abs())


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half along `dim`, times the sigmoid of the second half."""
    if input.size(dim) % 2:
        raise ShapeError(f"glu cannot halve dimension {dim} of {input.shape}: its size is odd.")
    return gated_linear(input, axis=dim % input.ndim)


def softmax(input: Tensor, dim: int | None = None, *, dtype: Any = None) -> Tensor:
    """Scores turned into probabilities that sum to 1 along `dim`."""
    return reducing.softmax(input, _class_dim(input, dim), dtype)


def log_softmax(input: Tensor, dim: int | None = None, *, dtype: Any = None) -> Tensor:
    """The logarithm of the softmax, finite even where a probability rounds to 0."""
    return reducing.log_softmax(input, _class_dim(input, dim), dtype)


def _class_dim(input: Tensor, dim: int | None) -> int:
    if dim is not None:
        return dim
    if input.ndim > 2:  # PyTorch guesses, and for three dimensions it picks the batch
        raise InputError(f"say along which dimension of {input.shape} the softmax goes: dim=-1?")
    return -1
