"""Products in the form that NumPy is quickest at.

NumPy multiplies a stack's matrices one by one, so a stack becomes one tall matrix. `dot` starts
sooner than `@`, and is far quicker on an outer product, such as a weight's gradient for one sample.
A large product is cut into a piece for each thread. Picking rows is a product too.

Gains, by benchmarks/kernels.py: an outer product 4.6 times, picking rows 3, a stack 1.25. `prod`
gains 4 times over the forward and the backward pass together, on 256 x 256 entries.
"""

import math
from typing import Any

import numpy as np

from ..inplace.indexing import pick
from ..inplace.patches import ARRAY, Index
from ..ops.linear import embedding, linear
from ..ops.products import matmul
from ..ops.reductions import prod, restore
from ..support.arrays import SMALL, Array
from ..support.bounds import highest, lowest
from ..support.threads import BLAS_THREADS_FROM, PIECE, cut, in_parallel, one_blas_thread
from .processor import HAS_AVX512


@matmul.kernel
def _product(a: Array, b: Array) -> Array:
    if b.ndim == 2 and a.ndim > 2:
        stack = a.shape[:-1]
        return _product(a.reshape(math.prod(stack), a.shape[-1]), b).reshape(*stack, b.shape[1])
    multiplications = a.size * b.shape[-1]
    if multiplications < BLAS_THREADS_FROM:
        return _on_one_thread(a, b)
    if multiplications < 2 * PIECE or a.shape[-1] == 1 or a.shape[:-2] != b.shape[:-2]:
        with one_blas_thread:
            return _on_one_thread(a, b)
    out = np.empty((*a.shape[:-1], b.shape[-1]), np.result_type(a, b))
    if a.ndim > 2:
        parts = [(a[i], b[i], out[i]) for i in cut(len(a), multiplications)]
    elif len(a) >= b.shape[1]:
        parts = [(a[i], b, out[i]) for i in cut(len(a), multiplications)]
    else:
        parts = [(a, b[:, i], out[:, i]) for i in cut(b.shape[1], multiplications)]
    in_parallel(lambda part: np.matmul(*part), parts)
    return out


def _on_one_thread(a: Array, b: Array) -> Array:
    # `dot` first fills its result with zeros, which shows on a large one.
    suits_dot = b.ndim == 2 and (len(b) == 1 or len(a) * b.shape[1] <= 16 * SMALL)
    return a.dot(b) if suits_dot else a @ b


@linear.kernel
def _(x: Array, weight: Array, bias: Array) -> Array:
    if HAS_AVX512 and x.ndim == 2 and 16 <= len(x) <= 64 < len(weight):
        out = _product(weight, x.T).T.copy()  # the taller one goes in front
    else:
        out = _product(x, weight.T)
    if bias is not None:
        out += bias
    return out


@pick.kernel
def _pick(a: Array, *arrays: Array, index: Index) -> Array:
    is_whole_rows = index == (ARRAY,) and arrays[0].dtype.kind == "i"
    # In any other order, `take` would copy all of `a`.
    if is_whole_rows and type(a) is np.ndarray and a.ndim and a.flags.c_contiguous:
        return a.take(arrays[0], 0)
    return pick.forward(a, *arrays, index=index)


@embedding.kernel
def _(weight: Array, tokens: Array, *, padding: int | None) -> Array:
    if not tokens.ndim:
        return embedding.forward(weight, tokens, padding=padding)
    return _pick(weight, tokens, index=(ARRAY,))


@prod.kernel
def _(a: Array, *, axis: int, keepdims: bool = False) -> Any:
    out = prod.forward(a, axis=axis, keepdims=keepdims)
    sizes = np.abs(out)
    if not (a.dtype.char in "fd" and a.size and lowest(sizes) > 1e-20 and highest(sizes) < 1e20):
        return out
    # No entry is 0, and nothing is near to overflow. So the others' product is a quotient.
    return out, {"others": restore(out, a.shape, axis) / a}
