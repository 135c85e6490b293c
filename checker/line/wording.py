"""Saying what a value is, in the student's own names."""

import ast
from pathlib import PurePath

import numpy as np

from ..tracing.memory import View
from ..tracing.source import Site
from ..tracing.tape import Moment, Node, ancestors
from .matching import Match
from .trail import Trail

ACTIVATIONS = {
    "tanh": np.tanh,
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "ReLU": lambda z: np.maximum(z, 0),
}


class Wording:
    """Phrases for a message about the statement at `site`."""

    def __init__(self, trail: Trail, site: Site) -> None:
        self.trail, self.site = trail, site

    def line(self, site: Site) -> str:
        """Such as "line 18". The file is named if it is another."""
        elsewhere = f" of {PurePath(site.source.file).name}" * (
            site.source.file != self.site.source.file
        )
        return f"line {site.expression.lineno}{elsewhere}"

    def name(self, node: Node) -> str | None:
        """What the blamed statement calls a value, or else what it was first called."""
        if (
            node.site
            and node.site.statement is self.site.statement
            and isinstance(node.site.expression, ast.expr)
        ):
            return f"`{ast.unparse(node.site.expression)}`"
        mentioned = {
            ast.unparse(n) for n in ast.walk(self.site.statement) if isinstance(n, ast.expr)
        }
        names = [m.target for m in self.trail.tape.moments if m.node is node and m.target]
        for moment in self.trail.moments:
            if moment.site.statement is self.site.statement:
                names += [name for name, held in (moment.scope or {}).items() if held is node]
        name = next((name for name in names if name in mentioned), names[0] if names else None)
        return name and f"`{name}`"

    def made(self, node: Node) -> Moment | None:
        """The statement that a reader would say made a value of the forward pass."""
        moments = [m for m in self.trail.tape.moments if m.node is node]
        stored = [
            m for m in moments[:3] if not isinstance(m.site.statement, ast.Return | ast.FunctionDef)
        ]
        if stored and not _is_layer_call(stored[0]):
            return stored[0]
        return moments[0] if moments else None

    def gradient_of(self, matches: list[Match]) -> str | None:
        """Such as "the gradient of `h` (line 18)"."""
        for match in [m for m in matches if not m.use] or matches:
            if self.made(match.of):
                return f"{'one share of ' * bool(match.use)}the gradient of {self.value(match.of)}"
        return None

    def value(self, node: Node) -> str:
        """Such as "`h` (line 18)"."""
        moment = self.made(node)
        if not (site := moment.site if moment else node.site):
            names = (claim.name for claim in self.trail.failure.claims if node in claim.variables)
            return next((f"`{name}`" for name in names), "an input")
        return f"`{moment and moment.target or ast.unparse(site.expression)}` ({self.line(site)})"

    def step(self, before: Node, after: Node) -> tuple[str, str]:
        """What the forward pass did between two values, such as "tanh", and on which line."""
        moment = self.made(after)
        site = moment.site if moment else after.site or self.site
        return activation(self.trail, before, after) or "activation", self.line(site)

    def upstream(self, node: Node) -> str:
        """A sentence on a right gradient that the statement takes in."""
        while (
            not self.name(node)
            and isinstance(node.function, View)
            and node.inputs[0] in self.trail.good
        ):
            node = node.inputs[0]
        name, what = self.name(node), self.gradient_of(self.trail.good[node])
        if not name or not what:
            return "The gradient is right until here."
        return f"{name} is still right: it is {what}."


def activation(trail: Trail, before: Node, after: Node) -> str | None:
    """The name of the step from one value to another, if it does what a usual one does."""
    if after.name in ("mul", "multiply") and not set(after.inputs) <= trail.failure.live:
        return "product"  # with a dropout mask, say
    out = trail.values.array(after).ravel()
    inputs = [trail.values.array(node).ravel() for node in (before, *trail.steps_before(after))]
    fitting = (name for name, f in ACTIVATIONS.items() for z in inputs if np.allclose(f(z), out))
    between = ancestors([after], trail.tape.descendants([before])) - {before}
    is_alone = all(
        part in between or part is before or part not in trail.failure.live
        for n in between
        for part in n.inputs
    )
    is_elementwise = is_alone and len(between) > 1 and all(n.size == after.size for n in between)
    return next(fitting, "activation" if is_elementwise else None)


def _is_layer_call(moment: Moment) -> bool:
    """Whether the statement is like `x = layer.forward(x)`, which says nothing of any one layer."""
    call = moment.site.expression
    return (
        isinstance(call, ast.Call)
        and [ast.unparse(a) for a in call.args[:1]] == [moment.target]
        and isinstance(call.func, ast.Attribute)
        and moment.node.site is not None
        and moment.node.site.statement is not moment.site.statement
    )
