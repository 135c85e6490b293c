"""The kernels of the pooling ops.

A window's maximum is the maximum of its rows' maxima, and so it is with its sum. So a pool is two
1-D pools, one across the image and one down it: six taps for a 3x3 window, and not nine. Each tap
is one NumPy call on whole slices of images (H, C, W, N): see layout.py.

Gain, by benchmarks/kernels.py: 50x for the maximum and 21x for its way back; 26x and 10x for
the mean.
"""

import numpy as np

from ...ops.images.pooling import avg_pool2d, max_pool2d, max_unpool2d, spread
from ...ops.images.windows import Pair, Slide, count_windows
from ...support.arrays import Array
from .layout import from_rows, to_rows
from .taps import taps_along, taps_in


@max_pool2d.kernel
def _(x: Array, *, size: Pair, slide: Slide) -> Array:
    arrangement = _Arrangement(x, slide)
    down, across = _lines(x.shape[2:], size, slide, width_axis=1)
    tall = down.reduce(np.maximum, arrangement.read(x), -np.inf)
    return arrangement.restore(across.reduce(np.maximum, tall, -np.inf))


@max_unpool2d.kernel
def _(y: Array, x: Array, maxima: Array, *, size: Pair, slide: Slide) -> Array:
    if np.isnan(maxima.max(initial=0)):  # rare, and no entry equals a NaN
        return max_unpool2d.forward(y, x, maxima, size=size, slide=slide)
    image, (rows, columns) = x.shape[2:], y.shape[2:]
    apart = slide["stride"] == size and slide["dilation"] == (1, 1)  # no entry is in two windows
    unpadded = slide["padding"] == ((0, 0), (0, 0))
    tiling = apart and unpadded and (rows * size[0], columns * size[1]) == image
    if tiling and size == image and size[0] * size[1] > 16:
        return _unpool_whole_planes(y, x)
    arrangement = _Arrangement(x, slide)
    y, x, maxima = map(arrangement.read, (y, x, maxima))
    dx = np.empty_like(x) if tiling else np.zeros_like(x)
    # Read as integers, the gradients can be masked by a product and no infinity becomes NaN.
    bits, unclaimed = y.view(f"i{y.itemsize}"), np.ones_like(y, bool)
    for windows, entries in taps_in(image, range(rows), columns, size, slide):
        wins, still_open = x[entries] == maxima[windows], unclaimed[windows]
        wins &= still_open
        still_open ^= wins
        if apart:
            np.multiply(bits[windows], wins, out=dx[entries].view(bits.dtype))
        else:
            dx[entries] += (bits[windows] * wins).view(y.dtype)
    return arrangement.restore(dx)


class _Arrangement:
    """Reads images with the axes (H, W, C, N), so that a tap indexes the first two.

    A strided tap cuts a row into runs of N numbers. If those are too short for NumPy to get up to
    speed, the images are copied into this very order, whose runs have C * N. Else it is a view.
    """

    def __init__(self, x: Array, slide: Slide) -> None:
        self.copies = 1 < len(x) < 12 and slide["stride"][1] > 1

    def read(self, images: Array) -> Array:
        if self.copies:
            return np.ascontiguousarray(images.transpose(2, 3, 1, 0))
        return to_rows(images).swapaxes(1, 2)

    def restore(self, array: Array) -> Array:
        return from_rows(np.ascontiguousarray(array.swapaxes(1, 2)))


def _unpool_whole_planes(y: Array, x: Array) -> Array:
    """For one large window, a search is quicker than a turn for each tap."""
    planes = x.reshape(*x.shape[:2], x.shape[2] * x.shape[3])
    dx = np.zeros_like(planes)
    np.put_along_axis(dx, planes.argmax(2, keepdims=True), y[..., 0], 2)
    return from_rows(to_rows(dx.reshape(x.shape)))


@avg_pool2d.kernel
def _(x: Array, *, size: Pair, slide: Slide) -> Array:
    down, across = _lines(x.shape[2:], size, slide)
    sums = across.reduce(np.add, down.reduce(np.add, to_rows(x), 0), 0)
    return from_rows(sums / (size[0] * size[1]))


@spread.kernel
def _(y: Array, *, image: Pair, size: Pair, slide: Slide) -> Array:
    down, across = _lines(image, size, slide)
    return from_rows(down.spread(across.spread(to_rows(y))))


def _lines(image: Pair, size: Pair, slide: Slide, width_axis: int = 2) -> tuple["Line", "Line"]:
    rows, columns = count_windows(image, size, slide)
    down = Line(0, 0, image[0], rows, size, slide)
    return down, Line(1, width_axis, image[1], columns, size, slide)


class Line:
    """The windows of a 1-D pool, down the images (side 0) or across them (side 1)."""

    def __init__(
        self, side: int, axis: int, length: int, count: int, size: Pair, slide: Slide
    ) -> None:
        self.axis, self.length, self.count = axis, length, count
        lead = (slice(None),) * axis
        taps = taps_along(side, length, range(count), size, slide)
        self.taps = [((*lead, windows), (*lead, entries)) for windows, entries in taps]
        self.unpadded = not any(slide["padding"][side])
        # Tiling windows hold each entry exactly once.
        apart = slide["stride"][side] == size[side] and slide["dilation"][side] == 1
        self.tiling = apart and self.unpadded and count * size[side] == length

    def reduce(self, combine: np.ufunc, x: Array, neutral: float) -> Array:
        """Each window's entries, combined."""
        if self.tiling and self.count == 1:
            return combine.reduce(x, self.axis, keepdims=True)
        if self.unpadded and len(self.taps) > 1:
            y, rest = combine(x[self.taps[0][1]], x[self.taps[1][1]]), self.taps[2:]
        else:
            y, rest = np.full_like(x, neutral, shape=self._shape(x, self.count)), self.taps
        for windows, entries in rest:
            combine(y[windows], x[entries], out=y[windows])
        return y

    def spread(self, y: Array) -> Array:
        """Each window's value, added to all its entries."""
        if self.tiling:
            return y.repeat(len(self.taps), self.axis)
        x = np.zeros(self._shape(y, self.length), y.dtype)
        for windows, entries in self.taps:
            x[entries] += y[windows]
        return x

    def _shape(self, like: Array, length: int) -> tuple[int, ...]:
        return (*like.shape[: self.axis], length, *like.shape[self.axis + 1 :])
