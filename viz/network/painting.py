"""Writing a network as SVG. It needs no Graphviz, and is quick enough to redraw at every drag."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from ...autograd import Array
from ..drawing import Drawing
from ..drawing.finished import FinishedDrawing
from ..drawing.fonts import FAMILY, svg_text, text_width
from ..drawing.structure.wrapping import SLIDE
from ..drawing.themes import Theme
from ..numbers import format_number
from .layers import Layer, Network, Parameters
from .placing import TOP, Point, loss_distance, place_columns, place_labels
from .shapes import LINE, SMALL, Words, group, part_id, pill, tag, width_of, words_at

_NUMBER = 58  # the room for a number such as −0.1234


class Painter:
    """Paints one network. `svg` is the picture without its font, and `notes` what it leaves out."""

    def __init__(
        self,
        network: Network,
        theme: Theme,
        *,
        legend: bool = True,
        stepwise: bool = False,
        size: tuple[int, int] = SLIDE,
    ) -> None:
        self.network, self.theme, self.layers = network, theme, network.layers
        self.stepwise = stepwise  # whether the numbers will be revealed one after another
        self.pill = partial(pill, theme.paper)
        self.notes: list[str] = []
        width, height = size
        self.bottom = height - (44 if legend or network.examples > 1 else 8)
        self.columns, width = place_columns(network, width, self.bottom)
        self.said: set[str] = set()  # the kinds of thing that the key must explain
        weights = np.abs(np.hstack([x.weights.values.ravel() for x in self.layers]))
        self.largest = max(weights[np.isfinite(weights)].max(initial=0), 1e-30)

        depths = range(len(self.layers))
        body = [line for at in depths[1:] for line in self._edges(at)]
        body += self._loss() if network.loss is not None else []
        body += [label for at in depths[1:] for label in self._labels(at)]
        body += [shape for at in depths for shape in self._column(at)]
        if network.examples > 1:
            note = f"Example {network.example + 1} of {network.examples}."
            whole = " The loss and the gradients of the weights are those of the whole batch."
            self.notes.insert(0, note + whole * (network.loss is not None))
        lines = [self._key()] * legend + [
            [(note, theme.faint, "")] for note in self.notes[:1] if legend or network.examples > 1
        ]
        for row, line in enumerate(lines):
            y = (self.bottom + height) / 2 + LINE * (row - (len(lines) - 1) / 2)
            body.append(words_at(line, Point(width / 2, y)))
        self.svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}pt" height="{height}pt" '
            f'viewBox="0 0 {width:.0f} {height}" role="img" aria-label="A neural network" '
            'class="network" '
            f'font-family="{FAMILY}" text-rendering="geometricPrecision" '
            'style="max-width:100%;height:auto">\n'
            + "\n".join([tag("rect", width="100%", height="100%", fill=theme.paper), *body])
            + "\n</svg>\n"
        )

    def drawing(self) -> Drawing:
        """The picture, with its font."""
        return FinishedDrawing(self.svg, self.notes, sum(len(x.neurons) for x in self.columns))

    def _links(self, at: int) -> list[tuple[int, int, Point, Point]]:
        """Each edge into a layer: its neuron, its source, and its two ends."""
        return [
            (neuron, source, start, end)
            for neuron, end in self.columns[at].neurons.items()
            for source, start in self.columns[at - 1].neurons.items()
            if self.layers[at].weights.present[neuron, source]
        ]

    def _edges(self, at: int) -> Iterator[str]:
        layer, before, links = self.layers[at], self.layers[at - 1], self._links(at)
        widest = 9 if len(links) <= 6 else 6 if len(links) <= 16 else 3.5
        for neuron, source, start, end in links:
            weight = layer.weights.values[neuron, source]
            size = abs(weight) / self.largest if np.isfinite(weight) else 1
            look = {"stroke": self._sign(weight), "stroke_width": 0.6 + size * (widest - 0.6)}
            look["opacity"] = 0.8 if len(links) <= 16 else 0.3 + 0.5 * size
            if layer.blocks(neuron) or (before.blocks(source) and not before.values[source]):
                look |= {"stroke": self.theme.line, "stroke_dasharray": "7 6", "opacity": 0.5}
                look["stroke_width"] = min(2.5, look["stroke_width"])
            line = tag("line", x1=start.x, y1=start.y, x2=end.x, y2=end.y, **look)
            yield group(part_id(at, neuron, f"in{source}"), "edge", line)

    def _labels(self, at: int) -> Iterator[str]:
        """The weights on the edges, with as much beside them as there is room for."""
        weights, links = self.layers[at].weights, self._links(at)
        ends = tuple((start, end) for _, _, start, end in links)
        pair = self.columns[at - 1 : at + 1]
        margin = max(x.radius + (8 if x.roomy else 14) for x in pair)
        if at > 1 and not pair[0].roomy and self.network.loss is not None:
            margin += 60  # the δ stands beside its neuron
        name = max((text_width(f"{x} = ", SMALL) for x in weights.names.values()), default=0)
        roomy = [x for x in pair[at == 1 :] if x.roomy]
        taken = tuple(spot for x in roomy for n in x.neurons for spot in x.small_print(n))
        moves, learns = not np.isnan(weights.updated).all(), bool(weights.learns.any())
        beside = moves and not self.stepwise
        if moves:  # a bias with its new value is wider
            biases = [x.small_print(n)[0] for x in roomy if len(x.neurons) < 3 for n in x.neurons]
            shifts = (_NUMBER,) if self.stepwise else (-_NUMBER / 2, _NUMBER / 2)
            taken += tuple(Point(x + shift, y) for x, y in biases for shift in shifts)
        for named, moved, gradient in product((True, False), (beside, False), (learns, False)):
            if named and not (name and (moved, gradient) == (beside, learns)):
                continue
            width = max(8 + named * name + _NUMBER * (1 + moved), 88 * gradient)
            if spots := place_labels(ends, width, 6 + LINE * (1 + gradient), margin, taken):
                break
        else:
            self.notes.append(f"The weights into layer {at} are too many to write.")
            return
        if (moved, gradient) != (beside, learns):
            self.notes.append(f"The edges into layer {at} have no room for all their numbers.")
        for (neuron, source, _, _), spot in zip(links, spots):
            id, place = part_id(at, neuron, f"in{source}-label"), (neuron, source)
            value, *new = self._parameter(weights, place, id, moves)
            label = named and weights.names.get(place)
            first = [(f"{label} = ", self.theme.faint, "")] if label else []
            second = self._gradient(weights, place, id) if gradient else []
            lines = [[*first, value, *new * moved], second]
            least = max((width_of([words]) for words in new), default=0)
            shapes = [self.pill(lines, spot, self._sign(weights.values[place]), least=least)]
            if self.stepwise and new and second:  # when its step comes, it covers the gradient
                words, colour, own_id = new[0]
                cover = [[(words.strip(), colour, "")]]
                below, least = Point(spot.x, spot.y + LINE / 2), width_of(second)
                shapes.append(group(own_id, "", self.pill(cover, below, least=least)))
            yield group(id, "edge", *shapes)

    def _parameter(self, of: Parameters, place: Any, id: str, moved: bool) -> list[Words]:
        words = [self._number("", of.values[place], self.theme.ink)]
        if moved and of.learns[place] and self.network.descent:
            self.said.add("update")
            words.append(self._number(" → ", of.updated[place], self.theme.local, f"{id}-updated"))
        return words

    def _gradient(self, of: Parameters, place: Any, id: str) -> list[Words]:
        if not of.learns[place]:
            return []
        self.said.add("gradient")
        return [self._number("∂ ", of.gradients[place], self.theme.gradient, f"{id}-grad")]

    def _column(self, at: int) -> Iterator[str]:
        layer, column, theme = self.layers[at], self.columns[at], self.theme
        title = "input" if at == 0 else "output" if at == len(self.layers) - 1 else "hidden"
        functions = set(layer.activations) - {"", "f"}
        extra = [*functions][: len(functions) == 1] + [f"{len(layer.names):,}"] * bool(column.gaps)
        yield svg_text(title, column.x, 20, 16, theme.ink, bold=True)
        yield svg_text(" · ".join(extra), column.x, 39, SMALL, theme.faint) if extra else ""
        for y in column.gaps:
            for step in (-10, 0, 10):
                yield tag("circle", cx=column.x, cy=y + step, r=2.2, fill=theme.faint)
        if column.gaps:
            shown = f"{len(column.neurons)} of the {len(layer.names):,}"
            self.notes.append(f"Layer {at} shows {shown} neurons.")
        for neuron, centre in column.neurons.items():
            yield group(part_id(at, neuron), "node", *self._neuron(at, layer, neuron, centre))

    def _neuron(self, at: int, layer: Layer, neuron: int, centre: Point) -> Iterator[str]:
        column, theme, (x, y) = self.columns[at], self.theme, centre
        radius, blocks = column.radius, layer.blocks(neuron)
        fill, outline = theme.input if at == 0 else (theme.panels[0], theme.op[1])
        yield tag("circle", cx=x, cy=y, r=radius, fill=fill, stroke=outline, stroke_width=2.2)
        if blocks:
            self.said.add("blocked")
            bar = {"x": x - radius - 12, "y": y - 0.7 * radius, "width": 7, "height": 1.4 * radius}
            shape = tag("rect", **bar, rx=3, fill=theme.gradient, stroke=theme.paper)
            yield group(part_id(at, neuron, "blocked"), "", shape)
        if column.roomy:
            yield svg_text(layer.names[neuron], x, y - 0.42 * radius, SMALL + 1, theme.faint)
        words, colour, _ = self._number("", layer.values[neuron], theme.ink)
        size = 18 if radius > 35 else 15 if column.roomy else SMALL
        for digits in (4, 3, 2, 1):  # first smaller, and then shorter, until it fits
            if text_width(words, size, bold=column.roomy) > 2 * radius - 8 + 4 * (size == SMALL):
                size = max(SMALL, size - 3)
                words = format_number(layer.values[neuron], digits)
        value = svg_text(words, x, y + 0.2 * radius * column.roomy, size, colour, bold=column.roomy)
        yield group(part_id(at, neuron, "value"), "", value)

        if layer.deltas is not None:
            self.said.add("delta")
            delta = self._number("δ ", layer.deltas[neuron], theme.gradient)
            if column.roomy:
                shape = self.pill(
                    [[delta]], column.small_print(neuron)[1], size=SMALL + (radius > 35)
                )
            else:
                shape = self.pill([[delta]], Point(x + radius + 7 + width_of([delta]) / 2, y))
            yield group(part_id(at, neuron, "delta"), "", shape)
        if at and column.roomy and layer.biases.present[neuron, 0]:
            id, place, tall = part_id(at, neuron, "bias"), (neuron, 0), len(column.neurons) < 3
            name = layer.biases.names.get(place, "b")
            line = [
                (f"{name} = ", theme.faint, ""),
                *self._parameter(layer.biases, place, id, tall),
            ]
            spot = column.small_print(neuron)[0]
            yield self.pill([line], Point(spot.x + self.stepwise * width_of(line[2:]) / 2, spot.y))

    def _loss(self) -> Iterator[str]:
        network, theme, last = self.network, self.theme, self.columns[-1]
        centre = Point(last.x + loss_distance(network), (TOP + self.bottom) / 2)
        labels = []
        for neuron, start in last.neurons.items():
            ends = {"x1": start.x, "y1": start.y, "x2": centre.x, "y2": centre.y}
            line = tag("line", **ends, stroke=theme.line, stroke_width=1.2, opacity=0.7)
            yield group(f"loss-in{neuron}", "edge", line)
            if isinstance(network.targets, int):
                words = "label" * (neuron == network.targets)
            elif network.targets is not None and last.roomy:
                words = f"y = {format_number(network.targets[neuron])}"
            else:
                continue
            spot = start.towards(centre, 0.5) if last.roomy else Point(start.x + 128, start.y)
            labels += [self.pill([[(words, theme.ink, "")]], spot, theme.input[1])] if words else []
        lines = [(network.loss_name[:10], SMALL + 1, theme.faint, "")]
        lines.append((format_number(network.loss, 4), 20, theme.ink, "loss-value"))
        if descent := network.descent:
            lines.append((f"→ {format_number(descent.next_loss, 4)}", 16, theme.local, "loss-next"))
        lines = [  # a long number is set smaller, or the box would cover a target
            (words, max(SMALL, min(size, 80 // text_width(words, 1, bold=True))), colour, id)
            for words, size, colour, id in lines
        ]
        width = 20 + max(64, *(text_width(words, size, bold=True) for words, size, _, _ in lines))
        height, x = 16 + 23 * len(lines), centre.x
        box = {"x": x - width / 2, "y": centre.y - height / 2, "width": width, "height": height}
        shapes = [
            tag("rect", **box, rx=12, fill=theme.fold[0], stroke=theme.fold[1], stroke_width=2)
        ]
        for row, (words, size, colour, id) in enumerate(lines):
            y = centre.y + 23 * (row - (len(lines) - 1) / 2)
            shapes.append(group(id, "", svg_text(words, x, y, size, colour, bold=row > 0)))
        yield from [group("loss", "node", *shapes), *labels]
        yield svg_text("loss", x, 20, 16, theme.ink, bold=True)

    def _key(self) -> list[Words]:
        theme, top, descent = self.theme, self.network.loss_name[:10], self.network.descent
        key = [("w > 0", self._sign(1), ""), ("w < 0", self._sign(-1), "")]
        key.append(("width: size of w", theme.faint, ""))
        meanings = {
            "gradient": (f"∂ = ∂{top}/∂w", theme.gradient),
            "delta": (f"δ = ∂{top}/∂z", theme.gradient),
            "blocked": ("bar: no gradient passes", theme.gradient),
            "update": (f"→ after a step with η = {descent and descent.lr or 0:g}", theme.local),
        }
        key += [(*meaning, "") for kind, meaning in meanings.items() if kind in self.said]
        return [piece for words in key for piece in ((" " * 6, theme.faint, ""), words)][1:]

    def _sign(self, weight: float) -> str:
        if not np.isfinite(weight):
            return self.theme.alarm
        return self.theme.parameter[1] if weight < 0 else self.theme.input[1]

    def _number(self, before: str, number: Array, colour: str, id: str = "") -> Words:
        colour = colour if np.isfinite(number) else self.theme.alarm
        return before + format_number(number), colour, id
