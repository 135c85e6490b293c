"""The kernels of the pooling ops.

A window's maximum is the maximum of its rows' maxima, and so it is with its sum. So a pool is two
1-D pools, one across the image and one down it: six taps for a 3x3 window, and not nine. Each tap
is one NumPy call on whole slices. Images are (H, C, W, N): see layout.py.
"""

from typing import Any

import numpy as np

from ..support.arrays import Array
from .layout import from_rows, to_rows
from .taps import Pair, Slide, count_windows, taps_along


def max_pool2d(x: Array, *, size: Pair, slide: Slide) -> tuple[Array, Any]:
    """The output, and its backward pass."""
    # A strided tap cuts a row into runs of N numbers. If those would be too short for NumPy to get
    # up to speed, the channels go behind the columns for the duration.
    width_axis = 1 if 1 < len(x) < 12 and slide["stride"][1] > 1 else 2
    down, across = _lines(x.shape[2:], size, slide, width_axis)

    def reordered(rows: Array) -> Array:
        return np.ascontiguousarray(rows.swapaxes(2, width_axis))

    x = reordered(to_rows(x))
    # Across first, so that a tie goes to the first entry in reading order.
    halfway = across.reduce(np.maximum, x, -np.inf)
    y = down.reduce(np.maximum, halfway, -np.inf)

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array]:
        has_nan = bool(np.isnan(y.max(initial=0)))
        gradient = down.route(reordered(to_rows(upstream)), halfway, y, has_nan)
        return (from_rows(reordered(across.route(gradient, x, halfway, has_nan))),)

    return from_rows(reordered(y)), backward


def avg_pool2d(x: Array, *, size: Pair, slide: Slide) -> tuple[Array, None]:
    """The output. The op's rule does the backward pass."""
    down, across = _lines(x.shape[2:], size, slide)
    sums = across.reduce(np.add, down.reduce(np.add, to_rows(x), 0), 0)
    return from_rows(sums / (size[0] * size[1])), None


def spread(y: Array, *, image: Pair, size: Pair, slide: Slide) -> tuple[Array, None]:
    """The output. The op's rule does the backward pass."""
    down, across = _lines(image, size, slide)
    return from_rows(down.spread(across.spread(to_rows(y)))), None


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
        # Windows that are apart hold each entry at most once; tiling ones, exactly once.
        self.apart = slide["stride"][side] == size[side] and slide["dilation"][side] == 1
        self.tiling = self.apart and self.unpadded and count * size[side] == length

    def reduce(self, combine: np.ufunc, x: Array, neutral: float) -> Array:
        """Each window's entries, combined."""
        if self.tiling and self.count == 1:
            return combine.reduce(x, self.axis, keepdims=True)
        if self.unpadded and len(self.taps) > 1:
            y, rest = combine(x[self.taps[0][1]], x[self.taps[1][1]]), self.taps[2:]
        else:
            y, rest = np.full(self._shape(x, self.count), neutral, x.dtype), self.taps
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

    def route(self, upstream: Array, x: Array, y: Array, has_nan: bool) -> Array:
        """Each window's gradient, added to the first of its entries that equals its maximum."""
        dx = (np.empty if self.tiling else np.zeros)(x.shape, x.dtype)
        if self.tiling and self.count == 1 and len(self.taps) > 16:  # one long window
            dx.fill(0)
            np.put_along_axis(dx, x.argmax(self.axis, keepdims=True), upstream, self.axis)
            return dx
        # Read as integers, the gradients can be masked by a product and no infinity becomes NaN.
        bits = f"i{x.itemsize}"
        unclaimed, dx_bits = upstream.view(bits), dx.view(bits)
        if self.tiling and len(self.taps) == 2 and not has_nan:  # the usual pool, in few passes
            (_, first), (_, second) = self.taps
            claimed = unclaimed * (x[first] == y)
            dx_bits[first] = claimed
            np.subtract(unclaimed, claimed, out=dx_bits[second])
            return dx
        unclaimed = unclaimed.copy()
        for windows, entries in self.taps:
            wins = x[entries] == y[windows]
            if has_nan:
                wins |= np.isnan(x[entries])
            claimed = unclaimed[windows] * wins
            unclaimed[windows] -= claimed
            if self.apart:
                dx_bits[entries] = claimed
            else:
                dx[entries] += claimed.view(x.dtype)
        return dx

    def _shape(self, like: Array, length: int) -> tuple[int, ...]:
        return (*like.shape[: self.axis], length, *like.shape[self.axis + 1 :])
