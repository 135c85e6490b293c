"""`summary`: a table of a model's layers, the shapes that they put out, and their parameters."""

from contextlib import ExitStack
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from ...autograd import InputError
from ..either import is_module, is_tensor, modules_of, tensors_in
from ..inputs import as_input
from ..numbers import format_shape
from ..restoring import evaluating, has_weights

_HEADER = ("Layer", "Type", "Output shape", "Parameters")


@dataclass
class Layer:
    """One row. `parameters` counts those that no other row does, so the column adds up."""

    name: str
    kind: str
    depth: int
    shapes: list[tuple[int, ...]] | None = None  # of each tensor put out; None if it never ran
    parameters: int = 0
    calls: int = 0

    @property
    def cells(self) -> tuple[str, str, str, str]:
        shapes = "not run" if self.shapes is None else ", ".join(map(format_shape, self.shapes))
        repeats = f" × {self.calls:,}" if self.calls > 1 else ""
        count = f"{self.parameters:,}" if self.parameters else ""
        return "  " * max(self.depth - 1, 0) + self.name, self.kind + repeats, shapes, count


@dataclass(repr=False)
class Summary:
    """The layers in the order in which they ran. Print it, or let a notebook show it."""

    layers: list[Layer]
    parameters: int
    trainable: int
    bytes: int

    @property
    def _footer(self) -> str:
        size = f"{self.bytes / 1e6:.1f} MB" if self.bytes >= 1e5 else f"{self.bytes / 1e3:.1f} kB"
        trainable = "all" if self.trainable == self.parameters else f"{self.trainable:,}"
        return f"{self.parameters:,} parameters, {trainable} trainable, {size}"

    def __repr__(self) -> str:
        rows = [_HEADER, *[layer.cells for layer in self.layers]]
        a, b, c, d = (max(map(len, column)) for column in zip(*rows))
        header, *body = (f"{w:{a}}  {x:{b}}  {y:{c}}  {z:>{d}}".rstrip() for w, x, y, z in rows)
        return "\n".join([header, "─" * len(header), *body, "─" * len(header), self._footer])

    def _repr_html_(self) -> str:
        def row(cells: tuple[str, ...], tag: str) -> str:
            parts = [
                f'<{tag} style="text-align:{side};white-space:pre">{escape(cell)}</{tag}>'
                for cell, side in zip(cells, ["left", "left", "left", "right"])
            ]
            return f"<tr>{''.join(parts)}</tr>"

        body = "".join(row(layer.cells, "td") for layer in self.layers)
        return f"<table>{row(_HEADER, 'th')}{body}</table><p>{self._footer}</p>"


def summary(model: Any, input: Any, *more: Any, depth: int | None = None) -> Summary:
    """Run `model` once, in eval mode and with no gradients, and tabulate its layers.

    Args:
        model: a module, or a function that uses some: ours or PyTorch's.
        input: a tensor or an array, or a shape such as `(1, 3, 32, 32)`, the batch included.
        more: the model's further arguments, if it has any.
        depth: how many levels of modules to list. By default, all.

    >>> model = nn.Sequential(nn.Linear(4, 3), nn.ReLU())
    >>> table = cg.viz.summary(model, (2, 4))
    >>> table.parameters, table.layers[1].shapes
    (15, [(2, 3)])
    """
    tops = modules_of(model) if callable(model) and not is_tensor(model) else {}
    if not tops:
        raise InputError(
            f"summary takes an nn.Module, or a function of one, not this {type(model).__name__}."
        )
    if depth is not None and depth < 0:
        raise InputError(f"depth must be 0 or more, not {depth}.")
    rows: dict[Any, Layer] = {}
    for name, top in tops.items():
        for path, module in top.named_modules(prefix=name):
            level = path.count(".") + bool(path) - (not is_module(model))
            if depth is None or level <= depth:
                rows.setdefault(module, Layer(path or "(model)", type(module).__name__, level))
    ran = _run(model, [_as_input(x, model) for x in (input, *more)], rows)

    counted: set[Any] = set()
    for module, row in rows.items():
        own = set(module.parameters(recurse=row.depth == depth)) - counted
        own = set(filter(has_weights, own))
        row.parameters = sum(p.numel() for p in own)
        counted |= own
    idle = [row for row in rows.values() if row.parameters and not row.calls]
    return Summary(
        ran + idle,
        parameters=sum(p.numel() for p in counted),
        trainable=sum(p.numel() for p in counted if p.requires_grad),
        bytes=sum(p.numel() * p.element_size() for p in counted),
    )


def _run(model: Any, inputs: list[Any], rows: dict[Any, Layer]) -> list[Layer]:
    """Fill in the shapes, and return the rows in the order of their first calls."""
    ran: list[Layer] = []

    def enter(module: Any, _: Any) -> None:
        ran.extend([] if rows[module].calls else [rows[module]])
        rows[module].calls += 1

    def leave(module: Any, _: Any, output: Any) -> None:
        rows[module].shapes = [tuple(x.shape) for x in tensors_in(output)]

    with ExitStack() as afterwards, evaluating(model):
        for module in rows:
            afterwards.enter_context(module.register_forward_pre_hook(enter))
            afterwards.enter_context(module.register_forward_hook(leave))
        try:
            model(*inputs)
        except Exception as error:  # a misfit of shapes is why people ask for a summary
            stuck = [f"It failed in {row.name}." for row in ran if row.shapes is None][-1:]
            done = [f"{row.name} gave {row.cells[2]}." for row in ran if row.shapes is not None]
            error.add_note(" ".join(done[-2:] + stuck))
            raise
    return ran


def _as_input(x: Any, model: Any) -> Any:
    if isinstance(x, tuple | list) and x and all(type(size) is int for size in x):
        x = np.zeros(x)
    return as_input(x, model) if isinstance(x, np.ndarray) else x
