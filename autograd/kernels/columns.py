"""Convolution as one matrix product for each row of the output: the usual method here.

The textbook method copies the image once for each tap, nine times for a 3x3 window. This one
copies it once for each column of the window, three times. The window's rows then come free: they
are neighbours in memory, so overlapping views reach them. Images are (H, C, W, N): see layout.py.
"""

from collections.abc import Iterator

import numpy as np

from ..graph import Array
from .taps import Pair, Slide, Taps, bands, count_windows, taps_along

BAND_BYTES = 2**21  # the copies are made a band of rows at a time, and so stay in the cache


def forward(x: Array, w: Array, slide: Slide, groups: int) -> Array:
    """The images convolved with the filters."""
    height, width = count_windows(x.shape[::2], w.shape[2:], slide)
    batch, outputs = x.shape[3], len(w) // groups
    filters = w.transpose(0, 2, 3, 1).reshape(groups, outputs, -1)
    y = np.empty((height, groups, outputs, width * batch), x.dtype)
    for rows, windows in _windows(x, w.shape[2:], slide, groups):
        np.matmul(filters, windows, out=y[rows])
    return y.reshape(height, len(w), width, batch)


def filter_gradient(x: Array, y: Array, size: Pair, slide: Slide, groups: int) -> Array:
    """The gradient of the filters, given that of the output."""
    height, outputs = y.shape[:2]
    y = y.reshape(height, groups, outputs // groups, -1)
    total = np.zeros((groups, size[0] * size[1] * x.shape[1] // groups, y.shape[2]), x.dtype)
    for rows, windows in _windows(x, size, slide, groups):
        if total.size * len(windows) <= y.size:
            total += (windows @ y[rows].mT).sum(0)
        else:  # the products of all the rows at once would be too large to hold
            for window_row, y_row in zip(windows, y[rows]):
                total += window_row @ y_row.mT
    return (
        total.reshape(groups, *size, -1, y.shape[2])
        .transpose(0, 4, 3, 1, 2)
        .reshape(outputs, -1, *size)
        .copy()
    )


def image_gradient(y: Array, w: Array, image: Pair, slide: Slide, groups: int) -> Array:
    """The gradient of the images, given that of the output: `forward`, run backwards."""
    height, outputs, width, batch = y.shape
    inputs, size = w.shape[1], w.shape[2:]
    stride, top = slide["stride"][0], slide["padding"][0][0]
    y = np.ascontiguousarray(y.reshape(height, groups, outputs // groups, -1).swapaxes(0, 1))
    # An image row meets every stride-th row of the filters, from the bottom up as y's rows go down.
    w = w.reshape(groups, -1, inputs, *size).transpose(0, 4, 2, 3, 1)
    phases = [
        np.ascontiguousarray(w[:, :, :, i::stride][:, :, :, ::-1])
        for i in range(min(stride, size[0]))
    ]
    taps = taps_along(1, image[1], range(width), size, slide)

    x = np.zeros((image[0], groups, inputs, image[1], batch), y.dtype)
    for band in bands(
        image[0], BAND_BYTES // (size[1] * groups * inputs * width * batch * y.itemsize)
    ):
        shares = np.empty((len(band), groups, size[1] * inputs, width * batch), y.dtype)
        for row, share in zip(band, shares):
            last, phase = divmod(row + top, stride)
            first = last + 1 - len(range(phase, size[0], stride))
            start, end = max(first, 0), min(last + 1, height)  # the rows of y that saw this row
            if start < end:
                filters = phases[phase][:, :, :, start - first : end - first]
                seen = y[:, start:end].reshape(groups, -1, width * batch)
                np.matmul(filters.reshape(groups, size[1] * inputs, -1), seen, out=share)
            else:
                share.fill(0)
        shares = shares.reshape(len(band), groups, size[1], inputs, width, batch)
        for j, (windows, entries) in enumerate(taps):
            x[band.start : band.stop, :, :, entries] += shares[:, :, j, :, windows]
    return x.reshape(image[0], groups * inputs, image[1], batch)


def copy_columns(x: Array, copies: Array, taps: Taps) -> None:
    """Fill `copies` (..., taps, C, windows, N) with what each tap meets in x (..., C, W, N).

    The places where a tap meets the padding are left as they are.
    """
    for j, (windows, entries) in enumerate(taps):
        copies[..., j, :, windows, :] = x[..., entries, :]


def blank_columns(shape: tuple[int, ...], taps: Taps, like: Array) -> Array:
    """An array for `copy_columns` to fill, with zeros where it will not."""
    copies = np.empty(shape, like.dtype)
    for j, (windows, _) in enumerate(taps):
        if windows.start:
            copies[..., j, :, : windows.start, :] = 0
        if windows.stop < shape[-2]:
            copies[..., j, :, windows.stop :, :] = 0
    return copies


def _windows(x: Array, size: Pair, slide: Slide, groups: int) -> Iterator[tuple[slice, Array]]:
    """Bands of output rows, and their windows: (rows, groups, entries of a window, W * N)."""
    height, width = count_windows(x.shape[::2], size, slide)
    stride, (top, _) = slide["stride"][0], slide["padding"][0]
    x = x.reshape(len(x), groups, -1, *x.shape[2:])
    inputs, places = x.shape[2], width * x.shape[4]
    if size == (1, 1) and slide["padding"] == ((0, 0), (0, 0)):
        (down, across) = slide["stride"]
        yield slice(None), x[::down, :, :, ::across].reshape(height, groups, inputs, places)
        return

    taps = taps_along(1, x.shape[3], range(width), size, slide)
    runs = bands(
        height,
        max(BAND_BYTES // (stride * size[1] * groups * inputs * places * x.itemsize), size[0]),
    )
    depth = (len(runs[0]) - 1) * stride + size[0]
    copies = blank_columns((groups, depth, size[1], inputs, width, x.shape[4]), taps, x)
    group_step, row_step = copies.strides[:2]
    windows = np.ndarray(
        (len(runs[0]), groups, size[0] * size[1] * inputs, places),
        x.dtype,
        buffer=copies,
        strides=(stride * row_step, group_step, places * x.itemsize, x.itemsize),
    )
    for band in runs:
        first = band.start * stride - top
        real = x[max(first, 0) : max(first + depth, 0)].swapaxes(0, 1)
        start = max(-first, 0)
        end = start + real.shape[1]
        copies[:, :start] = copies[:, end:] = 0
        copy_columns(real, copies[:, start:end], taps)
        yield slice(band.start, band.stop), windows[: len(band)]
