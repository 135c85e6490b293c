"""Max and average pooling under PyTorch's names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...ops import pooling
from ...ops.windows import Pair, Slide, unfold
from ...support.errors import InputError
from .geometry import as_images, as_pair, as_slide, check_window_fits, shaped_like, span
from .sliding import Sizes

if TYPE_CHECKING:
    from ...engine import Tensor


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
    maxima = pooling.max_pool2d(x, size=size, slide=slide)
    largest = shaped_like(maxima, input, dims)
    largest = largest if largest.dtype == input.dtype else largest.to(input.dtype)
    if not return_indices:
        return largest
    numbering = np.arange(x.shape[2] * x.shape[3]).reshape(1, 1, *x.shape[2:])
    winners = pooling.winners(x, maxima, size=size, slide=slide)
    places = winners * unfold(numbering, size=size, slide=slide)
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
    means = pooling.avg_pool2d(x, size=size, slide=slide)
    if divisor_override == 0:
        raise InputError("divisor_override cannot be 0.")
    if divisor_override is not None:
        means = means * (size[0] * size[1] / divisor_override)
    elif ceil_mode or not count_include_pad:
        # Divide by the share of each window that counts. What hangs over the edge never does.
        counted = [before * count_include_pad for before, _ in slide["padding"]]
        ones = np.ones((1, 1, *(n + 2 * c for n, c in zip(x.shape[2:], counted))), means.dtype)
        rest = tuple((a - c, b - c) for (a, b), c in zip(slide["padding"], counted))
        means = means / pooling.avg_pool2d(ones, size=size, slide={**slide, "padding": rest})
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
