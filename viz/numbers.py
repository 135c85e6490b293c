"""Numbers and shapes, written as they would be on a blackboard."""

import math
from typing import Any

import numpy as np

DIGITS = 4  # of every number in a picture and in an explanation, so that the two agree
MINUS = "−"
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
SUPERSCRIPTS = str.maketrans("0123456789−⊤", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᵀ")


def format_number(x: Any, digits: int = DIGITS) -> str:
    """`x` to about `digits` significant digits. Only zero is ever written as 0.

    >>> from chalkgrad.viz.numbers import format_number
    >>> [format_number(x) for x in (2.0, -0.24412, 1234.5, 1.2e-7, float("inf"))]
    ['2', '−0.2441', '1234', '1.2e−7', '∞']
    """
    x = x.item() if hasattr(x, "item") else x
    if isinstance(x, int):
        text = str(x)
    elif math.isnan(x):
        text = "NaN"
    elif math.isinf(x):
        text = "∞" if x > 0 else "-∞"
    elif 10**digits <= round(abs(x)) < 1e6:
        text = f"{x:.0f}"
    else:
        mantissa, _, exponent = f"{x + 0.0:.{digits}g}".partition("e")  # + 0.0 makes -0.0 into 0
        text = f"{mantissa}e{int(exponent)}" if exponent else mantissa
    return text.replace("-", MINUS)


def rounded(array: Any, digits: int = DIGITS) -> Any:
    """The numbers as `format_number` writes them."""
    array = np.asarray(array, float)
    written = [format_number(x, digits) if math.isfinite(x) else str(x) for x in array.flat]
    return np.reshape([float(x.replace(MINUS, "-")) for x in written], array.shape)


def format_shape(shape: tuple[int, ...]) -> str:
    """A shape as Python writes it: `(2, 3)`, `(4,)`."""
    return str(tuple(map(int, shape)))


def format_axes(axes: tuple[int, ...]) -> str:
    """`axis 0`, `axes 0, 2, 3`."""
    return f"{'axis' if len(axes) == 1 else 'axes'} {', '.join(map(str, axes))}"


def counted(count: int, noun: str) -> str:
    """`1 op`, `20,000 ops`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def norm(array: Any) -> float:
    """The Euclidean length of all the entries, even where their squares would overflow."""
    array = np.asarray(array)
    peak = max(float(array.max(initial=0)), -float(array.min(initial=0)))
    if peak == 0 or not math.isfinite(peak):
        return abs(peak)
    return peak * float(np.linalg.norm((array / peak).ravel("K")))
