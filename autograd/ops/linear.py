"""The fully connected layer, and the embedding: such a layer for inputs that are one-hot."""

import numpy as np

from ..engine import op
from ..inplace.indexing import patch
from ..inplace.patches import ARRAY, Patch
from ..support.arrays import Array, Shape
from ..support.sums import add_up
from .choices import gate
from .products import as_rows, matmul


@op("{x} @ {weight}.T + {bias}", fused=True)
def linear(x: Array, weight: Array, bias: Array) -> Array:
    """Each output is a weighted sum of the inputs, plus a bias unless that is None.

    A row of `weight` is a neuron.
    """
    return x @ weight.mT if bias is None else x @ weight.mT + bias


@linear.gradient("x")
def _(upstream: Array, weight: Array) -> Array:
    return matmul(upstream, weight)


@linear.gradient("weight")
def _(upstream: Array, x: Array) -> Array:
    return matmul(as_rows(upstream).mT, as_rows(x))


@linear.gradient("bias")
def _(upstream: Array) -> Array:
    return add_up(as_rows(upstream), axis=0)


@op("{weight}[{tokens}]", promote=None, fused=True)
def embedding(weight: Array, tokens: Array, *, padding: int | None) -> Array:
    """The row of `weight` that each token names. The row `padding` gets no gradient."""
    return weight[tokens] if tokens.ndim else np.copy(weight[tokens])  # one row would be a view


@embedding.gradient("weight")
def _(upstream: Array, tokens: Array, weight_shape: Shape, padding: int | None) -> Patch:
    if padding is not None:
        upstream = gate(upstream, (tokens != padding)[..., None])
    return patch(upstream, (ARRAY,), (tokens,), weight_shape)
