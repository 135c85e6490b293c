"""How an op, a closed module and a repeat are drawn."""

import math

from ....autograd import Scope, shape_of
from ...formulas import text as as_text
from ...numbers import counted, format_shape
from ...statements import formula_of
from ..structure.labels import (
    commonest_ops,
    op_details,
    op_label,
    op_options,
    round_label,
    unit_label,
)
from ..structure.picture import Card
from ..structure.units import Unit
from ..style import Style
from .alarms import trouble
from .arrows import wrapped_formula
from .cards import alarm, gradient_norm
from .markup import cell, shortened, stack, table, text

_LISTED = 2  # weights whose shapes a fold lists. With more, it counts their entries.


def op_box(unit: Unit, style: Style) -> dict[str, str]:
    """The attributes of an op's node: a disc for a sign, and a pill for a word."""
    node, theme = unit.nodes[0], style.theme
    label = shortened(op_label(node, style.names), 32)
    details = [shortened(line, 32) for line in op_details(node, style.names)]
    sign = len(label) == 1
    lines = [text(label, theme.paper, 20 if sign else 14, bold=not sign)]
    lines += [text(line, theme.paper, 11) for line in details]
    if sign and details:  # "a − b" has the sign in it
        lines = [text(details[0], theme.paper, 14, bold=True), *lines[2:]]
    box = {"label": f"<{stack(lines)}>", "fillcolor": theme.op[0], "color": theme.op[1]}
    if sign and not details:
        return box | {"shape": "circle", "style": "filled", "fixedsize": "shape", "width": "0.46"}
    return box | {"style": "filled,rounded", "margin": "0.11,0.06", "height": "0.42"}


def statement_box(unit: Unit, style: Style) -> dict[str, str]:
    """The attributes of the node of the ops behind one variable: a pill with their formula."""
    formula, theme = formula_of(unit.nodes, style.names), style.theme
    attempts = (wrapped_formula(as_text(formula), width) for width in (10, 16, 24) if formula)
    lines = next(filter(None, attempts), None)
    words = [text(x, theme.paper, 14) for x in lines or [commonest_ops(unit)]]
    look = {"fillcolor": theme.op[0], "color": theme.op[1], "style": "filled,rounded"}
    return look | {"label": f"<{stack(words)}>", "margin": "0.05,0.06", "height": "0.42"}


def folded_box(unit: Unit, inside: list[Card], style: Style) -> dict[str, str]:
    """The attributes of the node of a closed module, a repeat or a graph's middle."""
    theme = style.theme
    title = ": ".join(module_title(unit.module, style)) if unit.module else unit_label(unit)
    parameters = [card for card in inside if card.kind == "parameter"]
    small = [*_parameters(parameters), *_contents(unit, style)]
    rows = [[cell(text(shortened(title), theme.ink, 14, bold=True))]]
    rows += [[cell(text(shortened(line), theme.faint, 12))] for line in small]
    if size := gradient_norm(parameters, style):
        rows.append([cell(size)])
    if not style.blanks:
        nodes = [*unit.nodes, *(card.nodes[0] for card in inside)]
        values = [node.values[-1] for node in unit.nodes if node not in style.masked]
        values += [card.value for card in parameters]
        if found := trouble([*values, *map(style.gradient, nodes)]):
            rows.append([alarm(f"{found} inside", style)])
    return {
        "label": f"<{table(rows, cellpadding=0)}>",
        "style": "filled,rounded",
        "fillcolor": theme.fold[0],
        "color": theme.fold[1],
        "penwidth": "1.4",
        "margin": "0.17,0.07",
        "peripheries": "1" if unit.module else "2",
    }


def module_title(scope: Scope, style: Style) -> list[str]:
    """A module's name within its parent, and its class; or just the one that tells something."""
    name = style.names.scopes.get(scope, "")
    if scope.parent:
        name = name.removeprefix(f"{style.names.scopes.get(scope.parent)}.")
    if name in ("", scope.label.lower()):
        return [scope.label]
    return [name] if scope.label == "Sequential" and not name.isdigit() else [name, scope.label]


def panel_title(scope: Scope, style: Style) -> str:
    """The label of an open module. Where arrows come in from above, it is narrow, to avoid them."""
    parts, colour = [shortened(part, 32) for part in module_title(scope, style)], style.theme.faint
    if style.direction == "LR" or parts[0].isdigit():
        return text(": ".join(parts), colour, 13 if style.direction == "LR" else 11, bold=True)
    lines = [text(parts[0], colour, 13, bold=True), *(text(part, colour, 11) for part in parts[1:])]
    return stack(lines, align="left")


def _contents(unit: Unit, style: Style) -> list[str]:
    """What the title of a fold leaves unsaid."""
    if unit.module:
        return op_options(unit.nodes[0]) if len(unit.nodes) == 1 else []
    if unit.kind == "middle" or round_label(unit).endswith("ops)"):
        return [commonest_ops(unit)]
    modules = [style.names.scopes.get(part.module, "") for part in unit.parts if part.module]
    return [f"{modules[0]} … {modules[-1]}"] if len(set(modules)) > 1 else []


def _parameters(cards: list[Card]) -> list[str]:
    shapes = [shape_of(card.value) for card in cards]
    weights = [shape for shape in shapes if len(shape) > 1]
    shared = "shared " if all(card.shared for card in cards) else ""
    if 0 < len(weights) <= _LISTED:
        return [f"{shared}weight {format_shape(shape)}" for shape in weights]
    return [counted(sum(map(math.prod, shapes)), f"{shared}parameter")] if cards else []
