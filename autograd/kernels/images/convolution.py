"""The kernels of the three convolution ops.

A convolution is a matrix product once its windows are copied out, and BLAS is quick at those.
There are two ways to copy them: see columns.py and patches.py. Each kernel picks the quicker.

Gain, by benchmarks/kernels.py: 44x for conv2d, 17x for its transpose, 39x for the filters.
"""

from types import ModuleType

import numpy as np

from ...ops.images.convolution import conv2d, conv2d_filters, conv2d_transpose
from ...ops.images.windows import Pair, Slide, count_windows
from ...support.arrays import Array
from . import columns, patches
from .channels import stretched
from .layout import as_matrices, from_rows, to_rows


@conv2d.kernel
def _(x: Array, w: Array, b: Array, *, slide: Slide, groups: int) -> Array:
    shape = (len(x), len(w), *count_windows(x.shape[2:], w.shape[2:], slide))
    if not len(x):
        return np.zeros(shape, x.dtype)
    y = choose(shape, slide, groups).convolve(to_rows(x), w, slide, groups)
    if b is not None:
        block = as_matrices(y)
        block += stretched(b, block)
    return from_rows(y)


@conv2d_transpose.kernel
def _(y: Array, w: Array, *, image: Pair, slide: Slide, groups: int) -> Array:
    if not len(y):
        return np.zeros((0, groups * w.shape[1], *image), y.dtype)
    method = choose(y.shape, slide, groups)
    if method is columns and _mirrors_cheaply(y, w, image, slide, groups):
        # At stride 1 this is itself a convolution: of y, with flipped filters.
        axes = zip(w.shape[2:], slide["dilation"], slide["padding"])
        padding = tuple((gap * (k - 1) - a, gap * (k - 1) - b) for k, gap, (a, b) in axes)
        mirrored: Slide = {**slide, "padding": padding}
        return from_rows(columns.convolve(to_rows(y), _flip(w, groups), mirrored, groups))
    method = method if slide["dilation"][0] == 1 else patches  # see columns.image_gradient
    return from_rows(method.image_gradient(to_rows(y), w, image, slide, groups))


@conv2d_filters.kernel
def _(x: Array, y: Array, *, size: Pair, slide: Slide, groups: int) -> Array:
    if not len(x):
        return np.zeros((y.shape[1], x.shape[1] // groups, *size), x.dtype)
    method = choose(y.shape, slide, groups)
    # An optimizer is quicker on a gradient that lies in memory as its parameter does.
    return np.ascontiguousarray(method.filter_gradient(to_rows(x), to_rows(y), size, slide, groups))


def choose(y_shape: Pair, slide: Slide, groups: int) -> ModuleType:
    """The module whose method suits an output of this shape. The limit was found by timing."""
    batch, outputs, _, width = y_shape
    short_rows = 2 * batch * width <= outputs // groups
    strided_and_dilated = min(slide["stride"][0], slide["dilation"][0]) > 1
    return patches if short_rows or strided_and_dilated else columns


def _mirrors_cheaply(y: Array, w: Array, image: Pair, slide: Slide, groups: int) -> bool:
    """Whether convolving y would cost no more than convolving the images did."""
    same_size = slide["stride"] == (1, 1) and y.shape[2:] == image
    return same_size and (w.shape[2:] == (1, 1) or len(w) <= groups * w.shape[1])


def _flip(w: Array, groups: int) -> Array:
    """Filters turned by half a circle, with each group's inputs and outputs swapped."""
    by_group = w[:, :, ::-1, ::-1].reshape(groups, -1, *w.shape[1:])
    return by_group.swapaxes(1, 2).reshape(-1, len(w) // groups, *w.shape[2:])
