"""Thin matrix products, cut into tiles of the size that BLAS is quickest at.

BLAS begins a product by repacking both matrices. With few channels, that takes about as long as
the arithmetic. On processors with AVX-512, NumPy's OpenBLAS skips it if the product is small: the
limits are those of its `sgemm_small_kernel_permit_skylakex.c`. Elsewhere nothing is cut.
"""

import numpy as np

from ...support.arrays import Array
from ..processor import HAS_AVX512

SMALL = 100**3  # the most multiplications in a small product
SMALL_RESULT = 1200  # and for `a @ b.T`, the most entries in its result


def multiply(a: Array, b: Array, out: Array) -> None:
    """Write `a @ b` into `out`, in strips of some multiple of 64 columns if those are small."""
    rows, inner = a.shape[-2:]
    if inner == 1:  # NumPy leaves an outer product to a slow loop
        np.multiply(a, b, out=out)
        return
    widest = SMALL // (rows * inner) // 64 * 64 if HAS_AVX512 else 0
    width = widest or b.shape[-1]
    for start in range(0, b.shape[-1], width):
        np.matmul(a, b[..., start : start + width], out=out[..., start : start + width])


def add_products(a: Array, b: Array, total: Array) -> None:
    """Add each `a[i] @ b[i].mT` to `total`."""
    if total.size * len(a) > 2**19:  # all these products at once would not stay in the cache
        for left, right in zip(a, b):
            total += left @ right.mT
        return
    *stack, rows, inner = a.shape
    most = min(SMALL_RESULT, SMALL // inner) // b.shape[-2] if HAS_AVX512 else 0
    # Tiles of equal height, if there is one that suits. Below 48 rows they lose more than they win.
    height = next((n for n in range(min(most, rows), 47, -1) if rows % n == 0), rows)
    tiles = a.reshape(*stack, -1, height, inner) @ b.mT[..., None, :, :]
    total += tiles.sum(0).reshape(total.shape)
