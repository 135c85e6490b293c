"""Making images smaller by pooling, by a chosen window or to a chosen size."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...autograd import InputError, ShapeError, Tensor, named, ops
from ...autograd.ops.images.windows import Pair, Slide
from .convolution import Sizes
from .resizing import take
from .windows import as_images, as_pair, as_slide, check_window_fits, shaped_like, span


def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """`max_pool2d` for signals (N, C, L)."""
    return max_pool(1, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest entry of each window of images (N, C, H, W). Of equal ones, the first wins.

    Args:
        stride: the step from one window to the next. By default they lie side by side.
        ceil_mode: keep a last window that hangs over the edge.
        return_indices: also return where each winner stands in its flattened (H, W) plane.

    >>> nn.functional.max_pool2d(cg.tensor([[[1.0, 5.0, 2.0, 0.0], [3.0, 4.0, 8.0, 6.0]]]), 2)
    tensor([[[5., 8.]]])
    """
    return max_pool(2, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def avg_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """`avg_pool2d` for signals (N, C, L)."""
    return avg_pool(1, input, kernel_size, stride, padding, ceil_mode, count_include_pad, None)


def avg_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window of images (N, C, H, W).

    Args:
        count_include_pad: count the padding's zeros among a window's entries.
        divisor_override: divide each window's sum by this, and not by its number of entries.
    """
    return avg_pool(
        2, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


def max_pool(
    dims: int,
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
    return_indices: bool,
) -> Any:
    """`max_pool1d` or `max_pool2d`."""
    x = as_images(input, dims)
    size, slide = _window(dims, input, kernel_size, stride, padding, dilation, ceil_mode)
    x = x if x.is_floating_point() else x.double()  # integers have no -inf to pad with
    maxima = ops.images.pooling.max_pool2d(x, size=size, slide=slide)
    largest = shaped_like(maxima, input, dims)
    largest = largest if largest.dtype == input.dtype else largest.to(input.dtype)
    if not return_indices:
        return largest
    numbering = np.arange(x.shape[2] * x.shape[3]).reshape(1, 1, *x.shape[2:])
    winners = ops.images.pooling.winners(x, maxima, size=size, slide=slide)
    places = winners * ops.images.windows.unfold(numbering, size=size, slide=slide)
    return largest, shaped_like(places.sum((4, 5)), input, dims)


def avg_pool(
    dims: int,
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> Tensor:
    """`avg_pool1d` or `avg_pool2d`."""
    x = as_images(input, dims)
    size, slide = _window(dims, input, kernel_size, stride, padding, 1, ceil_mode)
    x = x if x.is_floating_point() else x.double()
    means = ops.images.pooling.avg_pool2d(x, size=size, slide=slide)
    if divisor_override == 0:
        raise InputError("divisor_override cannot be 0.")
    if divisor_override is not None:
        means = means * (size[0] * size[1] / divisor_override)
    elif ceil_mode or not count_include_pad:
        # Divide by the share of each window that counts. What hangs over the edge never does.
        counted = [before * count_include_pad for before, _ in slide["padding"]]
        ones = np.ones((1, 1, *(n + 2 * c for n, c in zip(x.shape[2:], counted))), means.dtype)
        rest = tuple((a - c, b - c) for (a, b), c in zip(slide["padding"], counted))
        means = means / ops.images.pooling.avg_pool2d(
            ones, size=size, slide={**slide, "padding": rest}
        )
    if not input.is_floating_point():
        # PyTorch drops the fraction. Rounding first keeps a computed 2.9999999999 from becoming 2.
        means = means.round(decimals=6).to(input.dtype)
    return shaped_like(means, input, dims)


def _window(
    dims: int,
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
) -> tuple[Pair, Slide]:
    """A pool's window, and how it moves."""
    size = as_pair(kernel_size, dims, "kernel_size")
    slide = as_slide(dims, kernel_size if stride in (None, (), []) else stride, padding, dilation)
    if any(before > k // 2 for (before, _), k in zip(slide["padding"], size)):
        raise InputError(f"a pool's padding {padding} can be at most half its size {kernel_size}.")
    if ceil_mode:
        image = (1, *input.shape[-dims:])[-2:]
        reaches = map(span, size, slide["dilation"])
        slide["padding"] = tuple(map(_overhang, image, reaches, slide["stride"], slide["padding"]))
    check_window_fits(input, dims, size, slide)
    return size, slide


def _overhang(length: int, reach: int, stride: int, border: Pair) -> Pair:
    """The border, widened at the end for one more window, if that would start within the image."""
    before, after = border
    missing = (reach - before - length - after) % stride
    last_start = length + after + missing - reach
    return (before, after + missing) if last_start < length else border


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
        x = ops.images.resampling.resample(x, bins, places[real], ones, axis=axis, length=count)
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
