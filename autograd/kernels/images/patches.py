"""Convolution by the textbook method, "im2col": each window is copied out as a matrix's column.

One product then serves many rows of the output, and uses the filters as they are stored. That
wins where the rows are short, as in a small batch. Images are (H, C, W, N): see layout.py.
"""

import numpy as np

from ...ops.images.windows import Pair, Slide, count_windows
from ...support.arrays import Array
from ...support.threads import in_parallel
from .taps import bands, taps_in

BAND_PLACES = 1024  # about this many windows go into one product


def convolve(x: Array, w: Array, slide: Slide, groups: int) -> Array:
    """The convolution of the images with the filters."""
    height, width = count_windows(x.shape[::2], w.shape[2:], slide)
    y = np.empty((height, len(w), width, x.shape[3]), x.dtype)
    filters = w.reshape(groups, len(w) // groups, -1)

    def work(band: range) -> None:
        product = filters @ _windows(x, band, width, w.shape[2:], slide, groups)
        y[band.start : band.stop] = product.reshape(len(w), len(band), width, -1).swapaxes(0, 1)

    in_parallel(work, bands(height, BAND_PLACES // (width * x.shape[3])))
    return y


def filter_gradient(x: Array, y: Array, size: Pair, slide: Slide, groups: int) -> Array:
    """The gradient of the filters, given that of the output."""
    height, outputs, width, batch = y.shape
    dw: Array = None
    for band in bands(height, BAND_PLACES // (width * batch)):
        share = _matrix(y, band, groups) @ _windows(x, band, width, size, slide, groups).mT
        dw = share if dw is None else np.add(dw, share, out=dw)
    return dw.reshape(outputs, -1, *size)


def image_gradient(y: Array, w: Array, image: Pair, slide: Slide, groups: int) -> Array:
    """The gradient of the images, given that of the output: "col2im"."""
    height, outputs, width, batch = y.shape
    x = np.zeros((groups * w.shape[1], *image, batch), y.dtype)
    filters = w.reshape(groups, outputs // groups, -1).mT
    for band in bands(height, BAND_PLACES // (width * batch)):
        shares = (filters @ _matrix(y, band, groups)).reshape(len(x), -1, len(band), width, batch)
        for tap, (windows, entries) in enumerate(taps_in(image, band, width, w.shape[2:], slide)):
            x[:, *entries] += shares[:, tap, *windows]
    return np.ascontiguousarray(x.swapaxes(0, 1))


def _matrix(y: Array, band: range, groups: int) -> Array:
    """Some rows of the output as (groups, channels, places)."""
    return y[band.start : band.stop].swapaxes(0, 1).reshape(groups, y.shape[1] // groups, -1)


def _windows(x: Array, band: range, width: int, size: Pair, slide: Slide, groups: int) -> Array:
    """The windows of some rows of the output, as (groups, entries of a window, places)."""
    (down, across), (row_gap, column_gap) = slide["stride"], slide["dilation"]
    (top, _), (left, right) = slide["padding"]
    _, channels, columns, batch = x.shape
    first, depth = band.start * down - top, (len(band) - 1) * down + row_gap * (size[0] - 1) + 1
    seen = x[max(first, 0) : max(first + depth, 0)]  # the rows of the image that the band sees
    if left or right or len(seen) < depth:
        padded = np.zeros((depth, channels, left + columns + right, batch), x.dtype)
        padded[max(-first, 0) :][: len(seen), :, left : left + columns] = seen
        seen = padded
    # The windows are overlapping views of those rows, so one copy gathers them all.
    row, channel, column, sample = seen.strides
    strides = (channel, row_gap * row, column_gap * column, down * row, across * column, sample)
    shape = (channels, *size, len(band), width, batch)
    windows = np.ndarray(shape, x.dtype, seen, strides=strides)
    return np.ascontiguousarray(windows).reshape(groups, -1, len(band) * width * batch)
