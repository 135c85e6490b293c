"""A gradient rule in a few signs or words, short enough to stand on an arrow of a drawing."""

from collections.abc import Mapping

from ...autograd import Node, shape_of
from ..numbers import format_axes
from .expressions import Call, Expression, Symbol, call, is_mask
from .marking import is_sign
from .rules import backward_formulas, summed_axes
from .simplifying import spread_evenly
from .text import text

UPSTREAM = "δ"


def local_gradient(node: Node, position: int, names: Mapping[Node, str]) -> str | None:
    """Between scalars the local gradient, and else the whole rule, with δ as the upstream."""
    if node.plan is None:
        return None
    upstream = Symbol(UPSTREAM, shape=shape_of(node.values[-1]))
    rule = backward_formulas(node, names, upstream).get(position)
    if rule is None:
        return None
    if rule.local and rule.shape == ():
        return text.indicator(text(rule.local)) if is_mask(rule.local) else text(rule.local)
    label = _in_words(rule.formula)
    if not label and rule.local and not is_sign(rule.local):
        label = text(call("*", upstream, rule.local))
    label = label or text(rule.formula)
    shape = shape_of(node.values[position])
    if axes := summed_axes(shape, rule.shape):
        return f"{label}, summed over {format_axes(axes) if shape else 'all entries'}"
    return label


def _in_words(rule: Expression) -> str | None:
    """For a rule that only moves the gradient, where to."""
    if each := spread_evenly(rule):
        return f"{text(each)} to every entry"
    match rule:
        case Call("unpool", (routed, _)):
            return f"{text(routed)} to each window's max"
        case Call("scatter", (routed, Call("=", (_, Call("[]") as place)))):
            return f"{text(routed)} to {text(place)}, else 0"
    return None
