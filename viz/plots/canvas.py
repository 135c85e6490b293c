"""What every plot starts from: an Axes, the colours, and its data as an array."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...autograd import no_grad
from ...pytorch import bridge, is_torch, loaded_torch

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which survive colour blindness, and two more. Markers differ as well.
COLOURS = "#0072b2 #e69f00 #009e73 #cc79a7 #d55e00 #56b4e9 #f0e442 #555555 #882255 #999933".split()  # noqa: SIM905
MARKERS = "o^sDvPX*<>"


def axes(ax: Axes | None, size: tuple[float, float] = (6.0, 4.0)) -> Axes:
    """The user's Axes, or those of a new figure of `size` inches."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("plots need matplotlib. Install it: pip install matplotlib") from None
    ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def numbers(data: Any) -> np.ndarray:
    """A tensor, an array, or a list of either, as a new array of floats."""
    with no_grad():
        return np.array(_without_pytorch(data) if loaded_torch() else data, dtype=float)


def _without_pytorch(data: Any) -> Any:
    if isinstance(data, list | tuple):
        return [_without_pytorch(part) for part in data]
    return bridge().to_array(data) if is_torch(data) else data


def verbatim(label: Any) -> str:
    """A user's label, which matplotlib must not read as a formula."""
    return str(label).replace("$", r"\$")


def colour(number: int) -> str:
    """The colour of a series or a class."""
    return COLOURS[number % len(COLOURS)]
