"""Convolution as one matrix product for each row of the output: the usual method here.

The textbook method copies the image once for each tap, nine times for a 3x3 window. This one
copies it once for each column of the window, three times. The window's rows then come free: they
are neighbours in memory, so overlapping views reach them. Those rows may be strided or dilated,
but not both. Images are (H, C, W, N): see layout.py.
"""

import math
from collections.abc import Iterator

import numpy as np

from ...ops.images.windows import Pair, Slide, count_windows
from ...support.arrays import Array
from ...support.threads import cut, in_parallel
from .layout import as_runs
from .taps import bands, taps_along
from .tiles import add_products, multiply

BAND_BYTES = 2**21  # the copies are made a band of rows at a time, and so stay in the cache


def convolve(x: Array, w: Array, slide: Slide, groups: int) -> Array:
    """The convolution of the images with the filters."""
    height, width = count_windows(x.shape[::2], w.shape[2:], slide)
    y = np.empty((height, len(w), width, x.shape[3]), x.dtype)
    products = y.reshape(height, groups, len(w) // groups, -1)
    filters = np.ascontiguousarray(w.transpose(0, 2, 3, 1)).reshape(groups, len(w) // groups, -1)

    def work(piece: slice) -> None:
        for rows, windows in _windows(x, range(height)[piece], width, w.shape[2:], slide, groups):
            multiply(filters, windows, out=products[rows])

    in_parallel(work, cut(height, y.size * filters.shape[2]))
    return y


def filter_gradient(x: Array, y: Array, size: Pair, slide: Slide, groups: int) -> Array:
    """The gradient of the filters, given that of the output."""
    height, outputs, width, batch = y.shape
    y = y.reshape(height, groups, outputs // groups, width * batch)
    entries = size[0] * size[1] * x.shape[1] // groups

    def work(piece: slice) -> Array:
        total = np.zeros((groups, entries, outputs // groups), x.dtype)
        for rows, windows in _windows(x, range(height)[piece], width, size, slide, groups):
            add_products(windows, y[rows], total=total)
        return total

    # These pieces are added up, so they depend on the shapes alone, and not on the threads.
    # Neighbours both copy the rows at their border, so a piece should be several rows high.
    pieces = cut(height, y.size * entries // 4, most=min(max(height // 8, 2), 8))
    first, *others = in_parallel(work, pieces)
    dw: Array = sum(others, first)
    dw = dw.reshape(groups, *size, -1, outputs // groups).transpose(0, 4, 3, 1, 2)
    return dw.reshape(outputs, -1, *size)


def image_gradient(y: Array, w: Array, image: Pair, slide: Slide, groups: int) -> Array:
    """The gradient of the images, given that of the output: the products and copies, undone.
    The window's rows must not be dilated."""
    height, outputs, width, batch = y.shape
    inputs, size = w.shape[1], w.shape[2:]
    stride, top = slide["stride"][0], slide["padding"][0][0]
    y = np.ascontiguousarray(y.reshape(height, groups, outputs // groups, -1).swapaxes(0, 1))
    # A row of the image meets every stride-th row of a filter: bottom up, as y's rows go down.
    w = w.reshape(groups, -1, inputs, *size).transpose(0, 4, 2, 3, 1)
    w = w.reshape(groups, size[1] * inputs, size[0], -1)
    phases = [np.ascontiguousarray(w[:, :, i::stride][:, :, ::-1]) for i in range(stride)]
    taps = taps_along(1, image[1], range(width), size, slide)

    x = np.zeros((image[0], groups, inputs, image[1], batch), y.dtype)
    row_shape = (groups, size[1] * inputs, width * batch)

    def work(band: range) -> None:
        shares = np.empty((len(band), *row_shape), y.dtype)
        for row, share in zip(band, shares):
            last, phase = divmod(row + top, stride)
            first = last + 1 - phases[phase].shape[2]
            start, end = max(first, 0), min(last + 1, height)  # the rows of y that saw this row
            if start < end:
                filters = phases[phase][:, :, start - first : end - first]
                seen = y[:, start:end].reshape(groups, -1, width * batch)
                multiply(filters.reshape(*row_shape[:2], -1), seen, out=share)
            else:
                share.fill(0)
        shares = shares.reshape(len(band), groups, size[1], inputs, width, batch)
        for j, (windows, entries) in enumerate(taps):
            x[band.start : band.stop, :, :, entries] += shares[:, :, j, :, windows]

    most = BAND_BYTES // (math.prod(row_shape) * y.itemsize)
    piece = cut(image[0], y.size * inputs * size[0] * size[1])[-1]
    in_parallel(work, bands(image[0], min(most, piece.stop - piece.start)))
    return x.reshape(image[0], groups * inputs, image[1], batch)


def _windows(
    x: Array, piece: range, width: int, size: Pair, slide: Slide, groups: int
) -> Iterator[tuple[slice, Array]]:
    """Bands of output rows, and their windows: (rows, groups, entries of a window, W * N)."""
    height, (down, across) = len(piece), slide["stride"]
    x = x.reshape(len(x), groups, -1, *x.shape[2:])
    inputs, batch = x.shape[2], x.shape[4]
    if size == (1, 1) and slide["padding"] == ((0, 0), (0, 0)):  # each pixel is its own window
        rows = slice(piece.start, piece.stop)
        yield rows, x[::down, :, :, ::across][rows].reshape(height, groups, inputs, -1)
        return

    row_shape = (size[1], inputs, width, batch)
    most = max(BAND_BYTES // (down * groups * math.prod(row_shape) * x.itemsize), size[0])
    # Under a dilation, output rows that share image rows lie as far apart as the taps do.
    gap = slide["dilation"][0]
    phases = [piece[phase::gap] for phase in range(min(gap, height))]
    runs = [rows[band.start : band.stop] for rows in phases for band in bands(len(rows), most)]
    longest = max(map(len, runs))
    depth = (longest - 1) * down + size[0]  # the rows of the image that one band sees

    # The spare entries keep rows from lying a power of two apart, which would crowd the cache.
    memory = np.empty((groups, depth, size[1] * inputs, width * batch + 16), x.dtype)
    by_group, by_row, *steps = memory.strides
    shape = (longest, groups, size[0] * size[1] * inputs, width * batch)
    overlapping = np.ndarray(shape, x.dtype, memory, strides=(down * by_row, by_group, *steps))
    copies = memory[..., : width * batch].reshape(groups, depth, *row_shape)
    taps = taps_along(1, x.shape[3], range(width), size, slide)
    for j, (windows, _) in enumerate(taps):  # columns of padding
        copies[:, :, j, :, : windows.start] = copies[:, :, j, :, windows.stop :] = 0

    for band in runs:
        first = band.start * down - slide["padding"][0][0]
        start = min(max(-(first // gap), 0), depth)
        seen = x[first + start * gap :: gap][: depth - start].swapaxes(0, 1)
        end = start + seen.shape[1]
        copies[:, :start] = copies[:, end:] = 0  # rows of padding
        target, source = as_runs(copies[:, start:end]), as_runs(seen)
        for j, (windows, entries) in enumerate(taps):
            target[:, :, j, :, windows] = source[:, :, :, entries]
        yield slice(band.start, band.stop, gap), overlapping[: len(band)]
