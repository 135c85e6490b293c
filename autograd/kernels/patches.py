"""Convolution by the textbook method, "im2col": each window is copied out as a matrix's column.

One product then serves many rows of the output, and uses the filters as they are stored. That
wins where the rows are short, as in a small batch. Images are (H, C, W, N): see layout.py.
"""

from collections.abc import Iterator

import numpy as np

from ..graph import Array
from .taps import Pair, Slide, bands, count_windows, taps_along

BAND_PLACES = 2048  # about this many windows go into one product


def forward(x: Array, w: Array, slide: Slide, groups: int) -> Array:
    """The images convolved with the filters."""
    height, width = count_windows(x.shape[::2], w.shape[2:], slide)
    y = np.empty((height, len(w), width, x.shape[3]), x.dtype)
    filters = w.reshape(groups, len(w) // groups, -1)
    for band in _bands(y):
        product = filters @ _windows(x, band, width, w.shape[2:], slide, groups)
        y[band.start : band.stop] = product.reshape(len(w), len(band), width, -1).swapaxes(0, 1)
    return y


def filter_gradient(x: Array, y: Array, size: Pair, slide: Slide, groups: int) -> Array:
    """The gradient of the filters, given that of the output."""
    shares = (
        _matrix(y, band, groups) @ _windows(x, band, y.shape[2], size, slide, groups).mT
        for band in _bands(y)
    )
    total = next(shares)
    for share in shares:
        total += share
    return total.reshape(y.shape[1], -1, *size)


def image_gradient(y: Array, w: Array, image: Pair, slide: Slide, groups: int) -> Array:
    """The gradient of the images, given that of the output: "col2im"."""
    _, outputs, width, batch = y.shape
    x = np.zeros((groups * w.shape[1], *image, batch), y.dtype)
    filters = w.reshape(groups, outputs // groups, -1).mT
    for band in _bands(y):
        shares = (filters @ _matrix(y, band, groups)).reshape(len(x), -1, len(band), width, batch)
        for tap, (windows, entries) in enumerate(_taps(image, band, width, w.shape[2:], slide)):
            x[:, *entries] += shares[:, tap, *windows]
    return np.ascontiguousarray(x.swapaxes(0, 1))


def _bands(y: Array) -> list[range]:
    height, _, width, batch = y.shape
    return bands(height, BAND_PLACES // (width * batch))


def _matrix(y: Array, band: range, groups: int) -> Array:
    """Some rows of the output as (groups, channels, places)."""
    return y[band.start : band.stop].swapaxes(0, 1).reshape(groups, y.shape[1] // groups, -1)


def _windows(x: Array, band: range, width: int, size: Pair, slide: Slide, groups: int) -> Array:
    """The windows of some rows of the output, as (groups, entries of a window, places)."""
    _, channels, _, batch = x.shape
    allocate = np.zeros if any(map(any, slide["padding"])) else np.empty
    copies = allocate((channels, size[0] * size[1], len(band), width, batch), x.dtype)
    planes = x.swapaxes(0, 1)
    for tap, (windows, entries) in enumerate(_taps(x.shape[::2], band, width, size, slide)):
        copies[:, tap, *windows] = planes[:, *entries]
    return copies.reshape(groups, -1, len(band) * width * batch)


def _taps(image: Pair, band: range, width: int, size: Pair, slide: Slide) -> Iterator[tuple]:
    """For each tap, the rows and columns of its windows, and of the entries that it meets."""
    across = taps_along(1, image[1], range(width), size, slide)
    for window_rows, rows in taps_along(0, image[0], band, size, slide):
        for window_columns, columns in across:
            yield (window_rows, window_columns), (rows, columns)
