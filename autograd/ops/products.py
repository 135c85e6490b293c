"""Products of vectors and matrices. Each gradient is a product with the other factor."""

import math

import numpy as np

from ..engine import op
from ..support.arrays import Array
from ..support.provenance import Named
from .shapes import Shape, expand, reshape


@op("{a} @ {b}")
def matmul(a: Array, b: Array) -> Array:
    """The product of two matrices, or of two stacks of them."""
    return a @ b


@matmul.gradient("a")
def _(upstream: Array, b: Array) -> Array:
    return matmul(upstream, b.mT)


@matmul.gradient("b")
def _(upstream: Array, a: Array, b_shape: Shape) -> Array:
    if len(b_shape) == 2:  # one matrix served the whole stack: a tall product does the sum too
        a, upstream = as_rows(a), as_rows(upstream)
    return matmul(a.mT, upstream)


def as_rows(a: Array) -> Array:
    """A stack of matrices as one tall matrix."""
    return a if a.ndim == 2 else reshape(a, shape=(math.prod(a.shape[:-1]), a.shape[-1]))


@op("{a} @ {b}")
def matvec(a: Array, b: Array) -> Array:
    """A matrix times a vector."""
    return a @ b


@matvec.gradient("a")
def _(upstream: Array, b: Array) -> Array:
    return outer(upstream, b)


@matvec.gradient("b")
def _(upstream: Array, a: Array) -> Array:
    return a.mT @ upstream


@op("{a} @ {b}")
def vecmat(a: Array, b: Array) -> Array:
    """A vector times a matrix."""
    return a @ b


@vecmat.gradient("a")
def _(upstream: Array, b: Array) -> Array:
    return upstream @ b.mT


@vecmat.gradient("b")
def _(upstream: Array, a: Array) -> Array:
    return outer(a, upstream)


@op("{a} @ {b}")
def dot(a: Array, b: Array) -> Array:
    """The inner product of two vectors."""
    return a @ b


@dot.gradient("a")
def _(upstream: Array, b: Array) -> Array:
    return upstream * b


@dot.gradient("b")
def _(upstream: Array, a: Array) -> Array:
    return upstream * a


@matmul.complaint
@matvec.complaint
@vecmat.complaint
@dot.complaint
def _(a: Named, b: Named) -> str:
    left, right = a.shape[-1], b.shape[-2:][0]
    if left == right:
        return f"cannot multiply {a} by {b}: the sizes before the last two must be equal, or 1."
    if left == b.shape[-1]:
        mend = f"Did you mean {a.name} @ {b.name}.{'T' if len(b.shape) == 2 else 'mT'}?"
    elif len(a.shape) == 2 and a.shape[0] == right:
        mend = f"Did you mean {a.name}.T @ {b.name}?"
    elif a.shape[-2:][0] == b.shape[-1]:
        mend = f"Did you mean {b.name} @ {a.name}?"
    else:
        mend = "The first needs as many columns as the second has rows."
    return f"cannot multiply {a} by {b}: the inner sizes {left} and {right} differ.\n{mend}"


@op("outer({a}, {b})")
def outer(a: Array, b: Array) -> Array:
    """The matrix of all products of an entry of `a` with an entry of `b`."""
    return np.outer(a, b)


@outer.gradient("a")
def _(upstream: Array, b: Array) -> Array:
    return upstream @ b


@outer.gradient("b")
def _(upstream: Array, a: Array) -> Array:
    return a @ upstream


@op("solve({a}, {b})", promote="float")
def solve(a: Array, b: Array) -> Array:
    """The matrix x for which a @ x = b."""
    return np.linalg.solve(a, b)


@solve.gradients
def _(upstream: Array, a: Array, out: Array) -> tuple[Array, Array]:
    db = solve(a.mT, upstream)
    return -db @ out.mT, db


@op("einsum({spec}, {factors})")
def einsum(*factors: Array, spec: str) -> Array:
    """A sum of products. `spec` has an arrow, no `...`, and no letter twice in one term."""
    out = np.einsum(spec, *factors, optimize=sum(factor.size for factor in factors) > 2000)
    return out.copy() if len(factors) == 1 else out  # of one factor, NumPy may give a view


@einsum.gradients
def _(upstream: Array, factors: tuple[Array, ...], spec: str, needs: tuple[bool, ...]) -> list:
    left, result = spec.split("->")
    terms = left.split(",")

    def gradient(i: int) -> Array:
        # The factor and the result trade places. A letter that only this factor has was summed
        # away on its own, so the gradient is the same all along it.
        others, shape = [result, *terms[:i], *terms[i + 1 :]], factors[i].shape
        shared = "".join(letter for letter in terms[i] if letter in "".join(others))
        rest = (*factors[:i], *factors[i + 1 :])
        share = einsum(upstream, *rest, spec=f"{','.join(others)}->{shared}")
        if shared == terms[i]:
            return share
        kept = tuple(size if letter in shared else 1 for letter, size in zip(terms[i], shape))
        return expand(reshape(share, shape=kept), shape=shape)

    return [gradient(i) if need else None for i, need in enumerate(needs)]
