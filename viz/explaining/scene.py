"""The picture beside the steps, and what each step lights up and reveals in it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from xml.etree import ElementTree

from ...autograd import Array, Node, shape_of
from ..drawing import Drawing, draw_nodes
from ..drawing.finished import FinishedDrawing
from ..drawing.layout import size_of
from ..drawing.structure.wrapping import SLIDE
from ..drawing.themes import THEMES
from ..network.layers import Network
from ..network.painting import Painter
from .step import Marks, Step
from .story import Story

FOLDED = "gradients in "  # before a box's id, this stands for the gradients that are written in it
_MOST_BOXES = 300  # a graph that is told op by op is drawn op by op
_LOW = 380  # points: the height of a picture that leaves room for a formula on its slide
_NARROW = 772  # the width of a network that shares the screen with the steps
_ABOVE = 1230, 396  # the largest picture that a projector shows whole, above a step
_FEW_OPS = 16  # more would not fit there
_THEME = THEMES["light"]


class Scene:
    """A graph or a network, and all the `steps` that are told of it."""

    def __init__(
        self, story: Story, gradients: Mapping[Node, Array], network: Network | None
    ) -> None:
        self.story, self.gradients, self.network = story, gradients, network
        self.steps: Sequence[Step] = ()

    def for_the_screen(self, *, overview: bool) -> tuple[Drawing, bool]:
        """The stepper's picture, and whether it stands above the step rather than beside it.

        A circuit of scalars does if it can then be seen whole, as its steps are only a few lines.
        """
        story = self.story
        is_circuit = story.length <= _FEW_OPS and not any(map(shape_of, story.values.values()))
        if overview or (is_circuit and not self.network):
            width, height = size_of((drawing := self._flat).svg)
            is_low = width > 2.2 * height
            if overview or (is_low and width <= _ABOVE[0] and height <= _ABOVE[1]):
                return drawing, is_low
        return self._draw(upright=True), False

    @cached_property
    def _flat(self) -> Drawing:
        return self._draw(upright=False)

    def _draw(self, *, upright: bool) -> Drawing:
        """The picture with all its numbers: `upright` beside the steps, or else above a formula."""
        if network := self.network:
            paint = partial(Painter, network, _THEME, legend=False, stepwise=True)
            few = max(len(layer.names) for layer in network.layers) <= 3
            wide = paint(size=(SLIDE[0], _LOW if few and not upright else SLIDE[1]))
            narrow = paint(size=(_NARROW, SLIDE[1])) if upright else wide
            has_all = narrow.svg.count("<text") >= wide.svg.count("<text")
            return (narrow if has_all else wide).drawing()
        story = self.story
        return draw_nodes(
            [story.root],
            story.names,
            gradients=self.gradients,
            root_values={story.root: story.values[story.root]},
            max_nodes=None if story.too_long else _MOST_BOXES,
            direction="TB" if upright else None,
            legend=False,
            detail=story.detail,
            room=(SLIDE[0], _LOW),
        )

    def marks(self, step: Step, drawing: Drawing) -> Marks:
        """What the step does to a picture of this scene."""
        if step.marks is not None:  # not every neuron has a bias, nor every edge a label
            present = set(re.findall(r' id="([^"]*)"', drawing.svg))
            return Marks(*(tuple(id for id in ids if id in present) for ids in step.marks))
        found = {id for node in step.nodes for id in drawing.ids(node).box}
        path: set[str] = set()
        shows: list[str] = []
        if step.kind == "forward":
            shows += [id for node in step.nodes for id in drawing.ids(node).value]
        elif step.kind in ("start", "backward", "sum", "hook") and step.complete:
            shows += [id for node in step.nodes for id in drawing.ids(node).gradient]
        for node in step.through:
            ids, inputs = drawing.ids(node), _inputs(step, node)
            path.update(ids.op, ids.result, *(ids.edges.get(at, ()) for at in inputs))
            sources = filter(None, node.parents) if step.is_forward else [node]
            path.update(id for source in sources for id in drawing.ids(source).box)
            if step.kind == "backward":
                shows += [id for at in inputs for id in ids.locals.get(at, ())]
                shows += [FOLDED + id for id in ids.op]
        return Marks(tuple(sorted(found)), tuple(sorted(path - found)), tuple(shows))

    def appearances(self, drawing: Drawing) -> dict[str, int]:
        """Each number's id, and the step that finds it. The last to name it counts."""
        return {id: x.number for x in self.steps for id in self.marks(x, drawing).shows}

    @cached_property
    def _appearances_on_slides(self) -> dict[str, int]:
        return self.appearances(self._flat)

    def picture(self, step: Step) -> FinishedDrawing:
        """The picture at a step. The numbers that later steps find are not in it at all."""
        drawing, appearances = self._flat, self._appearances_on_slides
        found, path, _ = self.marks(step, drawing)
        root = ElementTree.fromstring(re.sub(r"<style>.*?</style>| xmlns=\S+", "", drawing.svg))
        colour = _THEME.input[1] if step.is_forward else _THEME.gradient
        for group in list(root.iter("g")):
            id, classes = group.get("id", ""), group.get("class", "").split()
            if appearances.get(id, 0) > step.number:
                group[:] = []
            if appearances.get(FOLDED + id, 0) > step.number:
                for text in group.iterfind(f".//text[@fill='{_THEME.gradient}']"):
                    text.text = ""
            if id in found or id in path:
                _light(group, classes, colour, 4 if id in found else 2.4)
            elif {"node", "edge"} & set(classes) and step.kind not in ("given", "result", "change"):
                _dim(group)
        root.set("xmlns", "http://www.w3.org/2000/svg")
        return FinishedDrawing(ElementTree.tostring(root, "unicode"), drawing.notes, drawing.size)


def _inputs(step: Step, node: Node) -> Iterable[int]:
    """The positions of the op's inputs that the step is about."""
    if step.position is not None:
        return [step.position]
    everything = step.is_forward or len(step.nodes) > 1
    return [at for at, parent in enumerate(node.parents) if everything or parent in step.nodes]


def _light(group: ElementTree.Element, classes: list[str], colour: str, width: float) -> None:
    outlines = (
        group[:1] if "node" in classes else [x for x in group if x.tag in ("path", "polygon")]
    )
    for shape in outlines:
        shape.attrib |= {"stroke": colour, "stroke-width": str(width)}
        if "op" in classes:
            shape.set("fill", colour)


def _dim(group: ElementTree.Element) -> None:
    """Lines fade, but numbers stay easy to read, and what lies behind a box stays hidden."""
    for shape in group.iter():
        shape.set("stroke-opacity", "0.35")
        if shape.tag == "text" or "op" in group.get("class", "").split():
            shape.set("fill-opacity", "0.65")
