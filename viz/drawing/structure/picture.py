"""What stands in a picture: a box for each unit, a card for each value, and the arrows between."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from ....autograd import Array, Node, Outline, shape_of
from ...scopes import Calls
from .units import Unit

TABLE = 8  # the most rows, and the most columns, of a table on a card
Kind = Literal["input", "parameter", "constant", "result"]


class Use(NamedTuple):
    """An op reads a value, as its input number `position`."""

    unit: Unit
    node: Node
    position: int

    @property
    def value(self) -> Array:
        return self.node.values[self.position]


def group_by_unit(uses: list[Use]) -> dict[Unit, list[Use]]:
    """The uses in each unit."""
    by_unit: dict[Unit, list[Use]] = defaultdict(list)
    for use in uses:
        by_unit[use.unit].append(use)
    return by_unit


@dataclass(eq=False)
class Card:
    """A value, with an arrow from its maker and arrows to its users. A bundle has many values."""

    kind: Kind
    nodes: list[Node]  # none for a plain number
    values: list[Array]
    uses: list[Use]
    maker: Unit | None = None
    calls: Calls = ()
    shared: bool = False  # one of several drawings of the same tensor
    shares: list[tuple[list[Use], Array]] = field(default_factory=list)  # of its gradient, by user
    strip: int = 0  # of a picture that wraps
    continued: bool = False  # drawn again, where a later strip needs it

    @property
    def value(self) -> Array:
        return self.values[0]

    @property
    def is_small(self) -> bool:
        """Whether the card has room for each entry of its value."""
        shape = shape_of(self.value)
        if len(self.nodes) > 1 or self.value is None or type(self.value) is Outline:
            return False
        return not shape or (0 < math.prod(shape[:-1]) <= TABLE and 0 < shape[-1] <= TABLE)


@dataclass(eq=False)
class Arrow:
    """From a card to a unit. One arrow into a fold stands for all the uses inside."""

    card: Card
    uses: list[Use]


@dataclass
class Picture:
    """The units, in the order in which they ran, and the cards around them."""

    units: list[Unit]
    cards: list[Card]
    inside: dict[Unit, list[Card]]  # the leaves that each fold hides

    @property
    def size(self) -> int:
        return len(self.units) + sum(not card.continued for card in self.cards)

    @property
    def strips(self) -> int:
        return 1 + max(card.strip for card in self.cards)

    @cached_property
    def arrows(self) -> dict[Unit, list[Arrow]]:
        """The arrows into each unit, in the order of its operands."""
        arrows: dict[Unit, list[Arrow]] = {unit: [] for unit in self.units}
        for card in self.cards:
            for unit, uses in group_by_unit(card.uses).items():
                apart = unit.kind == "op" and len(card.nodes) < 2 and len(uses) <= 3  # as in x * x
                arrows[unit] += (
                    [Arrow(card, [use]) for use in uses] if apart else [Arrow(card, uses)]
                )
        for found in arrows.values():
            found.sort(key=lambda arrow: (-arrow.uses[0].node.order, arrow.uses[0].position))
        return arrows

    @cached_property
    def levels(self) -> dict[Unit, int]:
        """The length of the longest row of units that ends in each one."""
        levels: dict[Unit, int] = {}
        for unit, arrows in self.arrows.items():
            makers = [arrow.card.maker for arrow in arrows if arrow.card.maker]
            levels[unit] = 1 + max(map(levels.__getitem__, makers), default=0)
        return levels

    @cached_property
    def spine(self) -> set[Card | Unit]:
        """The longest path, from an input if possible, and through the middle of many branches."""

        def reach(card: Card) -> tuple[int, bool, bool]:
            level = self.levels[card.maker] if card.maker else 0
            return level, card.kind == "result", card.kind == "input"

        spine: set[Card | Unit] = set()
        for strip in range(self.strips):
            spine.add(card := max((x for x in self.cards if x.strip == strip), key=reach))
            while card.maker and self.arrows[card.maker]:
                spine.add(card.maker)
                inputs = [arrow.card for arrow in self.arrows[card.maker]]
                branches = [card for card in inputs if card.maker]
                card = branches[len(branches) // 2] if branches[2:] else max(inputs, key=reach)
                spine.add(card)
        return spine
