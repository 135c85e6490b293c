"""Writing a picture in DOT, Graphviz's language, with the hints that keep its layout tidy."""

from collections import defaultdict
from dataclasses import dataclass, field

from graphviz import Digraph

from ...autograd import Node
from ..scopes import Calls
from .faces.arrows import arrow_label
from .faces.boxes import folded_box, op_box, panel_title, statement_box
from .faces.caption import caption
from .faces.cards import card_box
from .fonts import FAMILY
from .structure.picture import Arrow, Card, Picture
from .structure.units import Unit
from .style import Style

_TAUT = "8"  # the weight of an arrow that should be short and straight
_TANGLED = 1500  # the arrows' total length in ops, above which a careful layout takes too long


@dataclass
class Ids:
    """The ids of the SVG elements that show a node: none if it is folded, several if redrawn."""

    box: list[str] = field(default_factory=list)  # its card
    op: list[str] = field(default_factory=list)  # its op, or the fold that holds it
    value: list[str] = field(default_factory=list)
    gradient: list[str] = field(default_factory=list)
    result: list[str] = field(default_factory=list)  # the arrow from the op to the card
    edges: dict[int, list[str]] = field(default_factory=dict)  # the arrows in, by input
    locals: dict[int, list[str]] = field(default_factory=dict)  # the labels on those


class Writer:
    """Writes one picture. `source` is its DOT, and `ids` says where each node went."""

    def __init__(self, picture: Picture, style: Style) -> None:
        self.picture, self.style = picture, style
        self.ids: dict[Node, Ids] = defaultdict(Ids)
        self.id: dict[Card | Unit, str] = {}
        self.id |= {unit: f"{style.prefix}op{i}" for i, unit in enumerate(picture.units)}
        self.id |= {card: f"{style.prefix}card{i}" for i, card in enumerate(picture.cards)}
        self.arrow_labels: list[str] = []

        graph = self._graph()
        arrows = {unit: _in_order(found) for unit, found in picture.arrows.items()}
        # Graphviz starts from the order in which it meets the nodes.
        cards = [*(arrow.card for found in arrows.values() for arrow in found), *picture.cards]
        items = [*dict.fromkeys(cards), *picture.units]
        # Graphviz puts the first strip that it meets on the left or, turned on its side, lowest.
        for strip in range(picture.strips)[:: -1 if style.direction == "LR" else 1]:
            self._place(graph, (), [item for item in items if item.strip == strip])
        for unit, found in arrows.items():
            for number, arrow in enumerate(found):
                self._arrow_in(graph, arrow, f"{self.id[unit]}-in{number}")
        for card in picture.cards:
            self._arrow_out(graph, card)
        if label := caption(picture, style, self.arrow_labels):
            graph.attr(label=f"<{label}>")
        self.source: str = graph.source

    def _graph(self) -> Digraph:
        style, level = self.style, self.picture.levels
        graph = Digraph()
        graph.attr(id=f"{style.prefix}graph", rankdir=style.direction, fontname=FAMILY)
        graph.attr(bgcolor=style.theme.paper, pad="0.15")
        graph.attr(nodesep="0.15" if style.direction == "LR" else "0.28")
        graph.attr(newrank="true")  # or arrows into panels may point backward
        graph.attr(ranksep="0.18" if style.direction == "LR" else "0.22")
        graph.attr("node", shape="box", fontname=FAMILY, width="0.1", height="0.1")
        graph.attr(
            "edge", fontname=FAMILY, color=style.theme.line, arrowsize="0.65", penwidth="1.2"
        )
        length = sum(
            level[unit] - level[arrow.card.maker]
            for unit, arrows in self.picture.arrows.items()
            for arrow in arrows
            if arrow.card.maker
        )
        if length > _TANGLED:
            graph.attr(nslimit="1", nslimit1="1", mclimit="0.1", splines="line")
        return graph

    def _place(self, graph: Digraph, calls: Calls, items: list[Card | Unit]) -> None:
        """Add the items that stand in `calls`, and a panel for each module open inside it."""
        inner: dict[Calls, list[Card | Unit]] = defaultdict(list)
        for item in items:
            if len(item.calls) > len(calls):
                inner[item.calls[: len(calls) + 1]].append(item)
            else:
                self._node(graph, item)
        theme = self.style.theme
        for deeper, members in inner.items():
            if len(members) == 1:  # a panel around a lone relu would only say ReLU
                self._node(graph, members[0])
                continue
            id = f"{self.id[members[0]]}-panel{len(calls)}"
            panel = Digraph(f"cluster_{id}")
            panel.attr(id=id, label=f"<{panel_title(deeper[-1], self.style)}>", labeljust="l")
            panel.attr(style="filled,rounded", color=theme.rule, labelloc="t", margin="12")
            panel.attr(fillcolor=theme.panels[len(calls) % 2])
            self._place(panel, deeper, members)
            graph.subgraph(panel)

    def _node(self, graph: Digraph, item: Card | Unit) -> None:
        id = self.id[item]
        if isinstance(item, Card):
            attributes = card_box(item, id, self.style)
            for ids in (self.ids[node] for node in item.nodes):
                ids.box.append(id)
                for found, cell in (ids.value, f"{id}-value"), (ids.gradient, f"{id}-grad"):
                    if f'ID="{cell}"' in attributes["label"]:
                        found.append(cell)
            for at, (uses, _) in enumerate(item.shares):  # it is found with the local gradient
                for use in uses:
                    self.ids[use.node].locals.setdefault(use.position, []).append(f"{id}-share{at}")
        else:
            for node in item.nodes:
                self.ids[node].op.append(id)
            if item.kind == "op":
                attributes = op_box(item, self.style)
                if len(self.picture.arrows[item]) > 2:  # as the parts of a cat, they keep in order
                    attributes["ordering"] = "in"
            elif item.kind == "statement":
                attributes = statement_box(item, self.style)
            else:
                attributes = folded_box(item, self.picture.inside[item], self.style)
        if item in self.picture.spine:
            attributes["group"] = "spine"  # Graphviz keeps a group on a straight line
        graph.node(
            id, id=id, **attributes, **{"class": "op" if item.kind == "statement" else item.kind}
        )

    def _arrow_in(self, graph: Digraph, arrow: Arrow, id: str) -> None:
        first = arrow.uses[0]
        label = arrow_label(arrow, f"{id}-local", self.style, arrow.card in self.picture.spine)
        if label:
            self.arrow_labels.append(label)
            self.ids[first.node].locals.setdefault(first.position, []).append(f"{id}-local")
        for use in arrow.uses:
            self.ids[use.node].edges[use.position] = [id]
        made = [other for other in self.picture.arrows[first.unit] if other.card.maker]
        in_a_row = made == [arrow] and len(arrow.uses) == len(arrow.card.uses)
        ends = self.id[arrow.card], self.id[first.unit]
        hints = {"weight": _TAUT} if in_a_row else {}
        if self.style.direction == "TB" and len(first.unit.calls) > len(arrow.card.calls) > 0:
            hints["headport"] = "n"  # straight down into a panel, and not across its title
        graph.edge(*ends, label and f"<{label}>", id=id, **hints)

    def _arrow_out(self, graph: Digraph, card: Card) -> None:
        if card.maker:
            id = f"{self.id[card]}-made"
            graph.edge(self.id[card.maker], self.id[card], id=id, weight=_TAUT)
            for node in card.nodes:
                self.ids[node].result.append(id)


def _in_order(arrows: list[Arrow]) -> list[Arrow]:
    """Operands stand in order, but a layer's data runs between its parameters."""
    own = [arrow for arrow in arrows if arrow.card.calls and arrow.card.kind == "parameter"]
    half = (len(own) + 1) // 2
    return [*own[:half], *(arrow for arrow in arrows if arrow not in own), *own[half:]]
