"""The face of a card: a name, a value and a gradient, as numbers, as tables or as a shape."""

import math
from typing import Any

from ....autograd import Array, shape_of
from ...numbers import counted, format_number, format_shape, norm
from ..structure.picture import TABLE, Card
from ..style import Style
from ..themes import BORDERS
from .alarms import is_mask, trouble
from .markup import cell, shortened, table, text


def card_box(card: Card, id: str, style: Style) -> dict[str, str]:
    """The attributes of a card's node. Its cells have the ids `{id}-value` and `{id}-grad`."""
    (fill, outline), (border, width) = getattr(style.theme, card.kind), BORDERS[card.kind]
    if any(_troubles(card, style)):
        outline, width = style.theme.alarm, 3
    return {
        "label": f"<{_face(card, id, style)}>",
        "style": border,
        "fillcolor": fill,
        "color": outline,
        "penwidth": str(width),
        "margin": "0.07,0.05" if style.values and card.is_small else "0.08,0.035",
        "peripheries": "2" if len(card.nodes) > 1 else "1",
    }


def _face(card: Card, id: str, style: Style) -> str:
    theme = style.theme
    if not card.nodes and not shape_of(card.value):
        number = text(format_number(card.value, digits=6), theme.ink)  # as the user typed it
        return table([[cell(number, f"{id}-value")]])
    if len(card.nodes) > 1:
        return _bundle(card, style)
    if not (style.values and (card.is_small or style.every_entry)):
        return _outline(card, id, style)

    hidden = "values" in style.blanks and card.kind == "result"
    value = _entries(None if hidden else card.value, card, theme.ink, f"{id}-value", style)
    size = 12 if shape_of(card.value) else 14
    word, part = text("grad", theme.gradient, size), text("share", theme.faint, size)
    shares = [
        _entries(share, card, theme.gradient, f"{id}-share{at}", style)
        for at, (_, share) in enumerate(card.shares)
    ]
    gradient = _gradient(card, f"{id}-grad", style)
    if not shape_of(card.value) and style.blanks and style.direction == "TB":  # a page is short
        rows = [[_name(card, style), cell(width=5), value]]
        rows[0] += [cell(word, cellpadding=4), gradient] if gradient else []
    elif not shape_of(card.value):
        rows = [[_name(card, style), cell(width=5), value]]
        rows += [[cell(part, align="left"), cell(), share] for share in shares]
        rows += [[cell(word, align="left"), cell(), gradient]] if gradient else []
    elif gradient and not shares and style.direction == "TB" and card.value.shape[-1] <= TABLE // 2:
        rows = [[_heading(card, style), cell(width=6), cell(word, align="left")]]
        rows += [[value, cell(), gradient]]
    else:
        rows = [[_heading(card, style)], [value]]
        rows += [row for share in shares for row in ([cell(part, align="left")], [share])]
        rows += [[cell(word, align="left")], [gradient]] if gradient else []
    return table(rows + _footnote(card, style))


def alarm(words: str, style: Style) -> str:
    """A cell that cannot be missed."""
    return cell(text(words, style.theme.paper, 12, bold=True), bgcolor=style.theme.alarm)


def gradient_norm(cards: list[Card], style: Style) -> str | None:
    """The size of the cards' gradients taken together, if all of them are known."""
    gradients = [style.gradient(n) for card in cards for n in card.nodes if n.requires_grad]
    if not style.values or not gradients or any(gradient is None for gradient in gradients):
        return None
    if "gradients" in style.blanks:
        return None
    size = norm([norm(gradient) for gradient in gradients])
    if not math.isfinite(size):  # an alarm says so
        return None
    return text(f"‖grad‖ {format_number(size)}", style.theme.gradient, 12)


def _name(card: Card, style: Style) -> str:
    if not card.nodes:
        return cell()
    chosen = card.nodes[0] in style.names.chosen
    name = style.names[card.nodes[0]]
    panel = style.names.scopes.get(card.calls[-1], "") if card.calls else ""
    if len(panel) > 9:  # the panels around it spell out a long path
        name = name.removeprefix(f"{panel}.")
    name = "… " * card.continued + shortened(name, 40)
    if not chosen:
        return cell(text(name, style.theme.faint, 15), align="left")
    # Graphviz sets bold text a point too high.
    return cell(
        text(name, style.theme.ink, 15, bold=True), align="left", valign="bottom", cellpadding=0
    )


def _heading(card: Card, style: Style, named: bool = True) -> str:
    shape = text(
        "… " * (card.continued and not named) + format_shape(shape_of(card.value)),
        style.theme.faint,
        12,
    )
    if not named:
        return cell(shape)
    row = [_name(card, style), cell(width=6), cell(shape, align="right", valign="bottom")]
    return cell(table([row]), cellpadding=0)


def _outline(card: Card, id: str, style: Style) -> str:
    """A card with a shape, and at most a summary of the numbers."""
    named = style.all_names or bool(card.nodes and card.nodes[0] in style.names.chosen)
    rows = [[_heading(card, style, named) if shape_of(card.value) else _name(card, style)]]
    if size := gradient_norm([card], style):
        rows.append([cell(size, f"{id}-grad")])
    return table(rows + _alarms(card, style) + _footnote(card, style))


def _bundle(card: Card, style: Style) -> str:
    first, last = (shortened(style.names[card.nodes[at]], 24) for at in (0, -1))
    shapes = set(map(shape_of, card.values))
    what = counted(len(card.nodes), "scalar" if shapes == {()} else "tensor")
    what += f", each {format_shape(*shapes)}" if len(shapes) == 1 and shapes != {()} else ""
    rows = [[cell(text(what, style.theme.faint, 12))]]
    if card.nodes[0] in style.names.chosen:
        rows.insert(0, [cell(text(f"{first} … {last}", style.theme.ink, 15, bold=True))])
    if size := gradient_norm([card], style):
        rows.append([cell(size)])
    return table(rows + _alarms(card, style) + _footnote(card, style))


def _troubles(card: Card, style: Style) -> tuple[str, str]:
    """What is wrong with the card's value, and with its gradient, unless that is left blank."""
    return (
        "" if "values" in style.blanks or _is_masked(card, style) else trouble(card.values),
        "" if "gradients" in style.blanks else trouble(map(style.gradient, card.nodes)),
    )


def _is_masked(card: Card, style: Style) -> bool:
    return style.masked.issuperset(card.nodes) if card.nodes else is_mask(card.value)


def _alarms(card: Card, style: Style) -> list[list[str]]:
    found = zip(_troubles(card, style), ("value", "grad"))
    return [[alarm(f"{what} in {where}", style)] for what, where in found if what]


def _footnote(card: Card, style: Style) -> list[list[str]]:
    word, size = "shared" * card.shared, 14 if style.values and card.is_small else 12
    return (
        [[cell(text(word, style.theme.faint, size), colspan=3)]] if word and not card.shares else []
    )


def _gradient(card: Card, id: str, style: Style) -> str | None:
    if not card.nodes or not card.nodes[0].requires_grad or style.forward_only:
        return None
    if "gradients" in style.blanks:
        return _entries(None, card, style.theme.gradient, id, style)
    gradient = style.gradient(card.nodes[0])
    if gradient is None:
        side = "center" if shape_of(card.value) else "right"
        return cell(text("?", style.theme.faint, 14), id, align=side)
    return _entries(gradient, card, style.theme.gradient, id, style)


def _entries(array: Array, card: Card, colour: str, id: str, style: Style) -> str:
    """A cell with a number or a table; with None for `array`, an empty one to write in."""
    shape, theme = shape_of(card.value if array is None else array), style.theme
    harmless = array is card.value and _is_masked(card, style)

    def number(x: Array, colour: str, size: float, **attributes: Any) -> str:
        alarming = trouble([x]) and not harmless
        attributes |= {"bgcolor": theme.alarm} if alarming else {}
        words = text(
            format_number(x), theme.paper if alarming else colour, size, bold=bool(alarming)
        )
        return cell(words, align="right", **attributes)

    if not shape:
        return blank(id, style) if array is None else number(array, colour, 15, id=id)
    if array is None:
        rows = [[cell(width=40, height=24)] * shape[-1] for _ in range(math.prod(shape[:-1]))]
    else:
        rows = [
            [number(x, colour if x else theme.faint, 12, width=18) for x in row]
            for row in array.reshape(-1, shape[-1])
        ]
    if shape[-1] > TABLE:  # a long row runs on in the next line
        rows = [row[at : at + TABLE] for row in rows for at in range(0, len(row), TABLE)]
    elif len(shape) > 2:  # the matrices of a stack, with a gap between them
        gap = cell(colspan=shape[-1], height=4, cellpadding=0, bgcolor=theme.line, border=0)
        for at in range(len(rows) - shape[-2], 0, -shape[-2]):
            rows.insert(at, [gap])
    grid = table(rows, cellborder=1, cellpadding=2, color=theme.rule, bgcolor=theme.paper)
    return cell(grid, id)


def blank(id: str, style: Style) -> str:
    """An empty box to write a number in."""
    theme = style.theme
    return cell("", id, width=52, height=26, border=1, color=theme.line, bgcolor=theme.paper)
