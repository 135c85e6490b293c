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
from .columns import as_filters, blank_columns, copy_columns
from .taps import Pair, Slide, count_windows, taps_along

POINTS = (0, 1, -1, 0.5, -2, 2, -0.5)  # and infinity. With any more, float32 would round too much.
SIZES = range(3, len(POINTS) + 1)  # the heights of filter for which there are points enough


def sweep(x: Array, w: Array, upstream: Array, size: Pair, slide: Slide, groups: int) -> tuple:
    """As `columns.sweep`."""
    of_output, of_filter, _ = _transforms(size[0], x.dtype)
    height, width = count_windows(x.shape[::2], size, slide)
    points, places = len(of_output), width * x.shape[3]
    y = dw = None
    if w is not None:
        y = np.empty((height, len(w), width, x.shape[3]), x.dtype)
        w = of_filter @ w.transpose(2, 0, 3, 1).reshape(size[0], -1)
        w = w.reshape(points, groups, y.shape[1] // groups, -1)

    for rows, windows in _tiles(x, (height, width), size, slide, groups):
        of_tile = of_output[:, : len(range(height)[rows])]  # the last tile may be cut short
        if y is not None:
            products = (w @ windows).reshape(points, -1)
            np.matmul(of_tile.T, products, out=y.reshape(height, -1)[rows])
        if upstream is not None:
            tile = of_tile @ upstream.reshape(height, -1)[rows]
            share = windows @ tile.reshape(points, groups, -1, places).mT
            dw = share if dw is None else np.add(dw, share, out=dw)

    if dw is not None:
        by_group = dw.reshape(points, groups, -1).swapaxes(0, 1)
        dw = as_filters((of_filter.T @ by_group).reshape(groups, -1, dw.shape[3]), size)
    return y, dw


def _tiles(
    x: Array, counts: Pair, size: Pair, slide: Slide, groups: int
) -> Iterator[tuple[slice, Array]]:
    """Each tile's rows of output, and its windows: (points, groups, columns * C, W * N)."""
    of_output, _, of_image = _transforms(size[0], x.dtype)
    (points, tile), (height, width), batch = of_output.shape, counts, x.shape[3]
    taps = taps_along(1, x.shape[2], range(width), size, slide)
    copies = blank_columns((points, groups, size[1], x.shape[1] // groups, width, batch), taps, x)
    gap = slide["dilation"][0]  # under a dilation, a tile's rows lie as far apart as the taps
    for phase in range(gap):
        for first in range(phase, height, tile * gap):
            top = first - slide["padding"][0][0]
            above = max(-(top // gap), 0)  # rows of padding would add nothing
            seen = x.reshape(len(x), -1)[top + above * gap :: gap][: max(points - above, 0)]
            at_points = of_image[:, above : above + len(seen)] @ seen
            copy_columns(at_points.reshape(points, groups, -1, *x.shape[2:]), copies, taps)
            rows = slice(first, first + tile * gap, gap)
            yield rows, copies.reshape(points, groups, -1, width * batch)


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
