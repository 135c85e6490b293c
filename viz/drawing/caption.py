"""The lines under a picture: a key to what is in it, and an account of what was folded."""

from collections import Counter

from .cards import shows_numbers
from .labels import counted, round_label
from .markup import cell, stack, table, text
from .picture import Picture
from .style import Style
from .themes import BORDERS


def notes(picture: Picture, style: Style) -> list[str]:
    """What the picture leaves out, a sentence each."""
    lines = []
    closed = [unit for unit in picture.units if unit.module]
    if closed:
        hidden = counted(sum(len(unit.nodes) for unit in closed), "op")
        depth = len(closed[0].calls)
        lines.append(f"Folded at depth {depth}: {counted(len(closed), 'module')} with {hidden}.")
    repeats = Counter(
        f"{round_label(unit)} × {unit.total:,}" for unit in picture.units if unit.kind == "repeat"
    )
    if repeats:
        listed = [*list(repeats)[:4], *["…"] * (len(repeats) > 4)]
        lines.append(f"Folded repeats: {', '.join(listed)}.")
    for unit in picture.units:
        if unit.kind == "middle":
            lines.append(f"Folded: {counted(len(unit.nodes), 'op')} in the middle of the graph.")
    if any(card.shared for card in picture.cards):
        lines.append(
            "* One tensor, drawn again at each use. Its gradient is the sum over all uses."
        )
    if not picture.units and not any(n.requires_grad for c in picture.cards for n in c.nodes):
        lines.append("No ops were recorded: nothing that led here requires a gradient.")
    return lines


def caption(picture: Picture, style: Style, locals_shown: bool) -> str | None:
    """The graph's label."""
    theme = style.theme
    lines = [text(line, theme.faint, 12) for line in notes(picture, style)]
    if style.legend and (key := _key(picture, style, locals_shown)):
        lines.insert(0, table([key], cellspacing=3))
    if not lines:
        return None
    return table([[cell(height=8)], *([cell(line)] for line in lines)])


def _key(picture: Picture, style: Style, locals_shown: bool) -> list[str]:
    theme, cells = style.theme, []
    kinds = [k for k in BORDERS if k != "result" and any(c.kind == k for c in picture.cards)]
    for kind in kinds if {"input", "parameter"} <= set(kinds) else ():
        (fill, outline), (border, width) = getattr(theme, kind), BORDERS[kind]
        look = {"style": border.split(",")[-1]} if "," in border else {}
        word = cell(text(kind, theme.ink, 12), cellpadding=3)
        cells += [cell(table([[word]], border=round(width), color=outline, bgcolor=fill, **look))]
    phrases = []
    if locals_shown:
        tensors = any(card.nodes and getattr(card.value, "ndim", 0) for card in picture.cards)
        words = (
            "the rule for going back (□ is the upstream gradient)" if tensors else "local gradient"
        )
        phrases.append(text(f"on arrows: {words}", theme.local, 12))
    waiting = (c.nodes[0] for c in picture.cards if c.nodes and shows_numbers(c, style))
    unknown = any(node.requires_grad and style.gradient(node) is None for node in waiting)
    if unknown and "gradients" not in style.blanks:
        phrases.append(text("? not computed", theme.faint, 12))
    return cells + [cell(stack([phrase]), cellpadding=5) for phrase in phrases]
