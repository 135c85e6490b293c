"""PyTorch's spellings of the linear algebra that its tours show. `linalg` has the newer ones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...engine import Tensor, wrap
from ...ops import matrices, products
from ...support.errors import DTypeError, ShapeError
from ...support.provenance import named
from .arguments import as_axis
from .cat_split import cat


class Decomposition(NamedTuple):
    """What `svd` returns."""

    U: Tensor
    S: Tensor
    V: Tensor


def _require_matrix(action: str, input: Tensor, square: bool) -> None:
    if input.ndim < 2 or (square and input.shape[-2] != input.shape[-1]):
        raise ShapeError(f"{action} is for a {'square ' * square}matrix, not {named(input, 'A')}.")
    if input.dtype.kind != "f":
        raise DTypeError(f"{action} needs floats, but got {input.dtype}. Call .float() first.")


def det(input: Tensor) -> Tensor:
    """The determinant of a square matrix, or of each in a stack."""
    _require_matrix("det", input, square=True)
    return matrices.det(input)


def inverse(input: Tensor) -> Tensor:
    """The inverse of a square matrix, or of each in a stack."""
    _require_matrix("the inverse", input, square=True)
    return products.solve(input, input.new_ones(input.shape[-1:]).diag_embed().expand(input.shape))


def svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> Decomposition:
    """U, S and V, such that input = U @ diag(S) @ V.T.

    `some=False` makes U and V square. With `compute_uv=False` they are zeros.
    """
    _require_matrix("svd", input, square=False)
    *stack, rows, columns = input.shape
    if not compute_uv:
        U, V = (input.new_zeros((*stack, n, n)) for n in (rows, columns))
    else:
        U, V = matrices.unstack(matrices.singular_vectors(input), rows)
        U, V = (U, V) if some else (_completed(U), _completed(V))
    return Decomposition(U, matrices.svdvals(input), V)


def _completed(vectors: Tensor) -> Tensor:
    """With more columns at right angles to these. Any will do, so they get no gradient."""
    basis = np.linalg.qr(vectors._read(), "complete").Q
    return cat([vectors, wrap(basis[..., vectors.shape[-1] :])], -1)


def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """The cross product of vectors that lie along `dim`: by default, the first of size 3."""
    if dim is None:
        dim = input.shape.index(3) if 3 in input.shape else -1
    axis = as_axis(dim, input.ndim)
    if not (input.ndim == other.ndim > 0 and input.shape[axis] == other.shape[axis] == 3):
        raise ShapeError(
            f"cross needs the same number of dimensions, and 3 entries along dim {dim}, but got "
            f"{named(input, 'a')} and {named(other, 'b')}."
        )
    return (input * other.roll(-1, axis) - input.roll(-1, axis) * other).roll(-1, axis)
