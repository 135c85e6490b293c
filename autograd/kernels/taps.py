"""How a window slides, and which entries of an image each place in the window (a tap) meets.

The kernels never pad an image. They go tap by tap, and leave out the windows in which that tap
falls on the padding.
"""

from functools import lru_cache
from typing import TypeAlias, TypedDict

Pair: TypeAlias = tuple[int, ...]  # for the rows, then for the columns
Taps: TypeAlias = tuple[tuple[slice, slice], ...]  # for each tap: windows, and the entries met


class Slide(TypedDict):
    """How a window moves over an image."""

    stride: Pair  # the step from one window to the next
    padding: tuple[Pair, ...]  # the border round the image: ((top, bottom), (left, right))
    dilation: Pair  # the step from one tap to the next


def count_windows(image: Pair, size: Pair, slide: Slide) -> Pair:
    """How many rows and columns of windows fit in an image."""
    axes = zip(image, size, slide["stride"], slide["padding"], slide["dilation"])
    return tuple([(n + a + b - gap * (k - 1) - 1) // step + 1 for n, k, step, (a, b), gap in axes])


def taps_along(axis: int, length: int, windows: range, size: Pair, slide: Slide) -> Taps:
    """The taps of some windows, down the image (axis 0) or across it (axis 1)."""
    stride = slide["stride"][axis]
    start = windows.start * stride - slide["padding"][axis][0]
    return _taps(length, len(windows), size[axis], start, stride, slide["dilation"][axis])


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
