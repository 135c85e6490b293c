"""Convolutions, and the two steps that turn one into a matrix product: `unfold` and `fold`."""

import math

from ...autograd import ShapeError, Tensor, named
from ...autograd.api.functions.geometry import as_images, as_pair, as_slide, check_window_fits
from ...autograd.api.functions.sliding import (
    Sizes,
    conv1d,
    conv2d,
    conv_transpose1d,
    conv_transpose2d,
)
from ...autograd.ops import windows

__all__ = ["conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d", "fold", "unfold"]


def unfold(
    input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """Each window of images (N, C, H, W) as a column: (N, C * kH * kW, windows). Also "im2col"."""
    images = as_images(input, 2)
    size, slide = as_pair(kernel_size, 2, "kernel_size"), as_slide(2, stride, padding, dilation)
    check_window_fits(input, 2, size, slide)
    cut = windows.unfold(images, size=size, slide=slide).permute(0, 1, 4, 5, 2, 3)
    shape = (*input.shape[:-3], math.prod(cut.shape[1:4]), math.prod(cut.shape[4:]))
    return windows.reshaped_copy(cut, shape=shape)


def fold(
    input: Tensor,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes = 1,
    padding: Sizes = 0,
    stride: Sizes = 1,
) -> Tensor:
    """The columns of `unfold` put back into images, and added where they overlap: "col2im"."""
    image, size = as_pair(output_size, 2, "output_size"), as_pair(kernel_size, 2, "kernel_size")
    slide = as_slide(2, stride, padding, dilation)
    rows, columns = (max(n, 0) for n in windows.count_windows(image, size, slide))
    taps = math.prod(size)
    if input.ndim not in (2, 3) or input.shape[-2] % taps or input.shape[-1] != rows * columns:
        raise ShapeError(
            f"an image of {image} has {rows * columns} such windows, so fold needs the shape "
            f"(N, C * {taps}, {rows * columns}), but got {named(input, 'input')}."
        )
    batch, channels = input.shape[:-2], input.shape[-2] // taps
    cut = input.reshape(math.prod(batch), channels, *size, rows, columns).permute(0, 1, 4, 5, 2, 3)
    return windows.fold(cut, image=image, slide=slide).reshape(*batch, channels, *image)
