"""Plots over two dimensions: where a classifier says what, and how optimizers cross a surface."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ...autograd import InputError, ShapeError
from ..either import library_of
from ..inputs import as_input
from ..numbers import format_number
from ..restoring import evaluating
from .canvas import MARKERS, axes, colour, numbers, verbatim

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Limits = tuple[tuple[float, float], tuple[float, float]]
_BATCH = 4096


def plot_decision_boundary(
    model: Callable[[Any], Any],
    x: Any,
    y: Any,
    *,
    threshold: float | None = None,
    resolution: int = 200,
    ax: Axes | None = None,
) -> Axes:
    """Points in the plane, on the colour of the class that `model` gives to each place.

    Args:
        model: takes points (N, 2), and returns a score for each class, or one score in all.
        x: the points, of shape (N, 2).
        y: their classes, counted from 0. With one score, any two labels, such as -1 and 1.
        threshold: where one score changes class. By default 0.5 if it stays within [0, 1], as a
            probability does, and else 0. The plot then says which.
        resolution: the model is run on a grid of this many points a side.
    """
    points, labels = numbers(x), numbers(y).ravel()
    if points.ndim != 2 or points.shape[1] != 2 or len(labels) != len(points) or not len(labels):
        raise ShapeError(
            f"a decision boundary needs points (N, 2) and N labels, but got {points.shape} and "
            f"{np.shape(y)}. Choose two features; for one-hot labels, pass y.argmax(1)."
        )
    across, up = _grid(_around(points, 0.1), resolution)
    scores = _scores(model, np.stack([across.ravel(), up.ravel()], 1))
    classes, title = np.unique(labels), ""
    if scores.shape[1] == 1:
        if len(classes) > 2:
            raise ShapeError(
                f"the model gives one score, which cannot part {len(classes)} classes."
            )
        if threshold is None:
            threshold = 0.5 if scores.min() >= 0 and scores.max() <= 1 else 0.0
            title = f"boundary: output = {format_number(threshold, 3)}"
        scores = np.hstack([np.full_like(scores, threshold), scores])
        shades = [0, 1] if len(classes) == 2 else [int(classes[0] > 0)]
    else:
        shades = [int(label) for label in classes]
        if not set(classes) <= set(range(scores.shape[1])):
            raise InputError(
                f"the model scores the classes 0 to {scores.shape[1] - 1}. Number y so."
            )

    ax = axes(ax, (5.5, 4.4))
    for number in np.unique(scores.argmax(1)):
        lead = (scores[:, number] - np.delete(scores, number, 1).max(1)).reshape(across.shape)
        ax.contourf(across, up, lead, [0, np.inf], colors=colour(number), alpha=0.2)
        if lead.min() < 0 < lead.max():
            ax.contour(across, up, lead, [0], colors="#333333", linewidths=1)
    look: dict[str, Any] = {"s": 110 if len(points) <= 20 else 36, "edgecolors": "w", "lw": 0.5}
    for label, number in zip(classes, shades):
        look |= {"c": colour(number), "marker": MARKERS[number % 10]}
        ax.scatter(*points[labels == label].T, label=format_number(label, 3), **look)
    ax.set(xlabel="$x_1$", ylabel="$x_2$")
    ax.set_title(title, loc="right", fontsize="small")
    # Inside the plot, the legend's markers would pass for data.
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    ax.legend(title="class", handletextpad=0.1, borderaxespad=0.2, **place)
    return ax


def _scores(model: Any, grid: np.ndarray) -> np.ndarray:
    with evaluating(model):
        batches = np.split(grid, range(_BATCH, len(grid), _BATCH))
        scores = np.concatenate([numbers(model(as_input(batch, model))) for batch in batches])
    if len(scores) != len(grid) or scores.ndim > 2:
        raise ShapeError("the model must return scores of shape (N,) or (N, classes) for N points.")
    if np.isnan(scores).any():
        raise InputError("the model's scores hold NaN. viz.find_nan says where it came from.")
    return scores.reshape(len(grid), -1)


def plot_paths(
    fn: Callable[[Any], Any],
    paths: Any,
    *,
    limits: Limits | None = None,
    resolution: int = 60,
    ax: Axes | None = None,
) -> Axes:
    """The paths of optimizers, on the contours of the function that they minimise.

    Args:
        fn: takes a tensor of two numbers, and returns one.
        paths: the points that a run visited, of shape (steps, 2); or a dict of such, by label.
        limits: `((left, right), (bottom, top))`. By default, what the paths cover.
        resolution: `fn` is called on a grid of this many points a side.
    """
    named = paths if isinstance(paths, Mapping) else {"path": paths}
    runs = {verbatim(label): numbers(path) for label, path in named.items()}
    for label, run in runs.items():
        if run.ndim != 2 or run.shape[1] != 2:
            raise ShapeError(f"{label} has shape {run.shape}, but a path has the shape (steps, 2).")
        if len(run) > 1 and (run == run[0]).all():
            raise InputError(
                f"{label} never moves. If the optimizer did, the list holds one tensor many "
                "times: append p.detach().clone() at each step."
            )
    across, up = _grid(limits or _around(_in_view(list(runs.values())), 0.2), resolution)
    library = library_of(fn)
    with evaluating(fn), np.errstate(all="ignore"):
        corners = np.stack([across.ravel(), up.ravel()], 1)
        heights = np.array([float(fn(library.tensor(point.tolist()))) for point in corners])

    ax = axes(ax, (6.0, 4.4))
    # Lines at quantiles, closer near the bottom, show a narrow valley as well as a round bowl.
    finite = heights[np.isfinite(heights)]
    levels = np.unique(np.quantile(finite, np.linspace(0.06, 0.98, 14) ** 2)) if finite.size else []
    ax.contour(
        across,
        up,
        heights.reshape(across.shape),
        levels,
        colors="#aab2bd",
        linewidths=0.8,
        linestyles="-",
    )
    for number, (label, run) in enumerate(runs.items()):
        style: dict[str, Any] = {"color": colour(number), "marker": MARKERS[number % 10]}
        inside = ((run >= corners[0]) & (run <= corners[-1])).all(1)
        if inside.any() and not inside[-1]:  # follow it as far as its first step out of sight
            run, label = run[: np.flatnonzero(inside)[-1] + 2], f"{label} (leaves the picture)"
        ax.plot(*run.T, markersize=3 if len(run) <= 200 else 0, linewidth=1.3, label=label, **style)
        ax.plot(*run[-1], markersize=8, markeredgecolor="white", zorder=3, **style)
        ax.plot(*run[0], "o", color="white", markeredgecolor="black", zorder=3)
    ax.set(xlim=across[0, [0, -1]], ylim=up[[0, -1], 0], xlabel="$w_1$", ylabel="$w_2$")
    if isinstance(paths, Mapping):
        ax.legend()
    return ax


def _in_view(runs: list[np.ndarray]) -> np.ndarray:
    """The points, but not the far ones of a run that blew up: the rest would shrink to a dot."""
    scale = max(np.abs(np.nan_to_num(run[:2])).max() for run in runs)
    points = np.concatenate(runs)
    calm = [run for run in runs if np.abs(run).max() <= 100 * max(scale, 1)]
    reach = max([1.5 * scale, *[np.abs(run).max() for run in calm]])
    return points[(np.abs(points) <= reach).all(1)]


def _around(points: np.ndarray, margin: float) -> Any:
    if not len(points) or not np.isfinite(points).all():
        raise InputError("some of the points are not finite. Leave those out.")
    low, high = points.min(0), points.max(0)
    room = margin * np.where(high > low, high - low, 5)
    return tuple(zip(low - room, high + room))


def _grid(limits: Limits, resolution: int) -> tuple[np.ndarray, ...]:
    if not 2 <= resolution <= 2000:
        raise InputError(f"resolution must be from 2 to 2000 points a side, not {resolution}.")
    return np.meshgrid(*[np.linspace(low, high, resolution) for low, high in limits])
