"""`chalkgrad.linalg`: norms, and the inverse that Newton's method and least squares need."""

from typing import Any

from .autograd import InputError, ShapeError, Tensor, functions, named, ops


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
    return solve(A, A.new_ones(A.shape[-1:]).diag_embed().expand(A.shape))


def solve(A: Tensor, B: Tensor) -> Tensor:
    """The X for which A @ X = B. B is a vector or a matrix, or a stack of either."""
    is_vector = B.ndim == 1 or B.shape == A.shape[:-1]
    columns = B.unsqueeze(-1) if is_vector else B
    if min(A.ndim, columns.ndim) < 2 or not A.shape[-2] == A.shape[-1] == columns.shape[-2]:
        raise ShapeError(f"{named(A, 'A')} must be square, with as many rows as {named(B, 'B')}.")
    solution = ops.products.solve(A, columns)
    return solution.squeeze(-1) if is_vector else solution
