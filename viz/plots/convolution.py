"""A kernel's window, stepping over a small input: forward to fill the output, and then backward,
where each entry of the upstream gradient adds to the gradients of the kernel and of the input."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...autograd import InputError, ShapeError, enable_grad, grad, tensor
from ...nn.functional.convolution import conv2d
from ..drawing.themes import THEMES
from ..numbers import format_number
from .canvas import axes, numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LARGEST = 10  # entries a side, with the padding
_THEME = THEMES["light"]
_GAP = 1.4  # between two grids, in cells


class Grid(NamedTuple):
    """One table of numbers. NaN leaves a cell empty."""

    title: str
    entries: np.ndarray
    lit: tuple[slice, slice] | None  # the cells that this step uses
    ink: str = _THEME.ink
    border: int = 0  # of padding


def plot_convolution(
    x: Any,
    kernel: Any,
    step: int = 0,
    *,
    backward: bool = False,
    upstream: Any = None,
    stride: int = 1,
    padding: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """One step of a convolution, with the numbers that the engine computes.

    Args:
        x: the input: a matrix of up to 10 entries a side, its padding included.
        kernel: a smaller matrix. As in `conv2d`, it is not flipped.
        step: which window, counted from 0 along the rows.
        backward: show the gradients, as far as they have been added up at this step.
        upstream: the gradient of the output. By default 1, 2, 3 and so on, to tell steps apart.
    """
    sliding = _Sliding(x, kernel, upstream, stride, padding)
    if not -sliding.y.size <= step < sliding.y.size:
        raise InputError(f"the steps run from 0 to {sliding.y.size - 1}. There is no step {step}.")
    ax = ax or _whole_figure(sliding.inches(backward))
    sliding.paint(ax, step % sliding.y.size, backward)
    return ax


def animate_convolution(
    x: Any, kernel: Any, *, upstream: Any = None, stride: int = 1, padding: int = 0
) -> Any:
    """Every step of `plot_convolution`, forward and then backward, as a matplotlib animation.

    A notebook shows it with buttons for stepping. `.save("conv.gif", writer="pillow")` writes a
    GIF, and `.to_jshtml()` gives the text of a page.
    """
    sliding = _Sliding(x, kernel, upstream, stride, padding)
    ax = _whole_figure(sliding.inches(backward=True))
    from matplotlib import animation, pyplot

    def show(frame: int) -> list[Any]:
        ax.clear()
        sliding.paint(ax, frame % sliding.y.size, frame >= sliding.y.size, rows=2)
        return []

    class Steps(animation.FuncAnimation):
        def _repr_html_(self) -> str:
            return self.to_jshtml()

    figure: Any = ax.figure
    pyplot.close(figure)  # or a notebook would show a still picture as well
    return Steps(figure, show, 2 * sliding.y.size, interval=1200)


def _whole_figure(inches: tuple[float, float]) -> Axes:
    """Axes that stay put, so that the type can be sized to the cells and no frame shifts."""
    ax: Any = axes(None, inches)
    ax.figure.set_layout_engine("none")
    ax.set_position((0.02, 0.02, 0.96, 0.96))
    return ax


class _Sliding:
    def __init__(self, x: Any, kernel: Any, upstream: Any, stride: int, padding: int) -> None:
        if not (isinstance(stride, int) and isinstance(padding, int) and stride > 0 <= padding):
            raise InputError("stride is one whole number from 1 up, and padding one from 0 up.")
        x, self.w = _matrix(x, "the input"), _matrix(kernel, "the kernel")
        if max(x.shape) + 2 * padding > LARGEST:
            raise ShapeError(f"over {LARGEST} entries a side cannot be read. Slice the input.")
        self.x, self.stride, self.padding = np.pad(x, padding), stride, padding
        with enable_grad():
            self.leaves = [tensor(a, requires_grad=True) for a in (self.x, self.w)]
            self.out = conv2d(*[a[None, None] for a in self.leaves], stride=stride)[0, 0]
        self.y = numbers(self.out)
        self.order = np.arange(self.y.size).reshape(self.y.shape)
        self.dy = self.order + 1.0 if upstream is None else _matrix(upstream, "upstream")
        if self.dy.shape != self.y.shape:
            raise ShapeError(f"upstream has shape {self.dy.shape}, but the output {self.y.shape}.")

    def extent(self, rows: int) -> tuple[float, float]:
        """The width and the height of the picture, in cells."""
        width = self.x.shape[1] + self.w.shape[1] + self.y.shape[1] + 2 * _GAP
        return max(width, 12.0), rows * (len(self.x) + 1.2) + 2.4

    def inches(self, backward: bool) -> tuple[float, float]:
        width, height = self.extent(1 + backward)
        return 0.5 * width + 0.3, 0.5 * height + 0.3

    def paint(self, ax: Axes, step: int, backward: bool, rows: int = 1) -> None:
        i, j = divmod(step, self.y.shape[1])
        (height, width), top, left = self.w.shape, i * self.stride, j * self.stride
        window, cell = np.s_[top : top + height, left : left + width], np.s_[i : i + 1, j : j + 1]
        whole, reached = np.s_[0:height, 0:width], self.order <= step
        y = self.y if backward else np.where(reached, self.y, np.nan)
        grids = [
            Grid("input x", self.x, window, border=self.padding),
            Grid("kernel w", self.w, whole),
            Grid("output y", y, None if backward else cell),
        ]
        if backward:
            dx, dw = grad(self.out, self.leaves, [self.dy * reached], retain_graph=True)
            so_far, ink = "" if reached.all() else " so far", _THEME.gradient
            grids += [
                Grid(f"∂L/∂x{so_far}", numbers(dx), window, ink, self.padding),
                Grid(f"∂L/∂w{so_far}", numbers(dw), whole, ink),
                Grid("∂L/∂y", self.dy, cell, ink),
            ]
            share = _factor(self.dy[i, j])
            caption = f"window of ∂L/∂x += {share} · w        ∂L/∂w += {share} · window of x"
        else:
            terms = [f"{_factor(a)}·{_factor(b)}" for a, b in zip(self.x[window].flat, self.w.flat)]
            lines = [" + ".join(terms[at : at + 5]) for at in range(0, len(terms), 5)]
            total = "\n+ ".join(lines) if len(lines) <= 2 else "sum(window of x ⊙ w)"
            caption = f"y[{i}, {j}] = {total} = {format_number(self.y[i, j], 3)}"
        heading = f"{'Backward' if backward else 'Forward'}, window {step + 1} of {self.y.size}"
        self._arrange(ax, grids, heading, caption, max(rows, len(grids) // 3))

    def _arrange(self, ax: Axes, grids: list[Grid], heading: str, caption: str, rows: int) -> None:
        width, height = self.extent(rows)
        ax.set(xlim=(-0.1, width + 0.1), ylim=(height, 0), aspect="equal")
        ax.set_axis_off()
        box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)  # pyright: ignore
        points = 0.34 * min(box.width / width, box.height / height) * 72 / ax.figure.dpi
        widths = [grid.entries.shape[1] for grid in grids[:3]]
        lefts = np.cumsum([(width - sum(widths)) / 2 - _GAP, widths[0] + _GAP, widths[1] + _GAP])
        band = len(self.x) + 1.2
        for number, grid in enumerate(grids):
            top = 1.9 + number // 3 * band + (len(self.x) - len(grid.entries)) / 2
            _paint_grid(ax, grid, lefts[number % 3], top, points)
        centred: dict[str, Any] = {"ha": "center", "va": "center", "color": _THEME.ink}
        for left, sign in zip(lefts[1:], "∗="):
            ax.text(left - _GAP / 2, 1.9 + len(self.x) / 2, sign, size=1.5 * points, **centred)
        ax.text(width / 2, 0.4, heading, size=1.2 * points, weight="bold", **centred)
        size = points * min(1, 5 * width / len(caption.splitlines()[0]))
        ax.text(width / 2, 1.6 + len(grids) // 3 * band, caption, size=size, **centred)


def _paint_grid(ax: Axes, grid: Grid, left: float, top: float, points: float) -> None:
    from matplotlib.patches import Rectangle

    height, width = grid.entries.shape
    lit = np.zeros((height, width), bool)
    fill, edge = _THEME.input if grid.ink == _THEME.ink else _THEME.parameter
    if grid.lit:
        lit[grid.lit], (rows, columns) = True, grid.lit
        corner, size = (left + columns.start, top + rows.start), lit[grid.lit].shape[::-1]
        ax.add_patch(Rectangle(corner, *size, fill=False, edgecolor=edge, linewidth=2.2, zorder=2))
    for (i, j), entry in np.ndenumerate(grid.entries):
        padded = min(i, j, height - 1 - i, width - 1 - j) < grid.border
        paper = fill if lit[i, j] else _THEME.panels[1] if padded else _THEME.paper
        ax.add_patch(Rectangle((left + j, top + i), 1, 1, facecolor=paper, edgecolor=_THEME.rule))
        if not np.isnan(entry):
            text = format_number(entry, 3)
            ink, size = _THEME.line if padded else grid.ink, points * min(1, 4 / len(text))
            ax.text(
                left + j + 0.5, top + i + 0.53, text, color=ink, size=size, ha="center", va="center"
            )
    ax.text(left + width / 2, top - 0.22, grid.title, color=grid.ink, size=points, ha="center")


def _matrix(data: Any, what: str) -> np.ndarray:
    array = np.atleast_2d(numbers(data))
    if array.size != array.shape[-2] * array.shape[-1] or not np.isfinite(array).all():
        raise ShapeError(
            f"{what} must be one matrix of finite numbers; its shape is {array.shape}."
        )
    return array.reshape(array.shape[-2:])


def _factor(x: float) -> str:
    return f"({format_number(x, 3)})" if x < 0 else format_number(x, 3)
