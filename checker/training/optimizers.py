"""Read the gradient out of an update, through learning rates, momentum, Adam and weight decay."""

import ast
from dataclasses import dataclass, field, replace

import numpy as np

from ..tracing.slopes import is_elementwise
from ..tracing.tape import Node, ancestors, recorded
from .updates import PRODUCTS, SIGNS, Update

QUOTIENTS = ("truediv", "divide")
UNCHANGED = ("copy", "astype", "array", "float", "nan_to_num", "pos", "float64")
LENGTHS = ("sqrt", "norm", "abs", "absolute")


@dataclass(frozen=True)
class Reading:
    """A change as a sum of `terms`, once all that the optimizer does beyond scaling is left out."""

    terms: list[tuple[float, Node]]
    gradient: Node  # where the way back through the optimizer ends
    rate: float = 1.0  # the product of the settings that scale it; a count such as 1/m is not one
    decay: list[tuple[float, Node]] = field(default_factory=list)  # the part that is weight decay
    is_exact: bool = True  # whether nothing was left out
    is_clipped: bool = False  # scaled down to a length of its own, so that its size says nothing

    @classmethod
    def of(cls, gradient: Node) -> "Reading":
        """The reading of the gradient itself."""
        return cls([(1.0, gradient)], gradient)

    def times(self, factor: float, rate: float = 1.0) -> "Reading":
        """The reading of a multiple of the change."""
        terms, decay = (
            [(factor * c, node) for c, node in part] for part in (self.terms, self.decay)
        )
        return replace(self, terms=terms, decay=decay, rate=self.rate * rate)

    def decayed(self, amount: float, node: Node) -> "Reading":
        """The reading with a term of weight decay added."""
        return replace(
            self, terms=[*self.terms, (amount, node)], decay=[*self.decay, (amount, node)]
        )


class Optimizer:
    """The way from a gradient to one update. `live` are the nodes that depend on the weights."""

    def __init__(self, update: Update, live: set[Node], clips: dict[Node, Node]) -> None:
        self.update, self.live, self.clips = update, live, clips
        self.readings: dict[Node, Reading] = {}
        self.statements = {update.node.site and update.node.site.statement}

    def reading(self) -> Reading:
        """What the update takes away from the weight."""
        update = self.update
        found = self._read(update.change).times(-update.sign)
        for other in update.others:
            if other in self.live:  # the gradient may be here, and the change be the momentum
                found = (
                    found.decayed(-1, other)
                    if self.is_decay(other)
                    else replace(found, terms=[*found.terms, *self._read(other).times(-1).terms])
                )
        return found.decayed(1 - update.kept, update.old) if update.kept < 1 else found

    def is_decay(self, node: Node) -> bool:
        """Whether `node` is made from the weight alone, entry by entry."""
        if node is self.update.old or node is self.update.weight:
            return True
        parts = [part for part in node.inputs if part in self.live]
        simple = is_elementwise(node) and all(
            p.size == 1 for p in node.inputs if p not in self.live
        )
        return (
            len(parts) == 1
            and simple
            and (node.size > 1 or node.name in (*PRODUCTS, *QUOTIENTS))
            and self.is_decay(parts[0])
        )

    def _read(self, node: Node) -> Reading:
        if node not in self.readings:
            found = self._look_through(node)
            self.readings[node] = replace(found, terms=[(1.0, node)]) if found.is_exact else found
        return self.readings[node]

    def _look_through(self, node: Node) -> Reading:
        if node not in self.live or (
            node.inputs and node.inputs[0].size != node.size and len(node.inputs) == 1
        ):
            return Reading.of(node)
        if node in self.clips:
            return self._read(self.clips[node])
        if node.name in (*UNCHANGED, "neg", "negative") and isinstance(node.arguments[0], Node):
            return self._read(node.inputs[0]).times(-1 if node.name.startswith("neg") else 1)
        if len(node.arguments) == 2 and node.name in SIGNS:
            return self._read_sum(node) or Reading.of(node)
        if len(node.arguments) == 2 and node.name in (*PRODUCTS, *QUOTIENTS):
            return self._read_product(node) or Reading.of(node)
        return Reading.of(node)

    def _read_sum(self, node: Node) -> Reading | None:
        terms = list(zip(node.arguments, (1, SIGNS[node.name])))
        for (main, sign), (other, other_sign) in (terms, terms[::-1]):
            if not self._is_live(main) or main.size != node.size or self.is_decay(main):
                continue
            if not self._is_live(other):
                if not _is_old_momentum(other):
                    return None
                self.statements.add(node.site and node.site.statement)
                found = self._read(main).times(sign)
                return (
                    replace(found, is_exact=False) if np.any(getattr(other, "value", 0)) else found
                )
            found = self._read(main).times(sign)
            if self.is_decay(other):
                return found.decayed(other_sign, other)
            again = self._read(other).times(other_sign)  # Nesterov's momentum takes it twice
            if again.gradient is found.gradient:
                return replace(
                    found,
                    terms=found.terms + again.terms,
                    decay=found.decay + again.decay,
                    is_exact=found.is_exact and again.is_exact,
                )
        return None

    def _read_product(self, node: Node) -> Reading | None:
        a, b = node.arguments
        power = -1 if node.name in QUOTIENTS else 1
        for main, other in [(a, b)] if power < 0 else [(a, b), (b, a)]:
            if not self._is_live(main) or main.size != node.size:
                continue
            if not self._is_live(other):
                value = np.asarray(recorded(other), float)
                if value.size > 1 or not value.item():
                    return None
                return self._read(main).times(
                    value.item() ** power, self._rate(other, node) ** power
                )
            if not (lengths := _lengths_in(other)) or np.any(np.asarray(other.value) < 0):
                continue
            found = self._read(main)
            if found.gradient in ancestors(lengths, self.live) - set(lengths):  # as in Adam
                is_clipped = found.is_clipped or other.size == 1
                return replace(found, is_exact=False, is_clipped=is_clipped)
        return None

    def _is_live(self, argument: object) -> bool:
        return isinstance(argument, Node) and argument in self.live

    def _rate(self, number: object, user: Node) -> float:
        """The part of a constant that is a setting. Whole numbers are counts, such as m."""
        if not isinstance(number, Node):
            return 1.0
        if number.name in (*PRODUCTS, *QUOTIENTS):
            a, b = (self._rate(part, number) for part in number.arguments)
            return a * b if number.name in PRODUCTS else a / b
        value = abs(np.asarray(number.value).item())
        if user.site and user.site.statement not in self.statements:
            literals = [
                n.value for n in ast.walk(user.site.statement) if isinstance(n, ast.Constant)
            ]
            if value in literals:  # a number that is written into the backward pass
                return 1.0
        return value if value % 1 else 1.0


def _lengths_in(node: Node, depth: int = 5) -> list[Node]:
    """The roots and norms among the last few steps to `node`."""
    is_root = node.name in ("pow", "power") and np.all(
        np.abs(getattr(node.arguments[1], "value", 0)) == 0.5
    )
    if is_root or node.name in LENGTHS:
        return [node]
    return [n for part in node.inputs if depth for n in _lengths_in(part, depth - 1)]


def _is_old_momentum(term: object) -> bool:
    """Whether a constant is zero, as in the first step, or is an array that is fading away."""
    if not isinstance(term, Node):
        return not np.any(recorded(term))
    fades = term.name in PRODUCTS and any(p.size == 1 and 0 < abs(p.value) < 1 for p in term.inputs)
    return fades or not np.any(term.value)


def clipped_by(node: Node, live: set[Node]) -> Node | None:
    """The input of `node`, if all that `node` does is to keep it within bounds around zero."""
    parts = [part for part in node.inputs if part in live and part.is_float]
    given = [*node.arguments, *node.keywords.values()]
    numbers = [getattr(x, "value", x) for x in given if not (isinstance(x, Node) and x in live)]
    bounds = [float(x) for x in numbers if isinstance(x, int | float | np.number)]
    if len(parts) != 1 or parts[0].shape != node.shape or not bounds:
        return None
    if node.name == "assign":  # g[g > 5] = 5
        test = node.arguments[1]
        limits = [getattr(x, "value", x) for x in getattr(test, "arguments", [])]
        fits = bounds[0] and any(np.ndim(x) == 0 and x == bounds[0] for x in limits)
    else:
        fits = {
            "clip": min(bounds) < 0 < max(bounds),
            "minimum": bounds[0] > 0,
            "maximum": bounds[0] < 0,
        }.get(node.name)
    return parts[0] if fits else None
