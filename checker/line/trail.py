"""The trail from each wrong gradient back to the last values that were still right."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..tracing.memory import Gather, View
from ..tracing.replay import Values
from ..tracing.slopes import is_elementwise
from ..tracing.tape import Moment, Node, ancestors, in_order
from .failure import Failure, ratio
from .matching import Gradients, Match

BUDGET = 60_000  # for all experiments, in the time of one small op


class Trail:
    """Sorts the nodes of the backward pass into good and bad, and tries other values for them."""

    def __init__(self, failure: Failure) -> None:
        self.failure, self.tape, self.values = failure, failure.tape, failure.points[0]
        self.gradients = Gradients(failure.slopes)
        self.forward = set(failure.slopes[0].total)
        self.wrong = [claim for claim in failure.claims if not claim.is_right]
        self.ends = [node for claim in self.wrong for node in claim.nodes]
        self.behind = ancestors(self.ends)
        right = [c for c in failure.claims if c.is_right and c.expected.any()]
        self.cleared = ancestors(node for claim in right for node in claim.nodes)
        self.start = min((node.index for node in self.forward if node.site), default=0)
        self.budget = BUDGET

        self.good: dict[Node, list[Match]] = {}
        for node in self.tape.nodes:
            # A constant number is a multiple of the loss's own gradient, which is 1.
            is_given = node.size > 1 and node in self.behind and node.index > self.start
            # So is an output whose target is 0. Of the forward pass, only an error can count.
            is_output = node in self.forward and node.name not in ("sub", "subtract", "add", "neg")
            if node.is_float and (node in failure.live or is_given) and not is_output:
                if found := self.gradients.matches([point[node] for point in failure.points]):
                    self.good[node] = found
                elif isinstance(node.function, View) and node.inputs[0] in self.good:
                    self.good[node] = self.good[node.inputs[0]]
        self._known = {match for matches in self.good.values() for match in matches}
        self.bad = ancestors(self.ends, self.behind - self.good.keys() - self.forward)
        inputs = {part for node in self.bad for part in node.inputs}
        self.last_good = in_order((inputs | set(self.ends)) & self.good.keys())
        self.carrying = self.tape.descendants(self.last_good) & self.bad  # they take a gradient in
        self._later: dict[Moment, list[Node]] = {}

    @cached_property
    def moments(self) -> list[Moment]:
        """The statements on the way to a wrong gradient. A call hands on its callee's value."""
        return [m for m in self.tape.moments if m.node in self.behind and m.time > self.start]

    def holders(self, node: Node) -> list[Moment]:
        """The statements that had `node` for their value, before a bad node took it."""
        used = min((n.index for n in self.bad if node in n.inputs), default=len(self.tape.nodes))
        return [m for m in self.moments if m.node is node and m.time <= used]

    def good_inputs(self, nodes: set[Node]) -> list[Node]:
        """The last good values that go into `nodes`."""
        inputs = {part for node in nodes for part in node.inputs}
        return [node for node in self.last_good if node in inputs]

    def is_whole(self, node: Node) -> bool:
        """Whether a good node is all of a gradient."""
        return self.good[node][0].use is None

    def is_exact(self, node: Node) -> bool:
        """Whether a node is all of a gradient, with no factor."""
        wholes = [match for match in self.good.get(node, []) if match.use is None]
        factors = (ratio(self.values.array(node), self.gradients.arrays(m)[0]) for m in wholes)
        return any(factor and math.isclose(factor, 1, rel_tol=1e-6) for factor in factors)

    @cached_property
    def is_only_scaled(self) -> bool:
        """Whether each wrong gradient is a multiple of the right one."""
        return all(ratio(claim.value(self.values), claim.expected) for claim in self.wrong)

    def steps_before(self, node: Node) -> Iterator[Node]:
        """What the forward pass made `node` from, going back through elementwise steps."""
        seen, stack = {node}, [node]
        while stack and len(seen) < 16:
            step = stack.pop(0)
            if (
                is_elementwise(step)
                or step.name in ("assign", "copy")
                or isinstance(step.function, View | Gather)
            ):
                for part in step.inputs:
                    if part in self.forward and part.size == node.size and part not in seen:
                        seen.add(part)
                        stack.append(part)
                        yield part

    def improves(self, moment: Moment, value: Any) -> bool:
        """Whether something that was wrong comes right, if the statement gives `value`."""
        return self._is_news(value) or self.follows(moment, value)

    def follows(self, moment: Moment, value: Any) -> bool:
        """Whether something later on comes right, if the statement gives `value`."""
        if moment not in self._later:
            later = {moment.node}
            for node in in_order(self.behind):
                if node.index >= moment.time and not later.isdisjoint(node.inputs):
                    later.add(node)
            self._later[moment] = in_order(later - {moment.node})[:150]
        later, skipped = self._later[moment], self.failure.skipped
        values = Values(self.values)
        values[moment.node] = value
        self.budget -= len(values) // 200
        try:
            for node in later:
                self.budget -= 2 + node.size // 500
                values[node] = (
                    values[skipped[node]] if node in skipped else node.compute(values.__getitem__)
                )
                if node in self.carrying and node.site and self._is_news(values[node]):
                    return True
            changed = {moment.node, *later}
            return any(c.holds(values) for c in self.wrong if not changed.isdisjoint(c.nodes))
        except Exception:  # the value does not fit
            return False

    def _is_news(self, value: Any) -> bool:
        """Whether `value` is a true gradient that the code has nowhere."""
        matches = self.gradients.matches([np.asarray(value, float)])
        return bool(matches) and self._known.isdisjoint(matches)

    def true_value(self, node: Node, like: Node, match: Match) -> Any:
        """The gradient of `node`, in the scale and the shape in which `like` has that of
        `match`.
        """
        got, truth = self.values.array(like), self.gradients.arrays(match)[0]
        new = self.failure.slopes[0].total[node]
        if got.shape != truth.shape and got.shape == truth.T.shape:
            truth, new = truth.T, new.T
        return np.vdot(got, truth) / np.vdot(truth, truth) * new.reshape(got.shape)
