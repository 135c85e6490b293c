"""Convolution by the textbook method, "im2col": each window is copied out as a matrix's column.

One product then serves many rows of the output, and uses the filters as they are stored. That
wins where the rows are short, as in a small batch. Images are (H, C, W, N): see layout.py.
"""

from collections.abc import Iterator

import numpy as np

from ..support.arrays import Array
from .taps import Pair, Slide, bands, count_windows, taps_along

BAND_PLACES = 1024  # about this many windows go into one product


def sweep(x: Array, w: Array, upstream: Array, size: Pair, slide: Slide, groups: int) -> tuple:
    """As `columns.sweep`."""
    height, width = count_windows(x.shape[::2], size, slide)
    y: Array = None if w is None else np.empty((height, len(w), width, x.shape[3]), x.dtype)
    dw: Array = None
    for band in bands(height, BAND_PLACES // (width * x.shape[3])):
        windows = _windows(x, band, width, size, slide, groups)
        if w is not None:
            product = w.reshape(groups, len(w) // groups, -1) @ windows
            y[band.start : band.stop] = product.reshape(len(w), len(band), width, -1).swapaxes(0, 1)
        if upstream is not None:
            share = _matrix(upstream, band, groups) @ windows.mT
            dw = share if dw is None else np.add(dw, share, out=dw)
    return y, None if upstream is None else dw.reshape(upstream.shape[1], -1, *size)


def image_gradient(y: Array, w: Array, image: Pair, slide: Slide, groups: int) -> Array:
    """The gradient of the images, given that of the output: "col2im"."""
    height, outputs, width, batch = y.shape
    x = np.zeros((groups * w.shape[1], *image, batch), y.dtype)
    filters = w.reshape(groups, outputs // groups, -1).mT
    for band in bands(height, BAND_PLACES // (width * batch)):
        shares = (filters @ _matrix(y, band, groups)).reshape(len(x), -1, len(band), width, batch)
        for tap, (windows, entries) in enumerate(_taps(image, band, width, w.shape[2:], slide)):
            x[:, *entries] += shares[:, tap, *windows]
    return np.ascontiguousarray(x.swapaxes(0, 1))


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
