"""Sliding windows over images (N, C, H, W): what convolution and pooling are both made of."""

from typing import TypeAlias, TypedDict

import numpy as np

from ...engine import op
from ...support.arrays import Array
from ..shapes import Shape

Pair: TypeAlias = tuple[int, ...]  # for the rows, then for the columns


class Slide(TypedDict):
    """How a window moves over an image."""

    stride: Pair  # the step from one window to the next
    padding: tuple[Pair, ...]  # the border round the image: ((top, bottom), (left, right))
    dilation: Pair  # the step from one tap to the next


def count_windows(image: Pair, size: Pair, slide: Slide) -> Pair:
    """How many rows and columns of windows fit in an image."""
    axes = zip(image, size, slide["stride"], slide["padding"], slide["dilation"])
    return tuple([(n + a + b - gap * (k - 1) - 1) // step + 1 for n, k, step, (a, b), gap in axes])


@op("unfold({x})")
def unfold(x: Array, *, size: Pair, slide: Slide, fill: float = 0) -> Array:
    """Every window of the images, in the shape (N, C, rows, columns, *size)."""
    stride, dilation = slide["stride"], slide["dilation"]
    padded = np.pad(x, ((0, 0), (0, 0), *slide["padding"]), constant_values=fill)
    span = (dilation[0] * (size[0] - 1) + 1, dilation[1] * (size[1] - 1) + 1)
    windows = np.lib.stride_tricks.sliding_window_view(padded, span, axis=(2, 3))
    return windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]


@op("fold({windows})")
def fold(windows: Array, *, image: Pair, slide: Slide) -> Array:
    """Each window put back in its place in an image. Where windows overlap, they add up."""
    batch, channels, rows, columns, *size = windows.shape
    stride, dilation = slide["stride"], slide["dilation"]
    (top, bottom), (left, right) = slide["padding"]
    height, width = top + image[0] + bottom, left + image[1] + right
    padded = np.zeros((batch, channels, height, width), windows.dtype)
    for i, j in np.ndindex(*size):
        places = padded[:, :, i * dilation[0] :: stride[0], j * dilation[1] :: stride[1]]
        places[:, :, :rows, :columns] += windows[..., i, j]
    return np.ascontiguousarray(padded[:, :, top : height - bottom, left : width - right])


@unfold.gradient("x")
def _(upstream: Array, x_shape: Shape, slide: Slide) -> Array:
    return fold(upstream, image=x_shape[2:], slide=slide)


@fold.gradient("windows")
def _(upstream: Array, windows_shape: Shape, slide: Slide) -> Array:
    return unfold(upstream, size=windows_shape[4:], slide=slide)


@op("reshape({a}, {shape})", promote=None)
def reshaped_copy(a: Array, *, shape: Shape) -> Array:
    """`reshape` into new memory, in C order. Images and windows may lie in another order."""
    return a.copy().reshape(shape)


@reshaped_copy.gradient("a")
def _(upstream: Array, a_shape: Shape) -> Array:
    return upstream.reshape(a_shape)
