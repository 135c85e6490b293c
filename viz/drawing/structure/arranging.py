"""Given the units, which values get a card, and in which module's panel each card stands."""

from collections import defaultdict
from collections.abc import Mapping

from ....autograd import Array, Node, Outline, shape_of
from ...names import Names
from ...scopes import Calls, calls_of, common
from .labels import operands
from .picture import Card, Kind, Picture, Use, group_by_unit
from .units import Unit

_BUNDLE = 8  # more values than this, all going the same way, share one card
_FOLDED_BUNDLE = 3  # the same, next to a fold
_FAN = 8  # a leaf with more users than this is redrawn for each


class Arranger:
    """Makes pictures of one graph. `roots` has each root's value, or None if that is unknown."""

    def __init__(self, nodes: list[Node], roots: Mapping[Node, Array], names: Names) -> None:
        self.roots, self.names, self.calls = roots, names, calls_of(nodes)
        trained = [node for node in nodes if node.requires_grad and not node.op]
        self.has_weights = any(node in names.owned or names[node][0] in "wWθ" for node in trained)

    def arrange(self, units: list[Unit]) -> Picture:
        """Find the values that pass between the units, and give each its card."""
        maker = {node: unit for unit in units for node in unit.nodes}
        cards: list[Card] = []
        uses: dict[Node, list[Use]] = defaultdict(list)
        for node, unit in maker.items():
            for position in operands(node):
                use, parent = Use(unit, node, position), node.parents[position]
                if parent is None and unit.kind == "op":
                    cards.append(Card("constant", [], [use.value], [use], calls=unit.calls))
                elif parent is not None and maker.get(parent) is not unit:
                    uses[parent].append(use)
        for root in self.roots:
            uses.setdefault(root, [])

        inside: dict[Unit, list[Card]] = {unit: [] for unit in units}
        fed = {use.unit for node, found in uses.items() if node.op for use in found}
        for node, found in uses.items():
            if node in maker:
                around = () if node in self.roots else _around(found, maker[node].calls)
                value = self._value(node, found)
                cards.append(Card("result", [node], [value], found, maker[node], around))
            elif (visible := self._swallow(node, found, inside, fed)) or not found:
                cards += self._leaf_cards(node, visible)
        cards = self._bundled(cards)
        self._line_up(cards)
        return Picture(units, cards, inside)

    def _swallow(
        self, leaf: Node, uses: list[Use], inside: dict[Unit, list[Card]], fed: set[Unit]
    ) -> list[Use]:
        """Let each fold hide a leaf that is its own business. Return the uses that stay in sight.

        A nameless tensor may be a mask or may be the data. The first to reach a fold is shown.
        """
        value = self._value(leaf, uses)
        kind, visible = self._kind(leaf, value), []
        private = leaf in self.names.owned or kind == "constant"
        by_unit = group_by_unit(uses)
        for unit, found in by_unit.items():
            made_inside = unit.module in self._birthplace(leaf)
            spare = leaf not in self.names.chosen and kind == "input" and unit in fed
            if unit.is_fold and leaf not in self.roots and (private or made_inside or spare):
                inside[unit].append(Card(kind, [leaf], [value], found, shared=len(by_unit) > 1))
            else:
                fed.add(unit)
                visible += found
        return visible

    def _leaf_cards(self, leaf: Node, uses: list[Use]) -> list[Card]:
        """One card; or one at each use, if long arrows from a shared weight would hide the rest."""
        value, by_unit = self._value(leaf, uses), group_by_unit(uses)
        kind, owned = self._kind(leaf, value), leaf in self.names.owned
        sites = {(first.node.code, first.node.offset) for first, *_ in by_unit.values()}
        in_a_loop = kind != "input" and len(sites) < len(by_unit)
        tied = kind == "parameter" and len(by_unit) > 2 and self.names[leaf][0] not in "xX"
        if len(by_unit) > 1 and (owned or in_a_loop or tied or len(by_unit) > _FAN):
            return [
                Card(kind, [leaf], [self._value(leaf, found)], found, None, unit.calls, shared=True)
                for unit, found in by_unit.items()
            ]
        home = [] if owned or kind == "constant" else [self._birthplace(leaf)]
        return [Card(kind, [leaf], [value], uses, None, _around(uses, *home))]

    def _birthplace(self, leaf: Node) -> Calls:
        """A leaf with no code became a node when it was first used, wherever it came from."""
        return self.calls[leaf.scope] if leaf.code else ()

    def _kind(self, leaf: Node, value: Array) -> Kind:
        names = self.names
        if leaf.requires_grad:  # an x that meets weights is data, even if it has a gradient
            is_data = self.has_weights and leaf not in names.owned and names[leaf][0] in "xX"
            return "input" if is_data else "parameter"
        if leaf in names.owned or (leaf not in names.chosen and not shape_of(value)):
            return "constant"
        return "input"

    def _value(self, node: Node, uses: list[Use]) -> Array:
        """If the op that made a value has let go of it, one that used it may still have it."""
        copies = [*node.values[-1:], *(use.value for use in uses), self.roots.get(node)]
        return next((x for x in copies if x is not None and type(x) is not Outline), copies[0])

    def _bundled(self, cards: list[Card]) -> list[Card]:
        """Put a crowd of values with the same maker and the same users on one card."""
        crowds: dict[object, list[Card]] = defaultdict(list)
        for card in cards:
            users = frozenset(use.unit for use in card.uses)
            crowds[(card.kind, card.maker, users) if card.nodes else card].append(card)
        result = []
        for crowd in crowds.values():
            first = crowd[0]
            ends = [first.maker, *(use.unit for use in first.uses)]
            folded = any(unit and unit.is_fold for unit in ends)
            if len(crowd) <= (_FOLDED_BUNDLE if folded else _BUNDLE):
                result += crowd
                continue
            nodes, values = [card.nodes[0] for card in crowd], [card.value for card in crowd]
            uses = [use for card in crowd for use in card.uses]
            around = common(card.calls for card in crowd)
            result.append(Card(first.kind, nodes, values, uses, first.maker, around, first.shared))
        return result

    def _line_up(self, cards: list[Card]) -> None:
        """Move a value into its users' panel if it forks there, or meets a layer's parameters."""
        layers = {card.calls for card in cards if card.kind == "parameter" and card.calls}
        for card in cards:
            around = _around(card.uses)
            enters = len(around) > len(card.calls)
            if enters and (around in layers or len(group_by_unit(card.uses)) > 1):
                card.calls = around


def _around(uses: list[Use], *others: Calls) -> Calls:
    return common([*others, *(use.unit.calls for use in uses)])
