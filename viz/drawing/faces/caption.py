"""The lines under a picture: a key to what is in it, and an account of what was folded."""

from collections import Counter

from ...formulas.brief import UPSTREAM
from ...numbers import counted
from ..structure.labels import round_label
from ..structure.picture import Picture
from ..style import Style
from ..themes import BORDERS
from .markup import cell, stack, table, text


def notes(picture: Picture) -> list[str]:
    """What the picture leaves out, a sentence each."""
    lines = []
    if closed := [module for unit in picture.units for module in unit.closed_modules()]:
        hidden = counted(sum(len(unit.nodes) for unit in closed), "op")
        depth = max(len(unit.calls) for unit in closed)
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
    if bundled := sum(len(card.nodes) for card in picture.cards if len(card.nodes) > 1):
        lines.append(f"Cards with a double border stand for {counted(bundled, 'value')}.")
    if any(card.shared and card.shares for card in picture.cards):
        lines.append(
            "A shared tensor is drawn again at each use. Its grad is the sum of the shares."
        )
    elif any(card.shared for card in picture.cards):
        lines.append("A shared tensor is drawn again at each use, with its total gradient.")
    if _has_loose_branch(picture):
        lines.append(
            "Ops on the input alone are not recorded. To see them, let it require a gradient."
        )
    if not picture.units and not any(n.requires_grad for c in picture.cards for n in c.nodes):
        lines.append("No ops were recorded: nothing that led here requires a gradient.")
    return lines


def _has_loose_branch(picture: Picture) -> bool:
    """Whether a module's branch seems to start from nowhere, because its first op left no node."""
    for unit in picture.units[1:]:
        sources = [arrow.card for arrow in picture.arrows[unit] if arrow.card.kind != "parameter"]
        if unit.calls and [card.kind for card in sources] == ["input"]:
            leaf = sources[0].nodes[0]
            if not leaf.code and len(sources[0].uses) == 1:
                return True
    return False


def caption(picture: Picture, style: Style, arrow_labels: list[str]) -> str | None:
    """The graph's label."""
    theme = style.theme
    lines = [text(line, theme.faint, 14) for line in notes(picture)]
    if style.legend and (key := _key(picture, style, arrow_labels)):
        lines.insert(0, table([key], cellspacing=4))
    if not lines:
        return None
    return table([[cell(height=2)], *([cell(line)] for line in lines)])


def _key(picture: Picture, style: Style, arrow_labels: list[str]) -> list[str]:
    theme, cells = style.theme, []
    kinds = [k for k in BORDERS if k != "result" and any(c.kind == k for c in picture.cards)]
    for kind in kinds if {"input", "parameter"} <= set(kinds) else ():
        (fill, outline), (border, width) = getattr(theme, kind), BORDERS[kind]
        look = {"border": round(width), "color": outline, "bgcolor": fill}
        look |= {"style": "dashed"} if "dashed" in border else {}
        size = {"fixedsize": "true", "width": 24 + 8 * len(kind), "height": 25}
        cells.append(cell(text(kind, theme.ink, 14), **look, **size))
    phrases = []
    if arrow_labels:
        words = "on arrows: local gradient"
        if any(UPSTREAM in label for label in arrow_labels):
            words += f", applied to the upstream gradient {UPSTREAM}"
        phrases.append(text(words, theme.local, 14))
    waiting = (card.nodes[0] for card in picture.cards if card.nodes and card.is_small)
    unknown = any(node.requires_grad and style.gradient(node) is None for node in waiting)
    if unknown and style.values and not style.forward_only and "gradients" not in style.blanks:
        phrases.append(text("? not computed", theme.faint, 14))
    return cells + [cell(stack([phrase]), cellpadding=5) for phrase in phrases]
