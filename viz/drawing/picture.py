"""What stands in a picture: a box for each unit, a card for each value, and the arrows between."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...autograd.graph import Array, Node, Outline, shape_of
from ...autograd.modes import Scope
from ..names import Names
from .labels import operands
from .units import Calls, Unit, common

Kind = Literal["input", "parameter", "constant", "result"]

_BUNDLE = 8  # more values than this, all going the same way, share one card
_FOLDED_BUNDLE = 3  # the same, next to a fold
_FAN = 8  # a leaf with more users than this is redrawn for each


class Use(NamedTuple):
    """An op reads a value, as its input number `position`."""

    unit: Unit
    node: Node
    position: int

    @property
    def value(self) -> Array:
        return self.node.values[self.position]


@dataclass(eq=False)
class Card:
    """A value, with arrows from its maker and to its users. A bundle has many nodes."""

    kind: Kind
    nodes: list[Node]  # none for a plain number
    value: Array
    uses: list[Use]
    maker: Unit | None = None
    calls: Calls = ()
    shared: bool = False  # one of several drawings of the same tensor


@dataclass
class Picture:
    """The units, in the order in which they ran, and the cards around them."""

    units: list[Unit]
    cards: list[Card] = field(default_factory=list)
    inside: dict[Unit, list[Card]] = field(default_factory=dict)  # the leaves that a fold hides

    @property
    def size(self) -> int:
        return len(self.units) + len(self.cards)


def arrange(
    units: list[Unit], roots: Sequence[Node], names: Names, calls: dict[Scope | None, Calls]
) -> Picture:
    """Find the values that pass between the units, and give each its card."""
    picture = Picture(units, inside={unit: [] for unit in units})
    maker = {node: unit for unit in units for node in unit.nodes}
    uses: dict[Node, list[Use]] = defaultdict(list)
    for unit in units:
        for node in unit.nodes:
            for position in operands(node):
                use, parent = Use(unit, node, position), node.parents[position]
                if parent is None and unit.kind == "op":
                    picture.cards.append(Card("constant", [], use.value, [use], calls=unit.calls))
                elif parent is not None and maker.get(parent) is not unit:
                    uses[parent].append(use)
    for root in roots:
        uses.setdefault(root, [])

    fed = {use.unit for node, found in uses.items() if node.op for use in found}
    for node, found in uses.items():
        if node in maker:
            around = () if node in roots else _around(found, maker[node].calls)
            card = Card("result", [node], _value(node, found), found, maker[node], around)
            picture.cards.append(card)
        else:
            picture.cards += _leaf_cards(node, found, names, calls, fed, picture.inside)
    picture.cards = _bundled(picture.cards, set(roots))
    return picture


def _leaf_cards(
    leaf: Node,
    uses: list[Use],
    names: Names,
    calls: dict[Scope | None, Calls],
    fed: set[Unit],
    inside: dict[Unit, list[Card]],
) -> list[Card]:
    """A leaf's cards. A fold swallows its own leaves, but the first data to reach it stays out."""
    value = _value(leaf, uses)
    kind = _kind(leaf, value, names)
    born_in = calls[leaf.scope] if leaf.code else ()  # a leaf with no code was noticed, not made
    by_unit: dict[Unit, list[Use]] = defaultdict(list)
    for use in uses:
        by_unit[use.unit].append(use)
    for unit in [unit for unit in by_unit if unit.kind != "op"]:
        private = leaf in names.owned or kind == "constant" or len(born_in) > len(unit.calls)
        if private or (leaf not in names.chosen and not leaf.code and unit in fed):
            inside[unit].append(Card(kind, [leaf], value, by_unit.pop(unit)))
        else:
            fed.add(unit)
    if uses and not by_unit:
        return []

    # Long arrows from one weight to every step of a loop would hide the picture.
    lines = {(found[0].node.code, found[0].node.offset) for found in by_unit.values()}
    reused = leaf in names.owned or (kind != "input" and len(lines) < len(by_unit))
    if len(by_unit) > 1 and (reused or len(by_unit) > _FAN):
        return [
            Card(kind, [leaf], _value(leaf, found), found, None, unit.calls, shared=True)
            for unit, found in by_unit.items()
        ]
    uses = [use for found in by_unit.values() for use in found]
    around = _around(uses) if leaf in names.owned or kind == "constant" else _around(uses, born_in)
    return [Card(kind, [leaf], value, uses, None, around)]


def _kind(leaf: Node, value: Array, names: Names) -> Kind:
    if leaf.requires_grad:  # an x that goes into a model is data, even if its gradient is wanted
        is_data = names.owned and leaf not in names.owned and names[leaf][0] in "xX"
        return "input" if is_data else "parameter"
    if leaf in names.owned or (leaf not in names.chosen and not shape_of(value)):
        return "constant"
    return "input"


def _value(node: Node, uses: list[Use]) -> Array:
    """A node's value. If the op that made it let go of it, one that used it may still have it."""
    copies = [*node.values[-1:], *(use.value for use in uses)]
    return next((x for x in copies if type(x) is not Outline), copies[0] if copies else None)


def _around(uses: list[Use], *others: Calls) -> Calls:
    return common([*others, *(use.unit.calls for use in uses)])


def _bundled(cards: list[Card], roots: set[Node]) -> list[Card]:
    """Put crowds of values that come from the same place, and go to the same places, on one card."""
    crowds: dict[object, list[Card]] = defaultdict(list)
    for card in cards:
        alone = card if not card.nodes or card.nodes[0] in roots else None
        crowds[alone, card.kind, card.maker, frozenset(use.unit for use in card.uses)].append(card)
    result = []
    for crowd in crowds.values():
        first = crowd[0]
        ends = [first.maker, *(use.unit for use in first.uses)]
        folded = any(unit and unit.kind != "op" for unit in ends)
        if len(crowd) <= (_FOLDED_BUNDLE if folded else _BUNDLE):
            result += crowd
        else:
            nodes = [card.nodes[0] for card in crowd]
            uses = [use for card in crowd for use in card.uses]
            around = common(card.calls for card in crowd)
            result.append(Card(first.kind, nodes, first.value, uses, first.maker, around))
    return result
