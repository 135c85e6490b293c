"""Many outer products at once, at the speed of memory.

NumPy leaves an outer product to a slow loop, and only a true matrix product goes to BLAS. So the
right vector is cut into pieces, which become the rows of a matrix. Each row of the left matrix then
holds one entry of the left vector, in the place that picks one piece, and zeros.
"""

import numpy as np

from ...autograd import Array, get_num_threads

WORTH_IT = 2**14  # the entries of one outer product
SHARED = 2**19  # OpenBLAS gives a product of fewer multiplications to one thread


def outer_products(left: Array, right: Array) -> Array:
    """From (N, H) and (N, W), the N outer products: (N, H, W)."""
    (n, height), width = left.shape, right.shape[1]
    pieces = next((count for count in (2, 3) if width % count == 0), None)
    # Zero times an infinity would be a NaN, in a place where it does not belong.
    if height * width < WORTH_IT or not pieces or not all(map(_is_finite, (left, right))):
        return np.einsum("ni,nj->nij", left, right)
    size = height * width * pieces
    together = 2 if size < SHARED <= 4 * size and n % 2 == 0 and get_num_threads() > 1 else 1
    inner = together * pieces
    picks = np.zeros((n // together, together, height, pieces, inner), left.dtype)
    for row in range(inner):
        sample, piece = divmod(row, pieces)
        picks[:, sample, :, piece, row] = left[sample::together]
    rows = right.reshape(n // together, inner, -1)
    return (picks.reshape(len(rows), -1, inner) @ rows).reshape(n, height, width)


def _is_finite(a: Array) -> bool:
    return np.isfinite(a).all()
