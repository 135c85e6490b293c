"""How an op, a closed module and a repeat are drawn."""

import math

from ...autograd.graph import shape_of
from ...autograd.modes import Scope
from ..numbers import format_shape
from .cards import alarm, gradient_norm, trouble
from .labels import commonest_ops, counted, op_details, op_label, round_label, unit_label
from .markup import cell, shortened, stack, table, text
from .picture import Card
from .style import Style
from .units import Unit


def op_box(unit: Unit, style: Style) -> dict[str, str]:
    """The attributes of an op's node: a disc for a sign, and a pill for a word."""
    node, theme = unit.nodes[0], style.theme
    label = shortened(op_label(node), 32)
    details = [shortened(line, 24) for line in op_details(node, style.names)]
    sign = len(label) == 1
    lines = [text(label, theme.paper, 20 if sign else 14, bold=not sign)]
    lines += [text(line, theme.paper, 11) for line in details]
    if sign and details:  # "a − b" has the sign in it
        lines = [text(details[0], theme.paper, 14, bold=True), *lines[2:]]
    box = {"label": f"<{stack(lines)}>", "fillcolor": theme.op[0], "color": theme.op[1]}
    if sign and not details:
        return box | {"shape": "circle", "style": "filled", "fixedsize": "shape", "width": "0.46"}
    return box | {"style": "filled,rounded", "margin": "0.11,0.06", "height": "0.42"}


def folded_box(unit: Unit, inside: list[Card], style: Style) -> dict[str, str]:
    """The attributes of the node of a closed module, a repeat or a graph's middle."""
    theme, title = style.theme, unit_label(unit)
    small = []
    if unit.module:
        title = module_title(unit.module, style)
    elif unit.kind == "middle" or round_label(unit).endswith("ops)"):
        small.append(commonest_ops(unit))
    elif ends := [part.module for part in (unit.parts[0], unit.parts[-1]) if part.module]:
        small.append(" … ".join(dict.fromkeys(style.names.scopes[scope] for scope in ends)))
    parameters = [card for card in inside if card.kind == "parameter"]
    weights = [card for card in parameters if len(shape_of(card.value)) > 1]
    if len(weights) == 1:
        small.append(f"weight {format_shape(shape_of(weights[0].value))}")
    elif parameters:
        count = sum(math.prod(shape_of(card.value)) for card in parameters)
        small.append(counted(count, "parameter"))

    rows = [[cell(text(shortened(title), theme.ink, 14, bold=True))]]
    rows += [[cell(text(shortened(line), theme.faint, 12))] for line in small]
    if size := gradient_norm(parameters, style):
        rows.append([cell(size)])
    if not style.blanks:
        nodes = [*unit.nodes, *(card.nodes[0] for card in inside)]
        values = [*(node.values[-1] for node in unit.nodes), *(card.value for card in parameters)]
        if found := trouble([*values, *map(style.gradient, nodes)]):
            rows.append([alarm(f"{found} inside", style)])
    return {
        "label": f"<{table(rows, cellpadding=0)}>",
        "style": "filled,rounded",
        "fillcolor": theme.fold[0],
        "color": theme.fold[1],
        "penwidth": "1.4",
        "margin": "0.14,0.07",
        "peripheries": "1" if unit.module else "2",
    }


def module_title(scope: Scope, style: Style) -> str:
    """A module's name within its parent, and its class."""
    name = style.names.scopes.get(scope, "")
    if scope.parent:
        name = name.removeprefix(f"{style.names.scopes.get(scope.parent)}.")
    return scope.label if name in ("", scope.label.lower()) else f"{name}: {scope.label}"
