"""`chalkgrad.linalg`: norms, inverses, determinants and singular values."""

from typing import Any, NamedTuple

from .autograd import InputError, ShapeError, Tensor, functions, named, ops
from .import_paths import stands_for_pytorch


def vector_norm(x: Tensor, ord: float = 2, dim: Any = None, keepdim: bool = False) -> Tensor:
    """The `ord`-norm of all entries, or along the given dimensions."""
    return functions.reductions.norm(x, ord, dim, keepdim)


def norm(A: Tensor, ord: Any = None, dim: Any = None, keepdim: bool = False) -> Tensor:
    """A vector's norm, or a matrix's Frobenius norm."""
    rank = A.ndim if dim is None else len(dim) if isinstance(dim, tuple | list) else 1
    if rank > 1 and ord not in (None, "fro"):
        raise InputError(
            f"the matrix norm ord={ord!r} is not supported. To treat the entries as one vector, "
            "use linalg.vector_norm."
        )
    return functions.reductions.norm(A, ord, dim, keepdim)


def inv(A: Tensor) -> Tensor:
    """The inverse of a square matrix, or of each in a stack."""
    return functions.inverse(A)


def det(A: Tensor) -> Tensor:
    """The determinant of a square matrix, or of each in a stack."""
    return functions.det(A)


class Decomposition(NamedTuple):
    """What `linalg.svd` returns."""

    U: Tensor
    S: Tensor
    Vh: Tensor


def svd(A: Tensor, full_matrices: bool = True) -> Decomposition:
    """U, S and Vh, such that A = U @ diag(S) @ Vh if `full_matrices` is False."""
    U, S, V = functions.svd(A, some=not full_matrices)
    return Decomposition(U, S, V.mT)


def svdvals(A: Tensor) -> Tensor:
    """The singular values, from the largest to the smallest."""
    return functions.svd(A, compute_uv=False).S


def cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    """The cross product of vectors of three entries, which lie along `dim`."""
    return functions.cross(input, other, dim)


def solve(A: Tensor, B: Tensor) -> Tensor:
    """The X for which A @ X = B. B is a vector or a matrix, or a stack of either."""
    is_vector = B.ndim == 1 or B.shape == A.shape[:-1]
    columns = B.unsqueeze(-1) if is_vector else B
    if min(A.ndim, columns.ndim) < 2 or not A.shape[-2] == A.shape[-1] == columns.shape[-2]:
        raise ShapeError(f"{named(A, 'A')} must be square, with as many rows as {named(B, 'B')}.")
    solution = ops.products.solve(A, columns)
    return solution.squeeze(-1) if is_vector else solution


stands_for_pytorch(__name__)
