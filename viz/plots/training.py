"""How training is going: the loss over time, and the size of the gradient in each layer."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ...autograd import GradientError, InputError, ShapeError, history
from ..drawing.themes import THEMES
from ..either import is_module
from ..names import name_nodes
from ..numbers import format_number, norm
from ..running import loss_of, to_draw
from .canvas import MARKERS, axes, colour, numbers, verbatim

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ALARM = THEMES["light"].alarm
_DASHES = ["-", "--", "-.", ":"]
_MOST_LABELS = 24


def plot_losses(losses: Any, *, smooth: int = 1, log: bool = False, ax: Axes | None = None) -> Axes:
    """Loss curves. The step at which one first stops being finite is marked.

    Args:
        losses: a loss for each step, or `(step, loss)` pairs; or a dict of such, by label.
        smooth: draw the mean of this many steps, over the faint raw curve.
        log: give the loss a logarithmic axis.
    """
    if smooth < 1:
        raise InputError(f"smooth is a number of steps, 1 or more, not {smooth}.")
    curves = losses if isinstance(losses, Mapping) else {"loss": losses}
    points = {verbatim(label): _curve(label, curve) for label, curve in curves.items()}
    ax = axes(ax)
    earlier = len(ax.get_legend_handles_labels()[0])
    for number, (label, (steps, values)) in enumerate(points.items(), earlier):
        style: dict[str, Any] = {"color": colour(number), "marker": "." if len(steps) < 30 else ""}
        shown = values
        if 1 < smooth < len(values):
            ax.plot(steps, values, color=colour(number), alpha=0.25, linewidth=0.8)
            counts = np.minimum(np.arange(len(values)) + 1, smooth)
            shown = np.convolve(values, np.ones(smooth))[: len(values)] / counts
        ax.plot(steps, shown, linestyle=_DASHES[number % 4], label=label, **style)
        for at in np.flatnonzero(~np.isfinite(values))[:1].tolist():
            step = float(steps[at])
            ax.axvline(step, color=_ALARM, linestyle=":")
            note = f"{label}: {format_number(values[at], 3)} at step {step:g} "
            place = ax.get_xaxis_transform()
            ax.text(
                step,
                0.98,
                note,
                transform=place,
                color=_ALARM,
                rotation=90,
                va="top",
                ha="right",
            )
    ax.set(xlabel="step", ylabel="loss", yscale="log" if log else ax.get_yscale())
    ax.locator_params("x", integer=True)
    if isinstance(losses, Mapping):
        ax.legend(edgecolor="none")
    return ax


def _curve(label: str, curve: Any) -> tuple[np.ndarray, np.ndarray]:
    points = numbers(curve)
    if points.ndim == 2 and points.shape[1] == 2:
        return points[:, 0], points[:, 1]
    if not points.ndim or not points.size or points.size != len(points):
        raise ShapeError(
            f"{label} has shape {points.shape}. Pass a list with one loss for each step, or of "
            '(step, loss) pairs; for several curves, a dict: {"train": ..., "test": ...}.'
        )
    return np.arange(len(points)), points.ravel()


def plot_gradients(
    model: Any, *inputs: Any, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """The size of each layer's gradient after `backward()`: its root mean square, on a log axis.

    A gradient that is zero, missing or not finite has no place on that axis, so it is written
    in words. To compare models, call this for each with the same `ax` and a `label`.

    `model` may also be a function that returns a loss, followed by its inputs. No `.grad` is then
    needed, and none changes.
    """
    layers: dict[str, list[Any]] = {}
    for name, gradient in _gradients(model, inputs).items():
        layers.setdefault(name.rpartition(".")[0] or name, []).append(gradient)
    sizes = [_root_mean_square(gradients) for gradients in layers.values()]
    if all(size is None for size in sizes):
        raise GradientError(
            "the model has no gradients. Plot after backward(), before zero_grad()."
        )

    ax = axes(ax)
    number = len(ax.lines)
    heights = [size if size and math.isfinite(size) else np.nan for size in sizes]
    ax.plot(
        heights, color=colour(number), marker=MARKERS[number % 10], label=label and verbatim(label)
    )
    if not np.isnan(heights).all():
        ax.set_yscale("log")
    for place in np.flatnonzero(np.isnan(heights)).tolist():
        word = "no gradient" if sizes[place] is None else format_number(sizes[place], 3)
        ax.text(
            place,
            0.02,
            word,
            transform=ax.get_xaxis_transform(),
            color=_ALARM,
            rotation=90,
            ha="center",
        )
    every = math.ceil(len(layers) / _MOST_LABELS)
    names = [verbatim(name) for name in layers][::every]
    slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if len("".join(names)) > 40 else {}
    ax.set_xticks(range(0, len(layers), every), names, **slant)
    ax.set_xlim(-0.5, max(len(line.get_xydata()) for line in ax.lines) - 0.5)  # pyright: ignore
    ax.set(xlabel="layer, from input to output", ylabel="gradient (root mean square)")
    ax.grid(axis="y", alpha=0.3)
    if label:
        ax.legend(edgecolor="none")
    return ax


def _gradients(model: Any, inputs: tuple[Any, ...]) -> dict[str, Any]:
    """Each parameter's gradient, or None, by its name."""
    if is_module(model) and not inputs:
        return {name: p.grad for name, p in model.named_parameters() if p.requires_grad}
    if not callable(model):
        raise InputError(
            f"plot_gradients takes an nn.Module or a function, not a {type(model).__name__}."
        )
    results, known, gradients = to_draw([model, *inputs])
    if not gradients:
        raise GradientError(
            "plot_gradients needs a loss to go back from. Pass a function that returns one, as in "
            "plot_gradients(lambda: loss_fn(model(x), y))."
        )
    nodes = history(loss_of(results).node)
    names = name_nodes(nodes, known)
    leaves = [x for node in nodes for x in node.parents if x and x.requires_grad and not x.op]
    return {names[node]: gradients.get(node) for node in leaves}


def _root_mean_square(gradients: list[Any]) -> float | None:
    arrays = [numbers(gradient) for gradient in gradients if gradient is not None]
    if not arrays:
        return None
    return math.hypot(*map(norm, arrays)) / math.sqrt(sum(x.size for x in arrays) or 1)
