"""Which entries of an image each place in the window (a tap) meets.

A kernel that goes tap by tap need not pad the image. It leaves out the windows in which the tap
falls on the padding.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import TypeAlias

from ...ops.images.windows import Pair, Slide

Taps: TypeAlias = tuple[tuple[slice, slice], ...]  # for each tap: windows, and the entries met


def taps_along(axis: int, length: int, windows: range, size: Pair, slide: Slide) -> Taps:
    """The taps of some windows, down the image (axis 0) or across it (axis 1)."""
    stride = slide["stride"][axis]
    start = windows.start * stride - slide["padding"][axis][0]
    return _taps(length, len(windows), size[axis], start, stride, slide["dilation"][axis])


def taps_in(image: Pair, band: range, width: int, size: Pair, slide: Slide) -> Iterator[tuple]:
    """Each tap of a band of windows: the rows and columns of its windows, and of its entries."""
    across = taps_along(1, image[1], range(width), size, slide)
    for window_rows, rows in taps_along(0, image[0], band, size, slide):
        for window_columns, columns in across:
            yield (window_rows, window_columns), (rows, columns)


@lru_cache(maxsize=1024)
def _taps(length: int, count: int, size: int, start: int, stride: int, dilation: int) -> Taps:
    taps = []
    for offset in range(start, start + size * dilation, dilation):
        # In window w, this tap meets the entry w * stride + offset.
        first, end = max(0, -(offset // stride)), min(count, (length - 1 - offset) // stride + 1)
        met = slice(first * stride + offset, (end - 1) * stride + offset + 1, stride)
        taps.append((slice(first, end), met) if first < end else (slice(0, 0), slice(0, 0)))
    return tuple(taps)


def bands(rows: int, most: int) -> list[range]:
    """Rows in runs of about equal length, of at most `most` rows if that is possible."""
    step = -(-rows // -(-rows // max(most, 1)))  # -(-a // b) is a / b, rounded up
    return [range(start, min(start + step, rows)) for start in range(0, rows, step)]
