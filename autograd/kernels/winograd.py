"""Convolution with half the multiplications: Winograd's method, applied down the image.

A convolution is a product of polynomials, and polynomials are cheap to multiply once they are
evaluated at enough points. So a tile of four rows of output, from three rows of filter, takes six
matrix products, one for each point, where columns.py takes twelve. Across the image, the method is
that of columns.py. The stride must be 1.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from ..graph import Array
from .columns import add_columns, as_filters, blank_columns, copy_columns
from .taps import Pair, Slide, count_windows, taps_along

POINTS = (0, 1, -1, 0.5, -2, 2, -0.5)  # and infinity. With any more, float32 would round too much.
SIZES = range(3, len(POINTS) + 1)  # the heights of filter for which there are points enough


def sweep(x: Array, w: Array, upstream: Array, size: Pair, slide: Slide, groups: int) -> tuple:
    """As `columns.sweep`."""
    _, of_filter, _ = _transforms(size[0], x.dtype)
    height, width = count_windows(x.shape[::2], size, slide)
    points, batch = len(of_filter), x.shape[3]
    y: Array = None if w is None else np.empty((height, len(w), width, batch), x.dtype)
    dw: Array = None
    filters: Array = None if w is None else _filters_at_points(w, groups)
    taps = taps_along(1, x.shape[2], range(width), size, slide)
    copies = blank_columns((points, groups, size[1], x.shape[1] // groups, width, batch), taps, x)
    windows = copies.reshape(points, groups, -1, width * batch)

    for rows, of_rows, seen, of_seen in _tiles(height, len(x), size, slide, x.dtype):
        at_points = of_seen @ _flat(x)[seen]
        copy_columns(at_points.reshape(points, groups, -1, *x.shape[2:]), copies, taps)
        if w is not None:
            np.matmul(of_rows.T, _flat(filters @ windows), out=_flat(y)[rows])
        if upstream is not None:
            tile = (of_rows @ _flat(upstream)[rows]).reshape(points, groups, -1, width * batch)
            dw = windows @ tile.mT if dw is None else np.add(dw, windows @ tile.mT, out=dw)

    if upstream is not None:
        by_group = dw.reshape(points, groups, -1).swapaxes(0, 1)
        dw = as_filters((of_filter.T @ by_group).reshape(groups, -1, dw.shape[3]), size)
    return y, dw


def image_gradient(y: Array, w: Array, image: Pair, slide: Slide, groups: int) -> Array:
    """The gradient of the images, given that of the output: each step of `sweep`, undone."""
    (height, _, width, batch), inputs, size = y.shape, w.shape[1], w.shape[2:]
    filters = _filters_at_points(w, groups)
    points, taps = len(filters), taps_along(1, image[1], range(width), size, slide)
    x = np.zeros((image[0], groups * inputs, image[1], batch), y.dtype)
    for rows, of_rows, seen, of_seen in _tiles(height, len(x), size, slide, y.dtype):
        tile = (of_rows @ _flat(y)[rows]).reshape(points, groups, -1, width * batch)
        shares = (filters.mT @ tile).reshape(points, groups, size[1], inputs, width, batch)
        at_points = np.zeros((points, groups, inputs, image[1], batch), y.dtype)
        add_columns(at_points, shares, taps)
        _flat(x)[seen] += of_seen.T @ _flat(at_points)
    return x


def _tiles(
    height: int, image_height: int, size: Pair, slide: Slide, dtype: Any
) -> Iterator[tuple[slice, Array, slice, Array]]:
    """For each tile, its rows of the output and the rows of the image that they see. Each comes
    with the matrix that takes it to the points, cut short where the tile hangs over an edge."""
    of_output, _, of_image = _transforms(size[0], dtype)
    points, tile = of_output.shape
    gap = slide["dilation"][0]  # under a dilation, a tile's rows lie as far apart as the taps
    for phase in range(gap):
        for first in range(phase, height, tile * gap):
            rows = range(first, height, gap)[:tile]
            top = first - slide["padding"][0][0]
            above = max(-(top // gap), 0)  # rows of padding, which would add nothing
            seen = range(top, image_height, gap)[above:points]
            of_rows, of_seen = of_output[:, : len(rows)], of_image[:, above : above + len(seen)]
            yield _as_slice(rows), of_rows, _as_slice(seen), of_seen


def _as_slice(rows: range) -> slice:
    return slice(rows.start, rows.stop, rows.step) if rows else slice(0)


def _flat(rows: Array) -> Array:
    return rows.reshape(len(rows), -1)


def _filters_at_points(w: Array, groups: int) -> Array:
    """(points, groups, O, columns * C)."""
    _, of_filter, _ = _transforms(w.shape[2], w.dtype)
    at_points = of_filter @ _flat(w.transpose(2, 0, 3, 1))
    return at_points.reshape(len(at_points), groups, len(w) // groups, -1)


@cache
def _transforms(size: int, dtype: Any) -> tuple[Array, ...]:
    """The matrices that take a tile of output, a filter and a tile of image to the points."""
    tile = min(4, len(POINTS) + 2 - size)
    points = tile + size - 1

    def evaluation(terms: int) -> Array:
        at_infinity = np.eye(terms)[-1]  # there, only the highest power counts
        return np.vstack([np.vander(POINTS[: points - 1], terms, increasing=True), at_infinity])

    matrices = evaluation(tile), evaluation(size), np.linalg.inv(evaluation(points)).T
    return tuple(np.ascontiguousarray(matrix, dtype) for matrix in matrices)
