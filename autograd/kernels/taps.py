"""How a window slides, and which entries of an image each place in the window (a tap) meets."""

from typing import TypeAlias, TypedDict

Pair: TypeAlias = tuple[int, ...]  # for the rows, then for the columns


class Slide(TypedDict):
    """How a window moves over an image."""

    stride: Pair  # the step from one window to the next
    padding: tuple[Pair, ...]  # the border round the image: ((top, bottom), (left, right))
    dilation: Pair  # the step from one tap to the next


def count_windows(image: Pair, size: Pair, slide: Slide) -> Pair:
    """How many rows and columns of windows fit in an image."""
    axes = zip(image, size, slide["stride"], slide["padding"], slide["dilation"])
    return tuple([(n + a + b - gap * (k - 1) - 1) // step + 1 for n, k, step, (a, b), gap in axes])
