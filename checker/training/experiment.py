"""A training step as mathematics: from the weights to a loss, and to the program's gradients."""

import contextlib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..numerics.second_point import nudged
from ..subject import Array, join, split
from ..tracing.memory import View
from ..tracing.replay import Values, replay
from ..tracing.slopes import CannotFollow, Slopes
from ..tracing.tape import Node, ancestors, in_order
from .losses import Loss, guards, own_losses, usual_losses
from .optimizers import Optimizer, Reading, clipped_by
from .updates import Step, Update, Watcher

HEAVY = 4_000_000  # the cost of a replay, in entries, above which one point must do
NODE_COST = 1_000
KINKS = ("maximum", "gt", "ge", "lt", "le", "greater", "less")
SATURATED = 14  # beyond this, a sigmoid has too few digits left to show its slope
# How to scale the weights and how far to nudge them, until the program works there as it did.
ATTEMPTS = [
    (scale, scale * amount) for scale in (1, 0.1, 0.01, 0.001) for amount in (0.25, 0.02, 1e-4)
] + [(1, 1e-7)]


@dataclass(eq=False)
class Weight:
    """One array that is trained, or all the plain numbers that one statement trains."""

    name: str
    nodes: list[Node] = field(default_factory=list)
    parts: list[tuple[Update, Array, Reading]] = field(default_factory=list)  # with its positions

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the array, or of the numbers in a row."""
        return self.nodes[0].shape if len(self.nodes) == 1 else (len(self.nodes),)

    @property
    def terms(self) -> list[Node]:
        """The nodes that its step is read from."""
        return [node for _, _, reading in self.parts for _, node in reading.terms]

    @property
    def gradients(self) -> list[Node]:
        """The nodes that the optimizer makes its step from."""
        return [reading.gradient for _, _, reading in self.parts]

    def gather(self, arrays: Any) -> Array:
        """Its entries of a mapping from nodes. Those that are missing are zero."""
        return join([arrays.get(node, np.zeros(node.shape)) for node in self.nodes]).reshape(
            self.shape
        )

    def spread(self, value: Array) -> dict[Node, Any]:
        """Undo `gather`."""
        pieces = split(np.ravel(value), [node.shape for node in self.nodes])
        return {
            n: np.asmatrix(x) if isinstance(n.value, np.matrix) else x[()]
            for n, x in zip(self.nodes, pieces)
        }

    def step(self, values: Values, with_decay: bool = True) -> Array:
        """What the program takes away from it, if the optimizer only scales."""
        total = np.zeros(self.shape)
        for _, positions, reading in self.parts:
            terms = reading.terms + [(-c, node) for c, node in reading.decay if not with_decay]
            change = np.asarray(sum(c * values.array(node) for c, node in terms))
            if change.size > positions.size:  # it has broadcast the weight to another shape
                return change
            total.reshape(-1)[positions] += (
                change.reshape(positions.shape) if change.size == positions.size else change
            )
        return total


class Experiment:
    """The first step on a tape, ready to be replayed at other weights."""

    def __init__(
        self, watcher: Watcher, step: Step, names: dict[Node, str], hold_all: bool = False
    ) -> None:
        """With `hold_all`, even decisions that seem to have no bearing must stay as they were."""
        self.tape = tape = watcher.tape
        self.roots = step.weights
        self.end = step.updates[-1].node.index  # of the first step on the tape
        changes = [node for update in step.updates for node in (update.change, *update.others)]
        self.live = tape.descendants(self.roots)
        self.smooth = tape.descendants(self.roots, smooth=True)
        self.clips: dict[Node, Node] = {}
        behind = ancestors(changes, self.live)
        clips = {node: part for node in behind if (part := clipped_by(node, self.live))}
        self.summed: set[Node] = set()  # all that the steps add up, but not Adam's squares
        self.weights = self._weights(watcher, step, names, clips)
        gradients = {node for weight in self.weights for node in weight.gradients}
        self.backward = ancestors(gradients)
        self.summed |= self.backward

        updated = tape.descendants(update.node for update in step.updates)
        self.own = own_losses(
            tape, self.smooth - updated, behind, gradients - self._errors(gradients)
        )
        self.usual = self._usual_losses(gradients, self.smooth - updated)
        outputs = [node for loss in (*self.own, *self.usual) for node in loss.nodes]
        forward = ancestors(outputs)
        self.clips = {node: part for node, part in clips.items() if node not in forward}
        self.needed = forward | ancestors(node for weight in self.weights for node in weight.terms)
        self.zeros = self._zero_inputs()
        moved = tape.descendants([*self.roots, *self.zeros])
        made = [d for d in tape.decisions if d.index <= step.end and not moved.isdisjoint(d.inputs)]
        self.decisions = [d for d in made if hold_all or self._bears_on_the_step(d)]
        self._unheld = set(made).difference(self.decisions)
        self.order = in_order(
            moved & (self.needed | ancestors(n for d in self.decisions for n in d.inputs))
        )
        self._held = set(self.decisions)
        self._course = in_order([*self.decisions, *self.order])
        self.guards = guards(self.order, self.live)
        self.skipped = self.clips | self.guards
        self.cost = sum(NODE_COST + node.size for node in self.order)

    def run(self, given: dict[Node, Any], nodes: list[Node] | None = None) -> Values:
        """Replay the step, or some of its nodes."""
        return replay(self.order if nodes is None else nodes, given, self.skipped)

    def replay_the_rest(self) -> None:
        """Add what the step computes and never uses: the right gradient may be among it."""
        for node in in_order(n for n in self.live.difference(self.order) if n.index <= self.end):
            for values in self.points:
                with contextlib.suppress(Exception):
                    values[node] = node.compute(values.__getitem__)

    def has_changed_course(self) -> bool:
        """Whether the program would have taken another branch at one of the points."""
        behind = ancestors((n for d in self._unheld for n in d.inputs), self.live)
        nodes = in_order(behind.difference(self.order))
        try:
            return any(_differ(self._unheld, self.run(point, nodes)) for point in self.points)
        except Exception:
            return True

    def slopes(self, loss: Loss, values: Values) -> Slopes:
        """The true gradients of a loss."""
        return Slopes(values, loss.seeds(values), self.smooth, self.skipped)

    @cached_property
    def points(self) -> list[Values]:
        """Replays at weights near the program's own.

        Zero biases and the like can hide a mistake.
        """
        rng, working = np.random.default_rng(0), []
        for scale, amount in ATTEMPTS:
            if (values := self._nudged(rng, scale, amount)) is not None:
                if self._is_unsaturated(values):
                    break
                working = working or [(values, scale, amount)]
        else:
            if not working:
                raise CannotFollow(
                    "The first step gives NaN or infinity, or changes course at the slightest "
                    "change of the weights. Mend that first: smaller weights or inputs often do."
                )
            values, scale, amount = working[0]
        if (mixed := self._across_the_kinks(values, rng, scale)) is not None:
            return [mixed, values] if self.cost < HEAVY else [mixed]
        for shrink in (1, 1, 0.1, 0.001) if self.cost < HEAVY else ():
            if (second := self._nudged(rng, scale, amount * shrink)) is not None:
                return [values, second]
        return [values]

    def _across_the_kinks(
        self, values: Values, rng: np.random.Generator, scale: float
    ) -> Values | None:
        """Where every ReLU is on, as with positive weights, a lost mask would not show."""
        kinks = [node for node in self.order if node.name in KINKS and node.size > 1]

        def one_sided(point: Values) -> int:
            return sum(np.ptp(np.sign(point.array(node))) == 0 for node in kinks)

        for _ in range(8 if one_sided(values) and self.cost < 4 * HEAVY else 0):
            other = self._nudged(rng, scale, 2 * scale)
            if not other or one_sided(other) >= one_sided(values):
                continue
            if self._is_unsaturated(other) and all(
                w.step(other, False).any() for w in self.weights
            ):
                return other
        return None

    def _nudged(self, rng: np.random.Generator, scale: float, amount: float) -> Values | None:
        given = {}
        for weight in self.weights:
            x = scale * weight.gather({node: node.value for node in weight.nodes})
            given |= weight.spread(nudged(x, rng, amount))
        given |= {node: nudged(np.zeros(node.shape), rng, amount)[()] for node in self.zeros}
        try:
            values = self.run(given, [])
            for node in self._course:  # a replay ends at the first decision that differs
                if node in self.skipped:
                    values[node] = values[self.skipped[node]]
                elif node not in given:
                    values[node] = node.compute(values.__getitem__)
                    if node in self._held and values.pop(node) != node.value:
                        return None
        except Exception:  # as when math.exp overflows
            return None
        ends = [node for weight in self.weights for node in weight.terms]
        return values if all(np.isfinite(values[node]).all() for node in ends) else None

    def _is_unsaturated(self, values: Values) -> bool:
        inputs = (
            values.array(n.inputs[0]) for n in self.order if n.name in ("exp", "tanh", "expit")
        )
        return not any(
            ((np.abs(z) > SATURATED) & (np.abs(z) < 1e8)).mean() > 0.001
            or ((np.abs(z) > 1.5 * SATURATED) & (np.abs(z) < 1e8)).any()
            for z in inputs
        )

    def _weights(
        self, watcher: Watcher, step: Step, names: dict[Node, str], clips: dict[Node, Node]
    ) -> list[Weight]:
        groups: dict[Any, list[Update]] = defaultdict(list)
        keys = {
            u.weight: u.weight if u.weight.shape else u.node.site for u in reversed(step.updates)
        }
        for update in step.updates:
            groups[keys[update.weight]].append(update)
        weights = []
        for updates in groups.values():
            nodes = list(dict.fromkeys(update.weight for update in updates))
            name = names.get(nodes[0]) if len(nodes) == 1 else None
            weight, starts = (
                Weight(name or updates[0].name, nodes),
                {node: k for k, node in enumerate(nodes)},
            )
            for update in updates:
                positions = watcher.positions(update) + starts[update.weight]
                optimizer = Optimizer(update, self.live, clips)
                weight.parts.append((update, positions, optimizer.reading()))
                self.summed |= optimizer.readings.keys()
            weights.append(weight)
        for name in {weight.name for weight in weights}:
            if len(namesakes := [weight for weight in weights if weight.name == name]) > 1:
                for k, weight in enumerate(namesakes, start=1):
                    weight.name = f"{name} ({k})"
        return sorted(weights, key=lambda weight: weight.nodes[0].index)

    def _usual_losses(self, gradients: set[Node], before: set[Node]) -> list[Loss]:
        """They also count the examples whose gradients a loop computes, and then overwrites."""
        sites = {node.site for node in gradients}
        runs = ancestors(node for node in before if node.site in sites and node.index < self.end)
        usual = list(usual_losses(self.smooth, self.backward))
        wider = list(usual_losses(self.smooth, self.backward | runs))
        gaps = np.diff([node.index for node in wider[0].nodes]) if usual else []
        is_a_loop = len(gaps) > 1 and max(gaps) < 1.3 * min(gaps)
        return wider if is_a_loop and len(usual[0].terms) == 1 else usual

    def _errors(self, gradients: set[Node]) -> set[Node]:
        """With one example, the last bias's gradient is the error itself, which a loss may
        square.
        """
        return {g for g in gradients if g.name in ("sub", "subtract")}

    def _zero_inputs(self) -> list[Node]:
        """Inputs of all zeros, as XOR's first example is: the weights that they meet get no
        test.
        """
        roots, found = set(self.roots), {}

        def whole(node: Node) -> Node:
            return node.inputs[0] if isinstance(node.function, View) else node

        for node in self.backward & self.live:
            if node.name in ("dot", "matmul") and len(node.inputs) == 2:
                for weight, x in (node.inputs, node.inputs[::-1]):
                    if whole(weight) in roots and x not in self.live and not np.any(x.value):
                        found[whole(weight)] = found.get(whole(weight), x)
        idle = [
            x
            for weight, x in found.items()
            if sum(
                weight in map(whole, n.inputs) for n in self.backward if n.name in ("dot", "matmul")
            )
            == 1
        ]
        return (
            list(dict.fromkeys(map(whole, idle)))
            if all(not np.any(whole(x).value) for x in idle)
            else []
        )

    def _bears_on_the_step(self, decision: Node) -> bool:
        """Counting the right answers, say, decides nothing about a gradient."""
        parts = (p.inputs[0] if isinstance(p.function, View) else p for p in decision.inputs)
        live = [part for part in parts if part in self.live]
        return not live or not self.needed.isdisjoint(live)


def _differ(decisions: set[Node], values: Values) -> bool:
    return any(d.compute(values.__getitem__) != d.value for d in decisions)
