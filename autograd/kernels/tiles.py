"""Thin matrix products, cut into tiles of the size that BLAS is quickest at.

BLAS begins a product by repacking both matrices. With few channels, that takes about as long as
the arithmetic. On processors with AVX-512, NumPy's OpenBLAS skips it if the product is small: the
limits are those of its `sgemm_small_kernel_permit_skylakex.c`. Elsewhere the cuts cost little.
"""

import math

import numpy as np

from ..graph import Array
from .taps import bands

SMALL = 100**3  # the most multiplications in a small product
SMALL_RESULT = 1200  # and for `a @ b.T`, the most entries in its result
LINE = 64  # the bytes in a line of the cache


def multiply(a: Array, b: Array, out: Array) -> None:
    """Write `a @ b` into `out`, in strips of some multiple of 64 columns if those are small."""
    rows, inner = a.shape[-2:]
    if inner == 1:  # NumPy leaves an outer product to a slow loop
        np.multiply(a, b, out=out)
        return
    width = SMALL // (rows * inner) // 64 * 64 or b.shape[-1]
    for start in range(0, b.shape[-1], width):
        np.matmul(a, b[..., start : start + width], out=out[..., start : start + width])


def add_products(a: Array, b: Array, total: Array) -> None:
    """Add each `a[i] @ b[i].mT` to `total`."""
    if total.size * len(a) > 2**19:  # all these products at once would not stay in the cache
        for left, right in zip(a, b):
            total += left @ right.mT
        return
    columns, inner = b.shape[-2:]
    most = min(SMALL_RESULT, SMALL // inner) // columns
    for band in bands(a.shape[-2], most if most >= 48 else a.shape[-2]):  # lower tiles are slower
        rows = np.s_[..., band.start : band.stop, :]
        total[rows] += (a[rows] @ b.mT).sum(0)


def staggered(shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """An empty array in which each row takes up an odd number of whole lines of the cache.

    Rows that lay a power of two apart would all compete for the same few places in it.
    """
    row_bytes = (math.ceil(shape[-1] * dtype.itemsize / LINE) | 1) * LINE
    memory = np.empty(math.prod(shape[:-1]) * row_bytes + LINE, np.uint8)
    start = -memory.ctypes.data % LINE
    return memory[start : start - LINE].view(dtype).reshape(*shape[:-1], -1)[..., : shape[-1]]
