"""Convolution: a dot product of each window of an image with each filter.

As in every deep learning library the filter is not flipped, so strictly it is a correlation.

Three arrays take part: the images x, the filters w and the output y. The sum of y * conv(x, w) is
linear in each of them, and its derivatives by y, x and w are the three ops of this file. So they
are each other's gradients, to any order.

In the einsums n is the sample, g the group, c the input channel, o the output channel, (h, w) the
window's place in the image and (i, j) a place in the window. With `groups` > 1 the channels are
cut into that many groups, and each filter sees only its own.
"""

import numpy as np

from ...engine import op
from ...support.arrays import Array
from ..shapes import Shape
from .channels import channel_sum, grouped
from .windows import Pair, Slide, fold, unfold


@op("conv({x}, {w}, {b})")
def conv2d(x: Array, w: Array, b: Array, *, slide: Slide, groups: int) -> Array:
    """Each filter slides over the image, and takes a dot product with each window.

    The images are (N, C, H, W), the filters (O, C / groups, *size), and the bias (O,) or None.
    """
    windows = unfold(x, size=w.shape[2:], slide=slide)
    y = np.einsum("ngchwij,gocij->ngohw", grouped(windows, groups, 1), grouped(w, groups, 0))
    y = y.reshape(len(x), len(w), *y.shape[3:])
    return y if b is None else y + b[:, None, None]


@op("conv_transpose({y}, {w})")
def conv2d_transpose(y: Array, w: Array, *, image: Pair, slide: Slide, groups: int) -> Array:
    """Each entry stamps its filter, scaled by that entry, on the window that it came from."""
    windows = np.einsum("ngohw,gocij->ngchwij", grouped(y, groups, 1), grouped(w, groups, 0))
    windows = windows.reshape(len(y), groups * w.shape[1], *windows.shape[3:])
    return fold(windows, image=image, slide=slide)


@op("conv_filters({x}, {y})")
def conv2d_filters(x: Array, y: Array, *, size: Pair, slide: Slide, groups: int) -> Array:
    """For each filter, the sum of all the image's windows, each scaled by its entry of y."""
    windows = unfold(x, size=size, slide=slide)
    w = np.einsum("ngchwij,ngohw->gocij", grouped(windows, groups, 1), grouped(y, groups, 1))
    return w.reshape(y.shape[1], *w.shape[2:])


@conv2d.gradient("x")
def _(upstream: Array, w: Array, x_shape: Shape, slide: Slide, groups: int) -> Array:
    return conv2d_transpose(upstream, w, image=x_shape[2:], slide=slide, groups=groups)


@conv2d.gradient("w")
def _(upstream: Array, x: Array, w_shape: Shape, slide: Slide, groups: int) -> Array:
    return conv2d_filters(x, upstream, size=w_shape[2:], slide=slide, groups=groups)


@conv2d.gradient("b")
def _(upstream: Array) -> Array:
    return channel_sum(upstream)


@conv2d_transpose.gradient("y")
def _(upstream: Array, w: Array, slide: Slide, groups: int) -> Array:
    return conv2d(upstream, w, None, slide=slide, groups=groups)


@conv2d_transpose.gradient("w")
def _(upstream: Array, y: Array, w_shape: Shape, slide: Slide, groups: int) -> Array:
    return conv2d_filters(upstream, y, size=w_shape[2:], slide=slide, groups=groups)


@conv2d_filters.gradient("x")
def _(upstream: Array, y: Array, x_shape: Shape, slide: Slide, groups: int) -> Array:
    return conv2d_transpose(y, upstream, image=x_shape[2:], slide=slide, groups=groups)


@conv2d_filters.gradient("y")
def _(upstream: Array, x: Array, slide: Slide, groups: int) -> Array:
    return conv2d(x, upstream, None, slide=slide, groups=groups)
