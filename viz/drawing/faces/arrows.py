"""What is written on the arrow into an op: the local gradient, from the op's own rule."""

import re
import textwrap

import numpy as np

from ....autograd import shape_of
from ...formulas import local_gradient
from ...numbers import format_number
from ...replay import local_gradients, slope_of
from ..structure.picture import Arrow, Use
from ..style import Style
from .cards import blank
from .markup import cell, stack, table, text

_WIDTH, _SLACK, _LINES = 22, 6, 3  # a longer formula is left to `explain`


def arrow_label(arrow: Arrow, id: str, style: Style, straight: bool) -> str | None:
    """The local gradient in symbols and, between scalars, as a number."""
    use, theme = arrow.uses[0], style.theme
    if use.unit.kind == "statement":
        return _statement_label(arrow, id, style)
    flows = use.node.plan and use.node.plan.needs[use.position]
    if not (style.local_gradients and flows and use.unit.kind == "op" and len(arrow.uses) == 1):
        return None
    if "locals" in style.blanks:
        return table([[cell(table([[blank(id, style)]]))]], cellpadding=4)
    symbols = _formula(use, style)
    lines, colour = wrapped_formula(symbols), theme.local
    if (
        style.values
        and "values" not in style.blanks
        and (slope := slope_of(use.node, use.position)) is not None
    ):
        number = format_number(slope)
        if not lines or symbols == number:
            lines = [number]
        else:
            lines = [f"{symbols} = {number}"] if len(symbols) <= 2 else [*lines, f"= {number}"]
        colour = theme.local if np.isfinite(slope) else theme.alarm
    if not lines:
        return None
    rows = [[cell(stack([text(line, colour, 14) for line in lines]), id)]]
    if style.direction == "LR" and not straight:  # keep it nearer its own arrow than the one above
        rows.insert(0, [cell(height=34 if shape_of(use.value) else 10)])
    return table(rows, cellpadding=3)


def _statement_label(arrow: Arrow, id: str, style: Style) -> str | None:
    """Between scalars, the local gradient of all the ops together."""
    ops, card = arrow.uses[0].unit.nodes, arrow.card
    scalars = len(card.nodes) == 1 and not shape_of(card.value) and not shape_of(ops[-1].values[-1])
    if not (style.local_gradients and style.values and scalars):
        return None
    if (slope := local_gradients(ops).get(card.nodes[0])) is None:
        return None
    colour = style.theme.local if np.isfinite(slope) else style.theme.alarm
    return table([[cell(text(format_number(slope), colour, 14), id)]])


def _formula(use: Use, style: Style) -> str:
    op = use.node.op
    if (
        op.fused and op.compute is not op.forward and op.joint_rule
    ):  # such as a whole LSTM: slow to read, and too long
        return ""
    return local_gradient(use.node, use.position, style.names) or ""


def wrapped_formula(formula: str, width: int = _WIDTH) -> list[str]:
    """A formula in short lines, broken before an operator where possible; none, if it is long."""
    if 0 < len(formula) <= width + _SLACK:
        return [formula]
    at_sums = re.sub(r" (?![+−] )", "\N{NO-BREAK SPACE}", formula)
    at_operators = re.sub(r"(?<=[,+−·⊙]) ", "\N{NO-BREAK SPACE}", formula)
    for attempt in at_sums, at_operators, formula:
        lines = textwrap.wrap(attempt, width, break_long_words=False, break_on_hyphens=False)
        if len(lines) <= _LINES and all(len(line) <= width + _SLACK for line in lines):
            return lines
    return []
