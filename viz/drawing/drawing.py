"""`draw`: name the nodes, fold the graph to a readable size, write it in DOT, and lay it out."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from ...autograd import Array, InputError, Node, history, lend
from ...files import write_atomically
from ..names import Names, name_nodes
from ..pruning import prune
from ..running import to_draw
from .dot import Ids, Writer
from .faces.alarms import masked_nodes
from .faces.caption import notes
from .faces.shares import add_shares
from .fonts import with_font
from .layout import fit_to_cell, render, render_svgs
from .structure.folding import fold
from .structure.wrapping import SLIDE, wrapped
from .style import Style
from .themes import THEMES

Direction = Literal["LR", "TB"]

_SMALL = 40  # a picture of up to this many boxes has the local gradients on its arrows
_WIDE = 24  # up to this many ops in a row, a picture with numbers reads from left to right
_FLAT = 6  # the same for a picture of shapes, if it has no modules


class Drawing:
    """A picture of a graph, as it was when `draw` was called. It shows itself in a notebook.

    Attributes:
        dot: the picture in Graphviz's language. The same graph gives the same text.
        notes: what the picture leaves out, a sentence each.
        size: the number of boxes.
    """

    def __init__(self, dot: str, notes: list[str], size: int, ids: Mapping[Node, Ids]) -> None:
        self.dot, self.notes, self.size = dot, notes, size
        self._ids = {node.order: found for node, found in ids.items()}  # so the graph can be freed

    @cached_property
    def svg(self) -> str:
        """The picture as SVG text."""
        return with_font(render_svgs([self.dot])[0])

    @cached_property
    def png(self) -> bytes:
        """The picture as a PNG file's bytes, at 192 dots to the inch, or fewer if it is huge."""
        return render("png", self.dot)

    @cached_property
    def pdf(self) -> bytes:
        """The picture as a PDF file's bytes."""
        return render("pdf", self.dot)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the picture, in the format that the name ends in: .svg, .png, .pdf or .dot."""
        format = Path(path).suffix.lower().removeprefix(".")
        if format not in ("svg", "png", "pdf", "dot"):
            raise InputError(
                f"cannot save a drawing as {os.fspath(path)}. End the name in .svg, .png, .pdf "
                "or .dot."
            )
        return write_atomically(path, getattr(self, format))

    def ids(self, node: Node) -> Ids:
        """Where a node is in the SVG, for a page that lights it up."""
        return self._ids.get(node.order) or Ids()

    def _repr_svg_(self) -> str:
        return fit_to_cell(self.svg)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        # Jupyter shows no SVG in a notebook that was saved on another computer.
        points = re.search(r'width="([\d.]+)pt"', self._repr_svg_())
        return self.png, {"width": round(float(points[1]) * 96 / 72)} if points else {}

    def __repr__(self) -> str:
        return f"<Drawing of {self.size} boxes: .save('graph.svg') writes it>"


def draw(
    *tensors: Any,
    detail: Literal["ops", "named"] = "ops",
    wrt: Any = None,
    depth: int | None = None,
    max_nodes: int | None = None,
    values: bool = True,
    local_gradients: bool | None = None,
    direction: Direction | None = None,
    theme: Literal["light", "dark"] = "light",
    legend: bool = True,
) -> Drawing:
    """Draw the graph that led to `tensors`, with its values and, after `backward()`, gradients.

    Or pass a function or a module, ours or PyTorch's, and its inputs: `draw(model, x)`. It is run
    once and left as it was. If it returns a scalar, the gradients of that are shown.

    Args:
        detail: whether each op has a box, or only each variable that has a name.
        wrt: tensors, or their names. Only the chain to these is drawn.
        depth: how many levels of modules to open. 0 draws a model as one box, and 1 its layers.
            By default, as many as give a readable picture.
        max_nodes: fold only if there would be more boxes than this.
        values: if False, leave the numbers out, for a diagram of an architecture.
        local_gradients: whether to write them on the arrows. By default, in small graphs.
        direction: "LR" for left to right, or "TB" for top to bottom. By default, what suits, and
            a long chain wraps to fill a 16:9 slide.
        theme: "light" or "dark". Either has its own background, so it can be read on any page.
        legend: whether a key to the colours stands under the picture.

    >>> w, x = cg.tensor(2.0, requires_grad=True), cg.tensor(-1.0)
    >>> loss = (w * x - 1) ** 2
    >>> loss.backward()
    >>> cg.viz.draw(loss).svg.startswith("<svg")
    True
    """
    graph = to_draw(tensors)
    return draw_nodes(
        [x.node for x in graph.results],
        known=graph.names,
        gradients=graph.gradients,
        root_values={x.node: lend(x) for x in graph.results},
        detail=detail,
        wrt=wrt,
        depth=depth,
        max_nodes=max_nodes,
        values=values,
        local_gradients=local_gradients,
        direction=direction,
        theme=theme,
        legend=legend,
    )


def draw_nodes(
    roots: Sequence[Node],
    names: Names | None = None,
    *,
    known: Mapping[Node, str] | None = None,
    gradients: Mapping[Node, Array] | None = None,
    blanks: Collection[str] = (),
    forward_only: bool = False,
    every_entry: bool = False,
    prefix: str = "",
    root_values: Mapping[Node, Array] | None = None,
    room: tuple[float, float] = SLIDE,
    detail: str = "ops",
    wrt: Any = None,
    depth: int | None = None,
    max_nodes: int | None = None,
    values: bool = True,
    local_gradients: bool | None = None,
    direction: Direction | None = None,
    theme: str = "light",
    legend: bool = True,
) -> Drawing:
    """`draw`, for the stepper and for worksheets.

    Args:
        names: the names to use, so that a picture agrees with the formulas beside it.
        known: without `names`, those that some of the nodes are to have.
        gradients: the gradients to show, instead of those that the nodes hold.
        blanks: which of "values", "gradients" and "locals" to leave as empty boxes.
        forward_only: whether to leave out all that belongs to the backward pass.
        every_entry: whether to write out long arrays too.
        prefix: the start of each id in the SVG, so that two can share a page.
        root_values: the value of each root that is a leaf, which no op remembers.
        room: the width and height, in points, that a long chain wraps to fill.
    """
    check_count("depth", depth, 0)
    check_count("max_nodes", max_nodes, 3)
    check_choice("direction", direction, ["LR", "TB", None])
    check_choice("detail", detail, ["ops", "named"])
    check_choice("theme", theme, list(THEMES))

    nodes, given = history(*roots), names is not None
    names = names if names is not None else name_nodes(nodes, known)
    ends = dict.fromkeys(roots) | dict(root_values or {})
    if wrt is not None:
        twins, names = prune(nodes, names, roots, wrt)
        nodes, ends = list(twins.values()), {twins[node]: x for node, x in ends.items()}
        if gradients is not None:
            gradients = {twin: gradients.get(x) for x, twin in twins.items() if twin.requires_grad}
    picture = fold(nodes, ends, names, depth, max_nodes, named=detail == "named")

    numeric = values and 2 * sum(card.is_small for card in picture.cards) > len(picture.cards)
    if local_gradients is None:
        plain = values and all(unit.kind == "op" for unit in picture.units)
        most = _SMALL if numeric else _SMALL // 2 if plain else 0
        local_gradients = "locals" in blanks or picture.size <= most and not forward_only
    if direction is None:  # numbers read along a line, and layers are stacked
        length = max(picture.levels.values(), default=0)
        flat = not any(unit.calls for unit in picture.units)
        direction = "LR" if length <= (_WIDE if numeric else _FLAT if flat else 0) else "TB"
        picture = wrapped(picture, direction, values, room)
    style = Style(
        names=names,
        theme=THEMES[theme],
        values=values,
        gradients=gradients,
        blanks=blanks,
        all_names=given or local_gradients,
        prefix=prefix,
        legend=legend,
        direction=direction,
        local_gradients=local_gradients,
        forward_only=forward_only,
        every_entry=every_entry,
        masked=masked_nodes(nodes),
    )
    add_shares(picture, style)
    writer = Writer(picture, style)
    return Drawing(writer.source, notes(picture), picture.size, writer.ids)


def check_count(name: str, value: Any, least: int) -> None:
    """Refuse an option that is neither None nor a large enough whole number."""
    if value is not None and (not hasattr(value, "__index__") or value < least):
        raise InputError(f"{name} must be a whole number, {least} or more, but it is {value!r}.")


def check_choice(name: str, value: Any, choices: list[Any]) -> None:
    """Refuse an option that is none of the choices."""
    if value not in choices:
        raise InputError(f"{name} must be one of {choices}, but it is {value!r}.")
