"""The losses that a training step may be descending: the program's own, and the usual ones."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..line.failure import ratio
from ..subject import Array, join
from ..tracing.memory import Gather, View
from ..tracing.replay import Values
from ..tracing.slopes import Slopes
from ..tracing.source import Site
from ..tracing.tape import Node, Tape, ancestors, in_order, recorded
from .optimizers import QUOTIENTS
from .updates import PRODUCTS, SIGNS

ROUNDINGS = ("round", "around", "round_", "sign", "floor", "zeros_like", "ones_like")
LOGS = ("log", "log2", "log10", "log1p", "logaddexp", "logsumexp", "xlogy")
OUTPUTS = (*QUOTIENTS, "expit", "tanh")  # the last step of a sigmoid, a softmax or a tanh
GUARD = 2e-5  # the largest number that is taken for a guard against log(0)

# Each usual loss of an output and a target, and its slope.
USUAL: dict[str, tuple[Callable[..., Array], Callable[..., Array]]] = {
    "squared error": (lambda p, y: (p - y) ** 2 / 2, lambda p, y: p - y),
    "cross-entropy": (lambda p, y: -y * np.log(p), lambda p, y: -y / p),
    "binary cross-entropy": (
        lambda p, y: -y * np.log(p) - (1 - y) * np.log(1 - p),
        lambda p, y: (p - y) / (p * (1 - p)),
    ),
}


@dataclass(eq=False)
class Loss:
    """A sum of `terms`: the nodes themselves, or a usual loss of each and its target."""

    terms: list[tuple[Node, Any]]
    site: Site
    usual: str | None = None
    sign: int = 1  # -1 for a likelihood, which the program climbs

    @property
    def nodes(self) -> list[Node]:
        """The nodes that it is computed from."""
        return [node for node, _ in self.terms]

    def value(self, values: Values) -> float:
        """The loss in one replay."""
        formula = USUAL[self.usual][0] if self.usual else lambda p, y: self.sign * p
        return sum(float(np.sum(formula(values.array(node), y))) for node, y in self.terms)

    def seeds(self, values: Values) -> dict[Node, Any]:
        """Its gradient at each of its nodes."""
        if not self.usual:
            return dict.fromkeys(self.nodes, float(self.sign))
        return {node: USUAL[self.usual][1](values.array(node), y) for node, y in self.terms}


def own_losses(
    tape: Tape, live: set[Node], backward: set[Node], gradients: set[Node]
) -> list[Loss]:
    """What the program computes from the weights only to look at it, the latest first.

    `live` depends smoothly on the weights, and `backward` is all that goes into the `gradients`.
    """
    aside = live - backward - tape.descendants(gradients)
    aside -= tape.descendants(node for node in aside if node.name in ROUNDINGS)
    used = {part for node in aside for part in node.inputs}
    by_site: dict[Site, list[Node]] = defaultdict(list)
    for node in in_order(aside - used):
        # A root or a running average of the loss stands for the loss.
        while (
            len(parts := [p for p in node.inputs if p in live]) == 1
            and parts[0] in aside
            and parts[0].size == node.size == 1
            and (not node.site or node.name in ("sqrt", "exp", "float", "item"))
        ):
            node = parts[0]
        if node.site and (node.size == 1 or is_curved([node], aside)):
            by_site[node.site].append(node)
    losses = [Loss([(node, None) for node in nodes], site) for site, nodes in by_site.items()]
    losses += [Loss(loss.terms[-1:], loss.site) for loss in losses if len(loss.terms) > 1]
    return sorted(losses, key=lambda loss: (loss.nodes[0].size > 1, -loss.nodes[-1].index))


def is_curved(ends: list[Node], aside: set[Node]) -> bool:
    """Whether there is a log or a square on the way. A mean absolute error is only for show."""
    return any(
        node.name in (*LOGS, "square", "pow", "power", "maximum", "max")
        or (node.name in (*PRODUCTS, "dot", "matmul") and _is_a_square(node))
        for node in ancestors(ends, aside)
    )


def _is_a_square(node: Node) -> bool:
    def plain(part: Node) -> Node:
        return part.inputs[0] if isinstance(part.function, View) else part

    if len(node.inputs) != 2:
        return False
    a, b = map(plain, node.inputs)
    return a is b or (a.name == b.name and a.name in SIGNS and a.inputs == b.inputs)


def usual_losses(live: set[Node], backward: set[Node]) -> Iterator[Loss]:
    """The usual losses, at each place where the backward pass sets an output against a target."""
    meetings: dict[Site, list[tuple[Node, Any]]] = defaultdict(list)
    for node in in_order(live & backward):
        if node.site and node.name in (*SIGNS, *QUOTIENTS) and len(node.arguments) == 2:
            outputs = [x for x in node.arguments if isinstance(x, Node) and x in live]
            if len(outputs) != 1 or outputs[0].size != node.size:
                continue
            out = outputs[0]
            if node.name == "add" and not _may_be_a_slip(out, node):
                continue
            target = node.arguments[node.arguments[0] is out]
            if node.name in QUOTIENTS and node.arguments[0] is out:
                continue
            if _is_literal_one(node) and not _is_picked(out):
                continue  # the 1 - a of a slope, or the 1 / (1 + e) of a sigmoid
            y = np.asarray(recorded(target), float)
            if node.name in QUOTIENTS:
                y = np.abs(y)
            meetings[node.site].append((out, y.reshape(out.shape) if y.size == out.size else y))
    for site, terms in list(meetings.items())[:8]:
        for name in _fitting(*(x for out, y in terms for x in (out.value, y))):
            yield Loss(terms, site, name)


def _fitting(*arrays: Any) -> list[str]:
    """The usual losses that can be taken of these outputs and targets."""
    are_probabilities = all(np.min(x) >= 0 and np.max(x) <= 1 + GUARD for x in arrays)
    return list(USUAL) if are_probabilities else ["squared error"]


def usual_factor(usual: list[Loss], slopes: list[Slopes], points: list[Values]) -> float:
    """What multiple of a usual loss a cost with these `slopes` is, or 0 if it is none.

    The backward pass may have taken the wrong value for the output, but not for the targets.
    """
    for out, y in {loss.site: loss.terms[0] for loss in usual}.values():
        alike = (node for node in slopes[0].total if node.size == out.size)
        outputs = [
            n for n in alike if n.name in OUTPUTS or np.array_equal(points[0][n], points[0][out])
        ]
        for node in outputs[:60]:
            truth = join([each.total[node] for each in slopes])
            for name in _fitting(points[0].array(node), y):
                slope = USUAL[name][1]
                seed = join([slope(point.array(node).reshape(out.shape), y) for point in points])
                if seed.size > 1 and (factor := ratio(truth, seed, 1e-3)):
                    return factor
    return 0.0


def _may_be_a_slip(out: Node, total: Node) -> bool:
    """Whether a sum may be `p - y` with the wrong sign: it adds ones and zeros to probabilities."""
    other = total.arguments[total.arguments[0] is out]
    is_target = np.isin(recorded(other), (0, 1)).all() and np.any(total.value > 1)
    is_output = any(n.name in (*QUOTIENTS, "expit") for n in (out, *out.inputs))
    return bool(is_target and is_output and not _is_literal_one(total))


def meets_a_slope(loss: Loss, tape: Tape, live: set[Node]) -> bool:
    """Whether the error meets at once something that the targets have no part in.

    That is meant for the output's slope, so the loss is a usual one even if no gradient fits.
    """
    errors = {node for node in live if node.site is loss.site}
    with_targets = tape.descendants(errors)
    for node in in_order(with_targets):
        others = [part for part in node.inputs if part in live and part not in errors]
        if node.name in (*PRODUCTS, *QUOTIENTS, *SIGNS, "neg") and not errors.isdisjoint(
            node.inputs
        ):
            if not others:
                errors.add(node)  # it is only scaled
            elif others[0] not in with_targets and others[0].size == loss.nodes[0].size:
                return True
    return False


def _is_literal_one(node: Node) -> bool:
    expression = node.site and node.site.expression
    return isinstance(getattr(expression, "left", None), ast.Constant)


def _is_picked(node: Node) -> bool:
    return node.name == "getitem" or isinstance(node.function, View | Gather)


def guards(nodes: list[Node], live: set[Node]) -> dict[Node, Node]:
    """Each `p + 1e-8` that goes into a log or under a fraction bar, with its `p`."""
    found = {}
    for user in nodes:
        guarded = (
            user.inputs
            if user.name in LOGS
            else user.arguments[1:]
            if user.name in QUOTIENTS
            else []
        )
        for node in guarded:
            while isinstance(node, Node) and (
                node.name == "getitem" or isinstance(node.function, View)
            ):
                node = node.inputs[0]
            if isinstance(node, Node) and node.name == "add" and len(node.inputs) == 2:
                for main, tiny in (node.inputs, node.inputs[::-1]):
                    is_tiny = tiny not in live and tiny.size == 1 and 0 < tiny.value < GUARD
                    # Adam divides by a root that is zero for each dead unit.
                    if is_tiny and main in live and (main.name != "sqrt" or np.all(main.value)):
                        found[node] = main
    return found
