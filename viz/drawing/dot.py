"""Writing a picture in DOT, Graphviz's language, with the hints that keep its layout tidy."""

from collections import defaultdict
from dataclasses import dataclass, field

from graphviz import Digraph

from ...autograd.graph import Node
from .boxes import folded_box, local_label, module_title, op_box
from .caption import caption
from .cards import face, shows_numbers, troubles
from .markup import FONT, shortened, text
from .picture import Card, Picture, Use
from .style import Style
from .themes import BORDERS
from .units import Calls, Unit

_SMALL = 40  # a picture of up to this many boxes has the local gradients on its arrows
_WIDE = 12  # up to this many ops in a row, a picture with numbers reads from left to right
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
    """Writes one picture. `source` is its DOT."""

    def __init__(self, picture: Picture, style: Style, direction: str | None) -> None:
        self.picture, self.style = picture, style
        self.ids: dict[Node, Ids] = defaultdict(Ids)
        self.name = {unit: f"{style.prefix}op{i}" for i, unit in enumerate(picture.units)}
        self.name |= {card: f"{style.prefix}card{i}" for i, card in enumerate(picture.cards)}
        self.level, self.spine = _levels(picture)
        self.numeric = 2 * sum(shows_numbers(c, style) for c in picture.cards) > len(picture.cards)
        short = max(self.level.values(), default=0) <= _WIDE
        style.direction = direction or ("LR" if self.numeric and short else "TB")
        self.locals_shown = False

        graph = self._graph()
        self._place(graph, (), [*picture.cards, *picture.units])
        for card in picture.cards:
            self._arrows(graph, card)
        if label := caption(picture, style, self.locals_shown):
            graph.attr(label=f"<{label}>")
        self.source: str = graph.source

    def _graph(self) -> Digraph:
        theme, across = self.style.theme, self.style.direction == "LR"
        graph = Digraph()
        graph.attr(id=f"{self.style.prefix}graph", rankdir=self.style.direction, fontname=FONT)
        graph.attr(bgcolor=theme.paper, pad="0.2", nodesep="0.28")
        graph.attr(ranksep="0.26" if across else "0.2")
        graph.attr("node", shape="box", fontname=FONT, width="0.1", height="0.1")
        graph.attr("edge", fontname=FONT, color=theme.line, arrowsize="0.65", penwidth="1.2")
        length = sum(
            self.level[unit] - self.level[card.maker]
            for card in self.picture.cards
            if card.maker
            for unit in {use.unit for use in card.uses}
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
            id = f"{self.name[members[0]]}-panel{len(calls)}"
            title = text(
                shortened(module_title(deeper[-1], self.style)), theme.faint, 13, bold=True
            )
            panel = Digraph(f"cluster_{id}")
            panel.attr(id=id, label=f"<{title}>", labeljust="l", labelloc="t", margin="10")
            panel.attr(style="filled,rounded", color=theme.rule)
            panel.attr(fillcolor=theme.panels[len(calls) % 2])
            self._place(panel, deeper, members)
            graph.subgraph(panel)

    def _node(self, graph: Digraph, item: Card | Unit) -> None:
        id = self.name[item]
        if isinstance(item, Card):
            attributes = self._card(item, id)
        else:
            for node in item.nodes:
                self.ids[node].op.append(id)
            inside = self.picture.inside[item]
            is_op = item.kind == "op"
            attributes = op_box(item, self.style) if is_op else folded_box(item, inside, self.style)
        if item in self.spine:
            attributes["group"] = "spine"
        graph.node(id, id=id, **attributes, **{"class": item.kind})

    def _card(self, card: Card, id: str) -> dict[str, str]:
        theme, label = self.style.theme, face(card, id, self.style)
        for node in card.nodes:
            ids = self.ids[node]
            ids.box.append(id)
            ids.value += [f"{id}-value"] * (f'ID="{id}-value"' in label)
            ids.gradient += [f"{id}-grad"] * (f'ID="{id}-grad"' in label)
        (fill, outline), (border, width) = getattr(theme, card.kind), BORDERS[card.kind]
        if any(troubles(card, self.style)):
            outline, width = theme.alarm, 3
        return {
            "label": f"<{label}>",
            "style": border,
            "fillcolor": fill,
            "color": outline,
            "penwidth": str(width),
            "margin": "0.08,0.05" if shows_numbers(card, self.style) else "0.08,0.025",
            "peripheries": "2" if len(card.nodes) > 1 else "1",
        }

    def _arrows(self, graph: Digraph, card: Card) -> None:
        name = self.name[card]
        if card.maker:
            graph.edge(self.name[card.maker], name, id=f"{name}-made", weight="8")
            for node in card.nodes:
                self.ids[node].result.append(f"{name}-made")
        arrows: dict[object, list[Use]] = defaultdict(list)
        for use in card.uses:  # x * x has two arrows. Into a fold, or from a bundle, one is enough.
            twice = use.unit.kind == "op" and len(card.nodes) < 2 and len(card.uses) <= _SMALL
            arrows[use if twice else use.unit].append(use)
        for number, uses in enumerate(arrows.values()):
            id, first = f"{name}-use{number}", uses[0]
            label = None
            if len(uses) == 1 and self.numeric and self.picture.size <= _SMALL or self._asks(uses):
                label = local_label(first, f"{id}-local", self.style)
            if label:
                self.locals_shown = True
                self.ids[first.node].locals[first.position] = [f"{id}-local"]
            for use in uses:
                self.ids[use.node].edges[use.position] = [id]
            graph.edge(name, self.name[first.unit], label and f"<{label}>", id=id)

    def _asks(self, uses: list[Use]) -> bool:
        return len(uses) == 1 and "locals" in self.style.blanks


def _levels(picture: Picture) -> tuple[dict[Unit, int], set[Card | Unit]]:
    """How many ops lie before each unit, and the longest path, which is drawn straight."""
    inputs: dict[Unit, list[Card]] = defaultdict(list)
    for card in picture.cards:
        for use in card.uses:
            inputs[use.unit].append(card)
    level: dict[Unit, int] = {}

    def reach(card: Card) -> float:
        return level[card.maker] if card.maker else 0.5 * (card.kind == "input")

    for unit in picture.units:
        level[unit] = 1 + int(max(map(reach, inputs[unit]), default=0))
    spine: set[Card | Unit] = set()
    card = max(picture.cards, key=reach)
    while card:
        spine |= {card, card.maker} if card.maker else {card}
        card = max(inputs[card.maker], key=reach, default=None) if card.maker else None
    return level, spine
