"""Making images smaller by pooling, to a chosen size or by a chosen window."""

from typing import Any

import numpy as np

from ...autograd import InputError, ShapeError, Tensor, named
from ...autograd.api.functions.geometry import as_images, as_pair, shaped_like
from ...autograd.api.functions.pooling import avg_pool1d, avg_pool2d, max_pool1d, max_pool2d
from ...autograd.ops.resampling import resample
from ...autograd.ops.windows import Pair
from .resizing import take

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "avg_pool1d",
    "avg_pool2d",
    "max_pool1d",
    "max_pool2d",
]


def adaptive_avg_pool1d(input: Tensor, output_size: Any) -> Tensor:
    """`adaptive_avg_pool2d` for signals (N, C, L)."""
    return _adaptive(1, input, output_size, avg_pool2d)


def adaptive_avg_pool2d(input: Tensor, output_size: Any) -> Tensor:
    """Average pooling with windows chosen to give `output_size`, in which None keeps a size.

    >>> nn.functional.adaptive_avg_pool2d(cg.ones(8, 64, 7, 9), 1).shape
    (8, 64, 1, 1)
    """
    return _adaptive(2, input, output_size, avg_pool2d)


def adaptive_max_pool1d(input: Tensor, output_size: Any, return_indices: bool = False) -> Tensor:
    """`adaptive_max_pool2d` for signals (N, C, L)."""
    _refuse_indices(return_indices)
    return _adaptive(1, input, output_size, max_pool2d)


def adaptive_max_pool2d(input: Tensor, output_size: Any, return_indices: bool = False) -> Tensor:
    """Max pooling with windows chosen to give `output_size`, in which None keeps a size."""
    _refuse_indices(return_indices)
    return _adaptive(2, input, output_size, max_pool2d)


def _adaptive(dims: int, input: Tensor, output_size: Any, pool: Any) -> Tensor:
    x = as_images(input, dims)
    if 0 in x.shape[2:]:
        raise ShapeError(f"there is nothing to pool in {named(input, 'input')}.")
    if isinstance(output_size, tuple | list) and len(output_size) == dims:
        output_size = [n if m is None else m for m, n in zip(output_size, input.shape[-dims:])]
    target = as_pair(output_size, dims, "output_size")
    if x.shape[2] % target[0] == 0 and x.shape[3] % target[1] == 0:
        pooled = pool(x, (x.shape[2] // target[0], x.shape[3] // target[1]))
    else:
        pooled = (_uneven_means if pool is avg_pool2d else _uneven_maxima)(x, target)
    return shaped_like(pooled, input, dims)


def _uneven_means(x: Tensor, target: Pair) -> Tensor:
    x = x if x.is_floating_point() else x.float()
    sizes = []
    for axis, count in zip((2, 3), target):
        places, real = _bins(x.shape[axis], count)
        bins, ones = real.nonzero()[0], np.ones(real.sum(), x.dtype)
        x = resample(x, bins, places[real], ones, axis=axis, length=count)
        sizes.append(real.sum(1))
    return x / np.outer(*sizes).astype(x.dtype)


def _uneven_maxima(x: Tensor, target: Pair) -> Tensor:
    for axis in (3, 2):  # across first, so that a tie goes to the first entry in reading order
        places, _ = _bins(x.shape[axis], target[axis - 2])
        window = (1, places.shape[1]) if axis == 3 else (places.shape[1], 1)
        x = max_pool2d(take(x, axis, places.ravel()), window)
    return x


def _bins(length: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions in each of `count` bins, which may overlap. A short bin repeats its last
    position to fill its row, and the mask that comes second is false there."""
    starts = np.arange(count)[:, None] * length // count
    ends = -(-np.arange(1, count + 1)[:, None] * length // count)  # rounded up
    places = starts + np.arange((ends - starts).max())
    return np.minimum(places, ends - 1), places < ends


def _refuse_indices(return_indices: bool) -> None:
    if return_indices:
        raise InputError("adaptive pooling has no return_indices. Use max_pool2d, which has.")
