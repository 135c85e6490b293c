"""How well the program's steps fit the gradients of one loss."""

from functools import cached_property

import numpy as np

from ..line.failure import TOLERANCE, ratio
from ..numerics.rounding import norm
from ..subject import Array, join
from ..tracing.replay import Values
from .experiment import Experiment, Weight
from .losses import Loss


class Fit:
    """Each weight's step should be its true gradient, times a factor that all of them share."""

    def __init__(self, experiment: Experiment, loss: Loss) -> None:
        self.experiment, self.loss, weights = experiment, loss, experiment.weights
        self.slopes = [experiment.slopes(loss, point) for point in experiment.points]
        self.truth = {w: [w.gather(slopes.total) for slopes in self.slopes] for w in weights}
        self.with_decay, self.has_own_rates = True, False
        self._measure()
        # Weight decay may be the optimizer's affair. If the loss has a penalty, this fails as well.
        if self.wrong and any(reading.decay for w in weights for _, _, reading in w.parts):
            self._try("with_decay", False)
        if self.wrong:
            self._try("has_own_rates", True)

    def _try(self, setting: str, value: bool) -> None:
        before = len(self.wrong), -len(self.factors)
        setattr(self, setting, value)
        self._measure()
        if (len(self.wrong), -len(self.factors)) >= before:
            setattr(self, setting, not value)
            self._measure()

    def _measure(self) -> None:
        weights, points = self.experiment.weights, self.experiment.points
        steps = {w: join([w.step(point, self.with_decay) for point in points]) for w in weights}
        truths = {w: join(self.truth[w]) for w in weights}
        # Before a batch norm, a bias has no gradient but for rounding.
        idle = [
            w
            for w in weights
            if all(norm(x[w]) <= 1e-11 * max(map(norm, x.values())) for x in (steps, truths))
        ]
        self.factors = {
            w: factor / self._rate(w)
            for w in weights
            if w not in idle and (factor := ratio(steps[w], truths[w]))
        }
        free = [w for w in weights if w.parts[0][2].is_clipped and self.factors.get(w, 0) > 0]
        self.shared = self._most_shared([w for w in self.factors if w not in free] or free)
        self.right = [
            w
            for w in weights
            if w in idle or w in free or _is_close(self.factors.get(w, 0), self.shared)
        ]
        self.wrong = [w for w in weights if w not in self.right]
        self.is_idle = len(idle) == len(weights)

    def _rate(self, weight: Weight) -> float:
        return weight.parts[0][2].rate if self.has_own_rates else 1.0

    def _most_shared(self, weights: list[Weight]) -> float:
        """The factor of most of the weights. In a tie, that of matrices, then of later layers."""
        if not weights:
            return self.experiment.weights[0].parts[0][2].rate if not self.has_own_rates else 1.0
        sizes = {w: abs(self.factors[w]) for w in weights}

        def support(w: Weight) -> tuple[bool, int, float, int]:
            alike = [v for v in weights if _is_close(sizes[v], sizes[w])]
            first = min(node.index for v in alike for node in v.gradients)
            is_plain = not self.loss.usual and _is_close(
                sizes[w] * self._rate(w), w.parts[0][2].rate
            )
            axes = float(np.mean([sum(length > 1 for length in v.shape) for v in alike]))
            return is_plain, len(alike), axes, -first

        return sizes[max(weights, key=support)]

    def factor(self, weight: Weight) -> float:
        """What a weight's gradient is multiplied by, to give its step."""
        own = (
            self.factors[weight] if weight in self.right and weight in self.factors else self.shared
        )
        return own * self._rate(weight)

    def gradient(self, weight: Weight, values: Values) -> Array:
        """The program's gradient, on the scale of the true one."""
        return weight.step(values, self.with_decay) / self.factor(weight)

    @cached_property
    def is_uphill(self) -> bool:
        """Whether every step is right but for its sign."""
        return (
            bool(self.factors)
            and all(_is_close(-self.factors.get(w, 0), self.shared) for w in self.wrong)
            and all(f < 0 for f in self.factors.values())
        )

    def is_like(self, other: "Fit") -> bool:
        """Whether two losses have their slopes along one line, as a loss and its root have."""
        pairs = zip(zip(*self.truth.values()), zip(*other.truth.values()))
        return all(ratio(join(mine), join(theirs), 10 * TOLERANCE) for mine, theirs in pairs)


def _is_close(a: float, b: float) -> bool:
    return bool(np.isclose(a, b, 10 * TOLERANCE, 0))
