"""The kernels of the three convolution ops. Each picks the quickest of three methods."""

from typing import Any

import numpy as np

from ..graph import Array
from . import columns, patches, winograd
from .channels import channel_sums, stretched
from .layout import as_matrices, from_rows, to_rows
from .taps import Pair, Slide, count_windows


def conv2d(x: Array, w: Array, b: Array, *, slide: Slide, groups: int) -> tuple[Array, Any]:
    """The output, and a backward pass that shares work between the gradients."""
    image, size = x.shape[2:], w.shape[2:]
    height, width = count_windows(image, size, slide)
    if not len(x):
        return np.zeros((0, len(w), height, width), x.dtype), None
    method = choose((len(x), len(w), height, width), w.shape, x.dtype, slide, groups)
    x = to_rows(x)
    y = winograd.forward(x, w, slide) if method is winograd else method.forward(x, w, slide, groups)
    if b is not None:
        block = as_matrices(y)
        block += stretched(b, block)

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array, ...]:
        upstream = to_rows(upstream)
        factors = x if needs[1] else None, w if needs[0] else None
        dx, dw = _gradients(method, upstream, *factors, image, size, slide, groups)
        return dx, dw, channel_sums(as_matrices(upstream)) if needs[2] else None

    return from_rows(y), backward


def conv2d_transpose(
    y: Array, w: Array, *, image: Pair, slide: Slide, groups: int
) -> tuple[Array, None]:
    """The output. The op's rules do the backward pass."""
    if not len(y):
        return np.zeros((0, groups * w.shape[1], *image), y.dtype), None
    method = choose(y.shape, w.shape, y.dtype, slide, groups)
    return _gradients(method, to_rows(y), None, w, image, w.shape[2:], slide, groups)[0], None


def conv2d_filters(
    x: Array, y: Array, *, size: Pair, slide: Slide, groups: int
) -> tuple[Array, None]:
    """The output. The op's rules do the backward pass."""
    shape = (y.shape[1], x.shape[1] // groups, *size)
    if not len(x):
        return np.zeros(shape, x.dtype), None
    method = choose(y.shape, shape, x.dtype, slide, groups)
    return _gradients(method, to_rows(y), to_rows(x), None, x.shape[2:], size, slide, groups)[
        1
    ], None


def filters_per_sample(x: Array, y: Array, size: Pair, slide: Slide, groups: int) -> Array:
    """Each sample's own gradient of the filters, (N, O, C / groups, *size), given the output's."""
    # Side by side as the groups of a single image, the samples are never summed.
    batch = len(x)
    x, y = (a.reshape(1, -1, *a.shape[2:]) for a in (x, y))
    w = patches.filter_gradient(to_rows(x), to_rows(y), size, slide, batch * groups)
    return w.reshape(batch, -1, *w.shape[1:])


def choose(y_shape: Pair, w_shape: Pair, dtype: Any, slide: Slide, groups: int) -> Any:
    """The module whose method suits these sizes. The limits were found by timing."""
    batch, _, height, width = y_shape
    outputs, inputs, *size = w_shape
    if slide["dilation"][0] != 1 or batch * width < min(outputs, 128) and height > 1:
        return patches
    if (
        dtype == np.float32
        and groups == 1
        and slide["stride"] == slide["dilation"] == (1, 1)
        and size in ([3, 3], [5, 5])
        and max(map(max, slide["padding"])) < size[0]
        and min(inputs, outputs) >= 16
        and batch > 1
        and batch * width >= 128
        and height >= winograd.TILE
    ):
        return winograd
    return columns


def _gradients(
    method: Any, y: Array, x: Array, w: Array, image: Pair, size: Pair, slide: Slide, groups: int
) -> tuple[Array, Array]:
    """The gradient of the images, if given w, and that of the filters, if given x."""
    if x is None and w is None:
        return None, None
    if method is winograd:
        dx, dw = winograd.gradients(y, x, w, size, slide)
    else:
        dw = None if x is None else method.filter_gradient(x, y, size, slide, groups)
        dx = None if w is None else method.image_gradient(y, w, image, slide, groups)
    return None if dx is None else from_rows(dx), dw
