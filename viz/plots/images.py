"""What a convolution has learnt and what it sees: filters and feature maps, side by side."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ...autograd import InputError, ShapeError
from ..restoring import evaluating
from ..running import as_call
from .canvas import axes, numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_filters(
    filters: Any, *, channel: int | None = None, limit: int = 64, ax: Axes | None = None
) -> Axes:
    """The first `limit` filters of a layer, on one scale. Red is positive and blue negative.

    Args:
        filters: a convolution, or weights (filters, channels, height, width). For the neurons of
            a linear layer, reshape its weight to (neurons, height, width).
        channel: the input channel to show. By default the first or, of three, all as colours.
    """
    weights = numbers(getattr(filters, "weight", filters))
    weights = weights[:, None] if weights.ndim == 3 else weights
    if weights.ndim != 4:
        raise ShapeError(
            f"cannot show weights of shape {weights.shape} as pictures. Reshape them to "
            "(filters, height, width)."
        )
    channels = weights.shape[1]
    if channels == 3 and channel is None:
        scale = np.abs(weights[:limit]).max(initial=0) or 1
        return _mosaic(0.5 + weights.transpose(0, 2, 3, 1) / scale / 2, "filters", limit, ax)
    if not 0 <= (channel or 0) < channels:
        raise InputError(f"channel must be from 0 to {channels - 1}, not {channel}.")
    note = f", input channel {channel or 0} of {channels}" if channels > 1 else ""
    return _mosaic(weights[:, channel or 0], f"filters{note}", limit, ax)


def plot_feature_maps(maps: Any, *inputs: Any, limit: int = 64, ax: Axes | None = None) -> Axes:
    """The first `limit` channels of a layer's output for one image, on one scale.

    `maps` has the shape (channels, height, width), or is a batch of one. Or it is a function or
    a module that computes them, followed by its inputs: `plot_feature_maps(model[:2], image)`.
    """
    if callable(maps):
        with evaluating(maps):
            layer, arguments = as_call(maps, inputs)
            maps = layer(*arguments)
    elif inputs:
        raise InputError("plot_feature_maps takes the maps alone, or a module and its inputs.")
    tiles = numbers(maps)
    tiles = tiles[0] if tiles.ndim == 4 and len(tiles) == 1 else tiles
    if tiles.ndim != 3:
        raise ShapeError(
            f"feature maps have the shape (channels, height, width), not {tiles.shape}. From a "
            "batch, choose one image: maps[0]."
        )
    return _mosaic(tiles, "feature maps", limit, ax)


def _mosaic(tiles: np.ndarray, what: str, limit: int, ax: Axes | None) -> Axes:
    if limit < 1 or not tiles.size:
        raise InputError("there is nothing to show: the array is empty, or limit is below 1.")
    total, tiles = len(tiles), tiles[:limit]
    count, height, width = tiles.shape[:3]
    columns = count if count <= 8 else max(8, math.ceil(math.sqrt(count)))
    rows = math.ceil(count / columns)
    ax = axes(ax, (7.0, min(0.8 + 6.0 * rows * height / (columns * width), 7.0)))
    peak = np.abs(tiles[np.isfinite(tiles)]).max(initial=0) or 1
    scale = ("RdBu_r", -peak) if (tiles < 0).any() else ("viridis", 0)
    gap = 0.15 * max(height, width)
    for number, tile in enumerate(tiles):
        row, column = divmod(number, columns)
        left, top = column * (width + gap), row * (height + gap)
        extent = (left, left + width, top + height, top)
        ax.imshow(tile, scale[0], vmin=scale[1], vmax=peak, extent=extent, interpolation="nearest")
        across, down = left + width * np.array([0, 1, 1, 0]), top + height * np.array([0, 0, 1, 1])
        ax.fill(across, down, fill=False, edgecolor="#555555", linewidth=0.6, clip_on=False)
    ax.set(xlim=(0, columns * (width + gap) - gap), ylim=(rows * (height + gap) - gap, 0))
    ax.set_title(f"{count} {what}" if count == total else f"the first {count} of {total} {what}")
    ax.set_axis_off()
    if tiles.ndim == 3:
        ax.figure.colorbar(ax.images[-1], cax=ax.inset_axes((1.02, 0, 0.025, 1)))
    return ax
