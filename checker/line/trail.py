"""The trail from each wrong gradient back to the last values that were still right."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..subject import join
from ..tracing.memory import Gather, View
from ..tracing.replay import Values
from ..tracing.slopes import is_elementwise
from ..tracing.tape import Moment, Node, ancestors, in_order
from .failure import Failure, ratio
from .matching import Gradients, Match

SMALL = 200  # entries
MAX_LATER = 150  # nodes that one experiment computes again
BUDGET = 60_000  # for all edits that are rehearsed, in the time of one small op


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
        self.wanted = {node for claim in self.wrong for node in claim.variables}
        self.negated = [c for c in self.wrong if (ratio(c.value(self.values), c.expected) or 0) < 0]
        self.budget = BUDGET

        self._by_site: dict[object, list[Node]] = {}
        for node in self.forward:
            self._by_site.setdefault(node.site, []).append(node)
        self.good: dict[Node, list[Match]] = {}
        for node in self.tape.nodes:
            # A constant number is a multiple of the loss's own gradient, which is 1.
            is_given = node.size > 1 and node in self.behind and node.index > self.start
            if node.is_float and (node in failure.live or is_given) and not self._is_output(node):
                if found := self.gradients.matches([point[node] for point in failure.points]):
                    self.good[node] = found
                elif isinstance(node.function, View) and node.inputs[0] in self.good:
                    self.good[node] = self.good[node.inputs[0]]
        self._doubt_the_ends()
        self.known = {match for matches in self.good.values() for match in matches}
        # What has gone into a right value. But a sum can be right where its entries are not.
        self.served, proofs = set(self.cleared), self.good.keys() & failure.live
        for size in {node.size for node in proofs}:
            within = {node for node in failure.live if node.size <= size}
            self.served |= ancestors((node for node in proofs if node.size == size), within)
        read = {node for claim in failure.claims for node in claim.gradients}
        self.stepping = self.tape.descendants(read) - ancestors(read)  # the optimizer's work
        self.bad = ancestors(self.ends, self.behind - self.good.keys() - self.forward)
        inputs = {part for node in self.bad for part in node.inputs}
        self.last_good = in_order((inputs | set(self.ends)) & self.good.keys())
        self.carrying = self.tape.descendants(self.last_good) & self.bad  # they take a gradient in
        self._later: dict[tuple[Node, int], list[Node]] = {}

    def _doubt_the_ends(self) -> None:
        """A step along the gradient of something else is wrong from where it was first scaled."""
        stack = list(self.ends)
        while stack:
            node = stack.pop()
            is_other = node in self.good and self.wanted.isdisjoint(m.of for m in self.good[node])
            if is_other and node not in self.cleared and self.is_scaling(node):
                del self.good[node]
                stack += node.inputs

    def _is_output(self, node: Node) -> bool:
        """With a target of 0, an output equals its gradient. But only an error can count."""
        if node.name == "neg":
            return node.inputs[0] in self.forward and node.inputs[0] not in self.good
        return node.name not in ("sub", "subtract", "add") and self.is_forward(node)

    def is_forward(self, node: Node) -> bool:
        """Whether a node is of the forward pass, or computes one of its values again."""
        twins = self._by_site.get(node.site, [])[:50] if node.site else []
        return node in self.forward or any(np.array_equal(n.value, node.value) for n in twins)

    def is_scaling(self, node: Node) -> bool:
        """Whether a node only multiplies or divides by a constant number."""
        constants = [part for part in node.inputs if part not in self.failure.live]
        is_by_a_number = len(node.inputs) - len(constants) == 1 and all(
            p.size == 1 for p in constants
        )
        return is_by_a_number and node.name in ("mul", "multiply", "truediv", "divide", "neg")

    @cached_property
    def moments(self) -> list[Moment]:
        """The statements on the way to a wrong gradient. A call hands on its callee's value."""
        return [m for m in self.tape.moments if m.node in self.behind and m.time > self.start]

    def taken_by(self, nodes: set[Node]) -> set[Node]:
        """The values of the forward pass that go into `nodes`, the variables aside."""
        variables = {node for claim in self.failure.claims for node in claim.variables}
        return {part for node in nodes for part in node.inputs} & self.forward - variables

    def good_inputs(self, nodes: set[Node]) -> list[Node]:
        """The last good values that go into `nodes`."""
        inputs = {part for node in nodes for part in node.inputs}
        return [node for node in self.last_good if node in inputs]

    def is_whole(self, node: Node) -> bool:
        """Whether a good node is all of a gradient."""
        return self.good[node][0].use is None

    def is_on_scale(self, node: Node) -> bool:
        """Whether a good node has a factor that the right gradients have at that stage."""
        is_last = any(match.of in self.wanted for match in self.good[node])
        usual = self._usual_factors[is_last] or self._usual_factors[not is_last] or [1.0]
        factors = [self.factor(node, match) for match in self.good[node][:8]]
        return bool(np.isclose(np.c_[factors], usual, 1e-6, 0).any())

    @cached_property
    def _usual_factors(self) -> dict[bool, list[float]]:
        """Those of the values that serve right gradients, and (True) of these gradients."""
        right = {
            node for claim in self.failure.claims if claim.is_right for node in claim.variables
        }
        found: dict[bool, list[float]] = {True: [], False: []}
        named = {moment.node for moment in self.tape.moments}
        # With weight decay added to it, a gradient never has a name of its own.
        sums = [n for n in self.cleared - self.failure.updates.keys() if n.name == "add"]
        named |= {part for node in sums for part in node.inputs}
        for node in self.cleared & self.good.keys() & self.failure.live:
            for match in {match.of in right: match for match in self.good[node][::-1]}.values():
                if match.of not in right or node in named:
                    found[match.of in right].append(self.factor(node, match))
        return found

    def factor(self, node: Node, match: Match) -> float:
        """What multiple of a true gradient a good node is."""
        got, truth = self.values.array(node), self.gradients.arrays(match)[0]
        return ratio(got, truth) or ratio(got, truth.T) or 0.0

    @cached_property
    def is_only_scaled(self) -> bool:
        """Whether each wrong gradient is a multiple of the right one."""
        points, slopes = self.failure.points[1:], self.failure.slopes[1:]
        return all(
            ratio(
                join([claim.value(self.values), *map(claim.value, points)]),
                join(
                    [
                        claim.expected,
                        *(
                            s.total.get(v, np.zeros(v.shape))
                            for s in slopes
                            for v in claim.variables
                        ),
                    ]
                ),
            )
            for claim in self.wrong
        )

    def steps_before(self, node: Node) -> Iterator[Node]:
        """What the forward pass made `node` from, going back through elementwise steps."""
        seen, stack = {node}, [node]
        while stack and len(seen) < 16:
            step = stack.pop(0)
            if (
                is_elementwise(step)
                or step.size == 1
                or step.name in ("assign", "copy")
                or isinstance(step.function, View | Gather)
            ):
                for part in step.inputs:
                    if part in self.forward and part.size == node.size and part not in seen:
                        seen.add(part)
                        stack.append(part)
                        yield part

    def points_for(self, node: Node) -> list[Values]:
        """Where to experiment on a node. With one example, a wrong factor looks like a constant."""
        return self.failure.points if node.size <= SMALL else [self.values]

    def improves(self, moment: Moment, values: list[Any]) -> bool:
        """Whether something that was wrong comes right, if the statement gives these `values`."""
        matches = self.gradients.matches(values)
        is_wanted = moment.node not in self.good and any(m.of in self.wanted for m in matches)
        return is_wanted or self._is_news(matches) or self.follows(moment.node, moment.time, values)

    def follows(self, start: Node, time: int, given: list[Any], but: Match | None = None) -> bool:
        """Whether something comes right, if a node has other values from that `time` on.

        They are `given` for each of its points. If they are a true gradient, that is `but`.
        """
        if (key := (start, time)) not in self._later:
            # The other uses of a forward value are right, and keep it.
            later, within = {start}, self.bad if start in self.forward else self.behind
            for node in self.tape.nodes[time:]:
                if (
                    node in within
                    and node not in self.cleared
                    and not later.isdisjoint(node.inputs)
                ):
                    later.add(node)
                    if len(later) > MAX_LATER:
                        break
            self._later[key] = in_order(later - {start})
        later, skipped = self._later[key], self.failure.skipped
        trials = [Values({start: x}, point) for x, point in zip(given, self.failure.points)]
        try:
            for node in later:
                self.budget -= len(trials) * (2 + node.size // 300)
                for values in trials:
                    is_skipped = node in skipped
                    values[node] = (
                        values[skipped[node]] if is_skipped else node.compute(values.__getitem__)
                    )
                if node in self.bad and node.site:
                    matches = self.gradients.matches([values[node] for values in trials])
                    # A mere sum may come right by chance.
                    is_full = node.size >= start.size or any(m.of in self.wanted for m in matches)
                    if is_full and but not in matches and self._is_news(matches):
                        return True
            changed = {start, *later}
            claims = [c for c in self.wrong if not changed.isdisjoint(c.nodes) and not but]
            return any(claim.holds(trials[0]) for claim in claims)
        except Exception:  # the value does not fit
            return False

    def _is_news(self, matches: list[Match]) -> bool:
        """Whether a value is a true gradient that the code has nowhere."""
        return bool(matches) and self.known.isdisjoint(matches)

    def true_values(self, node: Node, like: Node, match: Match) -> list[Any]:
        """The gradient of `node`, in the scale and shape in which `like` has that of `match`."""
        got, truth = self.values.array(like), self.gradients.arrays(match)[0]
        is_turned = got.shape != truth.shape and got.shape == truth.T.shape
        turn = np.transpose if is_turned else np.asarray
        factor = np.vdot(got, turn(truth)) / np.vdot(truth, truth)
        new = self.gradients.arrays(Match(node, None))[: len(self.points_for(like))]
        return [factor * turn(gradient).reshape(got.shape) for gradient in new]
