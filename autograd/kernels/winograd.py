"""Convolution with half the multiplications: Winograd's method, applied down the image.

A convolution is a product of polynomials, and polynomials are cheap to multiply once they are
evaluated at enough points. So four rows of output from three rows of filter take six matrix
products, one for each point, where columns.py takes twelve. Across the image, it is that method.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from ..graph import Array
from .columns import blank_columns, copy_columns
from .taps import Pair, Slide, count_windows, taps_along

TILE = 4  # the rows of output that are made together
POINTS = (0, 1, -1, 0.5, -2, 2, -0.5)  # these round least; infinity is one point more


def forward(x: Array, w: Array, slide: Slide) -> Array:
    """The images convolved with the filters, at stride 1."""
    return _sweep(x, w.shape[2:], slide, w=w)[0]


def gradients(y: Array, x: Array, w: Array, size: Pair, slide: Slide) -> tuple[Array, Array]:
    """The gradient of the images, if given w, and that of the filters, if given x.

    The first is a convolution of y with the flipped filters. The second needs the same windows of
    y, so one sweep makes both.
    """
    padding = tuple((k - 1 - a, k - 1 - b) for k, (a, b) in zip(size, slide["padding"]))
    flipped = None if w is None else _flip(w)
    dx, dw = _sweep(y, size, {**slide, "padding": padding}, w=flipped, upstream=x)
    return dx, None if x is None else _flip(dw).copy()


def _flip(w: Array) -> Array:
    return w[:, :, ::-1, ::-1].swapaxes(0, 1)


def _sweep(x: Array, size: Pair, slide: Slide, w: Array = None, upstream: Array = None) -> Any:
    """The convolution of x with w, and the filters' gradient for `upstream`. Either may be None."""
    of_tile, of_filter, of_image = _transforms(size[0], x.dtype)
    points, inputs, batch = len(of_tile), x.shape[1], x.shape[3]
    height, width = count_windows(x.shape[::2], size, slide)
    y = dw = None
    if w is not None:
        y = np.empty((height, len(w), width, batch), x.dtype)
        w = (of_filter @ w.transpose(2, 0, 3, 1).reshape(size[0], -1)).reshape(points, len(w), -1)

    for first, windows in _tiles(x, of_image, size, slide):
        rows, at_points = slice(first, first + TILE), of_tile[:, : height - first]
        count = at_points.shape[1]
        if y is not None:
            np.matmul(
                at_points.T, (w @ windows).reshape(points, -1), out=y[rows].reshape(count, -1)
            )
        if upstream is not None:
            tile = at_points @ upstream[rows].reshape(count, -1)
            share = windows @ tile.reshape(points, -1, width * batch).mT
            dw = share if dw is None else np.add(dw, share, out=dw)

    if dw is not None:
        dw = (of_filter.T @ dw.reshape(points, -1)).reshape(*size, inputs, -1).transpose(3, 2, 0, 1)
    return y, dw


def _tiles(x: Array, of_image: Array, size: Pair, slide: Slide) -> Iterator[tuple[int, Array]]:
    """Each tile's first row, and its windows: (points, columns of a window * C, W * N)."""
    points, (_, inputs, _, batch) = len(of_image), x.shape
    height, width = count_windows(x.shape[::2], size, slide)
    taps = taps_along(1, x.shape[2], range(width), size, slide)
    copies = blank_columns((points, size[1], inputs, width, batch), taps, x)
    windows, image_rows = copies.reshape(points, -1, width * batch), x.reshape(len(x), -1)
    for first in range(0, height, TILE):
        top = first - slide["padding"][0][0]
        start, end = max(top, 0), min(top + points, len(x))  # rows of padding would add nothing
        mixed = of_image[:, start - top : end - top] @ image_rows[start:end]
        copy_columns(mixed.reshape(points, *x.shape[1:]), copies, taps)
        yield first, windows


@cache
def _transforms(size: int, dtype: Any) -> tuple[Array, ...]:
    """The matrices that take a tile of output, a filter and a tile of image to the points."""
    points = TILE + size - 1

    def evaluation(terms: int) -> Array:
        at_infinity = np.eye(terms)[-1]  # there, only the highest power counts
        return np.vstack([np.vander(POINTS[: points - 1], terms, increasing=True), at_infinity])

    matrices = evaluation(TILE), evaluation(size), np.linalg.inv(evaluation(points)).T
    return tuple(np.ascontiguousarray(matrix, dtype) for matrix in matrices)
