"""The fully connected layer, as one op."""

import math
from typing import Any

import numpy as np

from ...autograd import SMALL, Array, DTypeError, Named, ShapeError, Tensor, named, op
from ...autograd.kernels.channels import ones
from ...autograd.kernels.processor import HAS_AVX512
from ...autograd.ops.products import as_rows


@op("{x} @ {weight}.T + {bias}", fused=True)
def affine(x: Array, weight: Array, bias: Array) -> Array:
    """Each output is a weighted sum of the inputs, plus a bias. A row of `weight` is a neuron."""
    return x @ weight.mT + bias


@affine.gradient("x")
def _(upstream: Array, weight: Array) -> Array:
    return upstream @ weight


@affine.gradient("weight")
def _(upstream: Array, x: Array) -> Array:
    return as_rows(upstream).mT @ as_rows(x)


@affine.gradient("bias")
def _(upstream: Array) -> Array:
    return as_rows(upstream).sum(0)


@affine.kernel
def _(x: Array, weight: Array, bias: Array) -> tuple[Array, Any]:
    # The same on one tall matrix.
    stacked = x.ndim != 2
    rows = as_rows(x) if stacked else x
    # `dot` starts sooner, and `@` is ten times slower on one row. But `dot` first fills its result
    # with zeros, which shows on a large one.
    product = np.matmul if len(rows) > 1 and weight.size > 16 * SMALL else np.ndarray.dot
    if HAS_AVX512 and 16 <= len(rows) <= 64 < len(weight):  # quicker with the taller one in front
        out = np.add(product(weight, rows.T).T, bias, order="C")
    else:
        out = product(rows, weight.T)
        out += bias

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array, ...]:
        upstream = as_rows(upstream) if stacked else upstream
        dbias = ones(len(upstream), upstream.dtype).dot(upstream) if needs[2] else None
        dx: Array = product(upstream, weight) if needs[0] else None
        dweight = product(upstream.T, rows) if needs[1] else None
        return dx.reshape(x.shape) if stacked and needs[0] else dx, dweight, dbias

    return out.reshape(*x.shape[:-1], len(weight)) if stacked else out, backward


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`, on the last dimension of `input`."""
    if not isinstance(input, Tensor):
        raise DTypeError(
            f"a linear layer takes a tensor, not a {type(input).__name__}. "
            + ("Unpack it first." if isinstance(input, tuple) else "Wrap the data in tensor(...).")
        )
    shape = weight._array.shape
    if input._array.shape[-1:] != shape[-1:]:
        raise ShapeError(_misfit(named(input, "x"), shape[-1]))
    if bias is not None and len(shape) == 2 and bias._array.shape == shape[:1]:
        return affine(input, weight, bias)
    product = input @ weight.t()
    return product if bias is None else product + bias


def _misfit(x: Named, features: int) -> str:
    name, shape = x
    flat = math.prod(shape[1:])
    if len(shape) > 2 and flat == features:
        mend = f"Flatten each sample first: {name}.flatten(1), or nn.Flatten() before this layer."
    elif len(shape) > 3:
        mend = f"Flatten each sample first, with {name}.flatten(1), and set in_features={flat}."
    elif features == 1:
        mend = f"Give each sample a row of its own: {name}.unsqueeze(-1)."
    elif math.prod(shape) == features:
        mend = f"If this is one sample, flatten it: {name}.flatten()."
    elif len(shape) == 2 and shape[0] == features:
        mend = f"Each sample is a row. Did you mean {name}.T, or in_features={shape[-1]}?"
    else:
        mend = f"Build the layer with in_features={math.prod(shape[-1:])}, or reshape the input."
    return f"this linear layer takes rows of {features} features, but got {x}.\n{mend}"
