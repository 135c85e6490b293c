"""Many outer products at once, at the speed of memory.

NumPy leaves an outer product to a slow loop, and only a true matrix product goes to BLAS. So the
right vector is cut into pieces, which become the rows of a matrix. Each row of the left matrix then
holds one entry of the left vector, in the place that picks one piece, and zeros.
"""

import numpy as np

from ...autograd import Array, ops

WORTH_IT = 2**14  # the entries of one outer product


def outer_products(left: Array, right: Array) -> Array:
    """From (N, H) and (N, W), the N outer products: (N, H, W)."""
    (n, height), width = left.shape, right.shape[1]
    pieces = next((count for count in (2, 3) if width % count == 0), None)
    # Zero times an infinity would be a NaN, in a place where it does not belong.
    if height * width < WORTH_IT or not pieces or not all(map(_is_finite, (left, right))):
        return np.einsum("ni,nj->nij", left, right)
    picks = np.zeros((n, height, pieces, pieces), left.dtype)
    for piece in range(pieces):
        picks[:, :, piece, piece] = left
    products = ops.products.matmul(picks.reshape(n, -1, pieces), right.reshape(n, pieces, -1))
    return products.reshape(n, height, width)


def _is_finite(a: Array) -> bool:
    return np.isfinite(a).all()
