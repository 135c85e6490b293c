"""The kernels of the three convolution ops. Each picks the quicker of two methods."""

from typing import Any

import numpy as np

from ..support.arrays import Array
from . import columns, patches
from .channels import channel_sums, stretched
from .layout import as_matrices, from_rows, to_rows
from .taps import Pair, Slide, count_windows


def conv2d(x: Array, w: Array, b: Array, *, slide: Slide, groups: int) -> tuple[Array, Any]:
    """The output, and a backward pass in which the gradients share work."""
    image, size = x.shape[2:], w.shape[2:]
    shape = (len(x), len(w), *count_windows(image, size, slide))
    if not len(x):
        return np.zeros(shape, x.dtype), None
    method, x = choose(shape, slide, groups), to_rows(x)
    y, _ = method.sweep(x, w, None, size, slide, groups)
    if b is not None:
        block = as_matrices(y)
        block += stretched(b, block)

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array, ...]:
        upstream = to_rows(upstream)
        factors = x if needs[1] else None, w if needs[0] else None
        dx, dw = gradients(method, upstream, *factors, image, size, slide, groups)
        return dx, dw, channel_sums(as_matrices(upstream)) if needs[2] else None

    return from_rows(y), backward


def conv2d_transpose(
    y: Array, w: Array, *, image: Pair, slide: Slide, groups: int
) -> tuple[Array, Any]:
    """The output, and a backward pass in which the gradients share work."""
    if not len(y):
        return np.zeros((0, groups * w.shape[1], *image), y.dtype), None
    method, y, size = choose(y.shape, slide, groups), to_rows(y), w.shape[2:]

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array, ...]:
        factors = w if needs[0] else None, y if needs[1] else None
        dy, dw = method.sweep(to_rows(upstream), *factors, size, slide, groups)
        return from_rows(dy) if needs[0] else None, np.ascontiguousarray(dw) if needs[1] else None

    return gradients(method, y, None, w, image, size, slide, groups)[0], backward


def conv2d_filters(
    x: Array, y: Array, *, size: Pair, slide: Slide, groups: int
) -> tuple[Array, None]:
    """The output. The op's rules do the backward pass."""
    shape = (y.shape[1], x.shape[1] // groups, *size)
    if not len(x):
        return np.zeros(shape, x.dtype), None
    method = choose(y.shape, slide, groups)
    return method.sweep(to_rows(x), None, to_rows(y), size, slide, groups)[1], None


def filters_per_sample(x: Array, y: Array, size: Pair, slide: Slide, groups: int) -> Array:
    """Each sample's own gradient of the filters, (N, O, C / groups, *size), given the output's."""
    # Side by side as the groups of a single image, the samples are never summed.
    batch = len(x)
    x, y = (to_rows(a.reshape(1, -1, *a.shape[2:])) for a in (x, y))
    _, dw = patches.sweep(x, None, y, size, slide, batch * groups)
    return dw.reshape(batch, -1, *dw.shape[1:])


def choose(y_shape: Pair, slide: Slide, groups: int) -> Any:
    """The module whose method suits an output of this shape. The limit was found by timing."""
    batch, outputs, _, width = y_shape
    short_rows = 2 * batch * width <= outputs // groups
    strided_and_dilated = min(slide["stride"][0], slide["dilation"][0]) > 1
    return patches if short_rows or strided_and_dilated else columns


def gradients(
    method: Any, y: Array, x: Array, w: Array, image: Pair, size: Pair, slide: Slide, groups: int
) -> tuple[Array, Array]:
    """From the output's gradient y: the images' (if given w), and the filters' (if given x)."""
    if w is not None and method is columns and _mirrors_cheaply(y, w, image, slide, groups):
        # At stride 1 the images' gradient is itself a convolution: of y, with flipped filters.
        # The filters' gradient can use the same windows of y.
        axes = zip(size, slide["dilation"], slide["padding"])
        padding = tuple((gap * (k - 1) - a, gap * (k - 1) - b) for k, gap, (a, b) in axes)
        mirrored: Slide = {**slide, "padding": padding}
        dx, dw = method.sweep(y, _flip(w, groups), x, size, mirrored, groups)
        dw = None if x is None else _flip(dw, groups)
    else:
        dw = None if x is None else method.sweep(x, None, y, size, slide, groups)[1]
        method = method if slide["dilation"][0] == 1 else patches  # see columns.image_gradient
        dx = None if w is None else method.image_gradient(y, w, image, slide, groups)
    # An optimizer is quicker on a gradient that lies in memory as its parameter does.
    return None if dx is None else from_rows(dx), None if dw is None else np.ascontiguousarray(dw)


def _mirrors_cheaply(y: Array, w: Array, image: Pair, slide: Slide, groups: int) -> bool:
    """Whether convolving y would cost no more than convolving the images did."""
    same_size = slide["stride"] == (1, 1) and y.shape[::2] == image
    return same_size and (w.shape[2:] == (1, 1) or len(w) <= groups * w.shape[1])


def _flip(w: Array, groups: int) -> Array:
    """Filters turned by half a circle, with each group's inputs and outputs swapped."""
    by_group = w[:, :, ::-1, ::-1].reshape(groups, -1, *w.shape[1:])
    return by_group.swapaxes(1, 2).reshape(-1, len(w) // groups, *w.shape[2:])
