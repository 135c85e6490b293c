"""Where each neuron and each edge's label stands, in points on a 16:9 slide.

The places depend on the network's shape alone, so nothing jumps about while its numbers change.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from .layers import Network

TOP = 52  # of the neurons: the titles stand above
MOST_ROWS = 8
_ROOMY = 105  # a row that is higher than this has room above and below its neuron
_MOST_LABELS = 12  # between two layers
_LEAST_GAP = 140  # between two layers. A deeper network makes the picture wider.


class Point(NamedTuple):
    """A place in the picture. y grows downwards."""

    x: float
    y: float

    def towards(self, other: Point, part: float) -> Point:
        return Point(self.x + part * (other.x - self.x), self.y + part * (other.y - self.y))


@dataclass(frozen=True)
class Column:
    """A layer's place. `gaps` are the heights at which neurons are left out."""

    x: float
    radius: float
    roomy: bool
    neurons: dict[int, Point]
    gaps: list[float]

    def small_print(self, neuron: int) -> tuple[Point, Point]:
        """Where a roomy neuron's bias and its δ stand."""
        x, y = self.neurons[neuron]
        above, below = y - self.radius - 13, y + self.radius + 13
        if len(self.neurons) != 2:
            return Point(x, above), Point(x, below)
        first = above - 19 if neuron == 0 else below
        return Point(x, first), Point(x, first + 19)


def place_columns(network: Network, width: float, bottom: float) -> tuple[list[Column], float]:
    """The columns, which reach down to `bottom`, and the width that they need, if that is more."""
    left, right = 50, 110 if network.loss is None else loss_distance(network) + 60
    gaps = len(network.layers) - 1
    gap = min(420, max(_LEAST_GAP, (width - left - right) / gaps))
    used = left + gap * gaps + right
    left += max(0, width - used) / 2
    columns = []
    for at, rows in enumerate(shown_neurons(network)):
        pitch = (bottom - TOP) / len(rows)
        radius = 40 if pitch > 135 else 33 if pitch > _ROOMY else 25
        if len(rows) == 2:  # each has its small print on the outer side
            pitch = min(260, bottom - TOP - 2 * (radius + 44))
        x, top = left + at * gap, (TOP + bottom - pitch * (len(rows) - 1)) / 2
        spots = [(neuron, top + row * pitch) for row, neuron in enumerate(rows)]
        neurons = {neuron: Point(x, y) for neuron, y in spots if neuron is not None}
        skipped = [y for neuron, y in spots if neuron is None]
        columns.append(Column(x, radius, pitch > _ROOMY, neurons, skipped))
    return columns, max(width, used)


def loss_distance(network: Network) -> float:
    """From the outputs to the middle of the loss."""
    return 140 if network.targets is None else 180


def shown_neurons(network: Network) -> list[list[int | None]]:
    """Each layer's rows, with None for a stretch that is left out. The right class never is."""
    label = network.targets if isinstance(network.targets, int) else None
    last = network.layers[-1]
    return [_rows(len(x.names), label if x is last else None) for x in network.layers]


def _rows(width: int, wanted: int | None) -> list[int | None]:
    if width <= MOST_ROWS:
        return list(range(width))
    if wanted is not None and MOST_ROWS - 2 <= wanted < width - 1:
        if wanted == width - 2:
            return [*range(MOST_ROWS - 3), None, wanted, width - 1]
        return [*range(MOST_ROWS - 4), None, wanted, None, width - 1]
    return [*range(MOST_ROWS - 2), None, width - 1]


@lru_cache(256)
def place_labels(
    edges: tuple[tuple[Point, Point], ...],
    width: float,
    height: float,
    margin: float,
    taken: tuple[Point, ...],
) -> list[Point] | None:
    """A spot on each edge for a label of this size, clear of the other labels and of the `margin`
    at either end, and of the small print at `taken`. It hides as few other edges as it can.
    None if there is no such layout."""
    if len(edges) > _MOST_LABELS:
        return None
    span = edges[0][1].x - edges[0][0].x
    least = (margin + width / 2) / span
    if least > 0.5:
        return None
    parts = [least + (1 - 2 * least) * step / 16 for step in range(17)]

    def hidden(spot: Point, part: float) -> int:
        reach = width / 2 / span
        ends = [[a.towards(b, part + side).y for side in (-reach, reach)] for a, b in edges]
        behind = sum(min(y) < spot.y + height / 2 and max(y) > spot.y - height / 2 for y in ends)
        # An edge that runs through the middle would seem to own the label.
        return behind + 2 * sum(abs(sum(y) / 2 - spot.y) < height / 2 for y in ends)

    def is_free(spot: Point) -> bool:
        return all(
            abs(spot.x - x) > width / 2 + 48 or abs(spot.y - y) > height / 2 + 9 for x, y in taken
        )

    choices = []
    for start, end in edges:
        spots = [(start.towards(end, part), part) for part in parts]
        spots = [(spot, part) for spot, part in spots if is_free(spot)]
        # Of equally clear spots, the best is near the neuron that the weight belongs to.
        liked = 0.5 if start.y == end.y or len({a for a, _ in edges}) == len(edges) else 0.75
        choices.append(sorted((hidden(x, part) + abs(part - liked), x) for x, part in spots))

    best: tuple[float, dict[int, Point]] | None = None
    by_slope = sorted(range(len(edges)), key=lambda at: abs(edges[at][0].y - edges[at][1].y))
    for order, flip in product((by_slope, list(range(len(edges)))), (1, -1)):
        placed, total = {}, 0.0
        for at in order[::flip]:
            for cost, spot in choices[at]:
                apart = (
                    abs(spot.x - x) > width + 3 or abs(spot.y - y) > height + 3
                    for x, y in placed.values()
                )
                if all(apart):
                    placed[at], total = spot, total + cost
                    break
        if len(placed) == len(edges) and (not best or total < best[0]):
            best = total, placed
    return best and [best[1][at] for at in range(len(edges))]
