"""Is a gradient right at one point?

For any upstream gradient u and any direction v, a right backward pass satisfies

    backward(u) . v  =  u . (the slope of the forward pass along v)

With u and v random, one such number tests every entry of the Jacobian at once, so a million
parameters take no more forward passes than ten.
"""

from __future__ import annotations

from enum import IntEnum
from functools import cached_property

import numpy as np

from ..subject import Array
from .finite_differences import Point
from .rounding import norm, rms

TOLERANCE = 1e-6  # relative; rounding is measured, and allowed for on top of this
LARGE = 100_000  # entries; above this, the rarest precautions are not worth their time


class Verdict(IntEnum):
    """From the least telling to the most: of two verdicts, the greater stands."""

    UNKNOWN = 0
    PLAUSIBLE = 1  # no disagreement, but the slope was zero, or only part of it could be measured
    RIGHT = 2
    WRONG = 3


def random_signs(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Array:
    """Random numbers of size 0.5 to 1.5: none so small that a mistake could hide behind it."""
    numbers = rng.uniform(-1, 1, shape)
    return numbers + np.copysign(0.5, numbers)


class Trial:
    """The backward pass at one point, under two random upstream gradients."""

    def __init__(self, point: Point, tolerance: float = TOLERANCE) -> None:
        self.point, self.subject, self.tolerance = point, point.subject, tolerance
        self.rng = np.random.default_rng(1)
        first, other = random_signs(self.rng, (2, self.subject.size)) * np.isfinite(point.output)
        self.upstreams = [first, first * (other + np.sign(other))]  # alike in no entry
        self.gradients = [self.subject.backward(point.values, u) for u in self.upstreams]

    def judge(self, index: int) -> Verdict:
        """Decide on the gradient of one variable."""
        x = self.point.values[index]
        gradients = [self.gradient(found, index) for found in self.gradients]
        if any(gradient.shape != x.shape for gradient in gradients):
            return Verdict.WRONG
        if x.size == 0 or self.subject.size == 0:
            return Verdict.WRONG if gradients[0].any() else Verdict.RIGHT
        movable = np.isfinite(x) & np.isfinite(gradients[0]) & np.isfinite(gradients[1])
        if (np.isfinite(x) & ~movable).any() and not self.infinitely_steep:
            return Verdict.WRONG
        # One direction moves all entries alike. The other moves each in proportion to its size.
        reaches = [movable * self.point.scales[index], np.where(movable, np.abs(x), 0.0)]
        if not reaches[1].any():
            reaches[1] = reaches[0]
        if movable.all() and all(self._plainly_right(index, reach) for reach in reaches):
            return Verdict.RIGHT

        verdicts = []
        for reach in reaches[:1] if x.size > LARGE else reaches:
            verdicts.append(self._probe_repeatedly(index, reach))
            if verdicts[-1] == Verdict.WRONG:
                return Verdict.WRONG
        if min(verdicts) == Verdict.RIGHT and movable.all() and not self._has_ties:
            return Verdict.RIGHT
        return min(max(verdicts), Verdict.PLAUSIBLE)

    def gradient(self, gradients: dict[int, Array | None], index: int) -> Array:
        """Pick out one gradient. None is a way of saying zero."""
        found = gradients[index]
        return np.zeros_like(self.point.values[index]) if found is None else found

    def _plainly_right(self, index: int, reach: Array) -> bool:
        """Two forward passes settle most cases: six digits do not agree by accident."""
        direction = reach * random_signs(self.rng, reach.shape)
        claims = [self.gradient(gradients, index) * direction for gradients in self.gradients]

        def agrees(step: float) -> bool:
            slope = self.point.central(index, direction, step)
            return all(
                abs(claimed.sum() - upstream @ slope) < self.tolerance * norm(claimed)
                for upstream, claimed in zip(self.upstreams, claims)
            )

        # Among many ReLUs the usual step may cross a kink. Only float64 feels a shorter one.
        return agrees(3e-6) or (not self.point.coarse and agrees(2e-8))

    def _keeping_ties(self, x: Array) -> Array:
        """A random direction in which equal entries move together, so that ties stay tied.

        A maximum has a kink where entries tie, but not along such a direction. However the
        backward pass shares the gradient among them, the shares must add up.
        """
        bits = (x.ravel() + 0.0).view(np.uint64) + np.uint64(1)  # adding 0.0 turns -0.0 into 0.0
        for multiplier in self.rng.integers(2**64, size=2, dtype=np.uint64) | np.uint64(1):
            bits = (bits ^ (bits >> np.uint64(32))) * multiplier
        numbers = bits.view(np.int64).reshape(x.shape) / 2.0**63
        return numbers + np.copysign(0.5, numbers)

    @cached_property
    def _has_ties(self) -> bool:
        values = (self.point.values[i] for i in self.subject.checked)
        return any(np.unique(x).size < x.size for x in values if x.size <= LARGE)

    def _probe_repeatedly(self, index: int, reach: Array) -> Verdict:
        """One failure could be a fluke of rounding, and two of ties: a median hides its kinks."""
        passes, failures = [], 0
        for attempt in range(6):
            verdict = self._probe(index, reach * self._keeping_ties(self.point.values[index]))
            if verdict == Verdict.WRONG:
                failures += 1
            elif verdict != Verdict.UNKNOWN:
                passes.append(verdict)
            if self._has_ties and passes and failures:
                break
            if failures == (4 if self._has_ties else 2):
                return Verdict.WRONG
            if len(passes) == 2 and not failures:
                return max(passes)
            if attempt and not passes and not failures:
                break
        return Verdict.UNKNOWN

    def _probe(self, index: int, direction: Array) -> Verdict:
        """Test the identity along one direction, on the outputs whose slope can be measured."""
        slope = self.point.slope(index, direction)
        if not slope.measured.any():
            return Verdict.UNKNOWN
        doubt = np.where(slope.measured, slope.doubt, 0.0)
        whole = bool(slope.measured.all())
        verdict = Verdict.RIGHT if whole else Verdict.PLAUSIBLE
        for upstream, gradients in zip(self.upstreams, self.gradients):
            if not whole:
                upstream = upstream * slope.measured
                gradients = self.subject.backward(self.point.values, upstream)
            gradient = self.gradient(gradients, index)
            claimed = np.where(direction != 0, gradient * direction, 0.0)
            size = max(norm(claimed), norm(upstream * slope.value))
            allowed = 3 * norm(upstream * doubt) + self.tolerance * size
            gap = abs(claimed.sum() - upstream @ slope.value)
            if gap > allowed:
                allowed += 5 * self._backward_noise(index, upstream, gradients) * norm(direction)
            if not gap <= allowed:
                return Verdict.WRONG
            if not allowed < 0.02 * size:
                # So loose an agreement counts only if it says that the output barely moves.
                flat = allowed < 1e-3 * self.point.rounding.size * norm(upstream)
                loose = Verdict.PLAUSIBLE if flat or allowed < 0.1 * size else Verdict.UNKNOWN
                verdict = min(verdict, loose)
        return verdict if slope.measured.mean() >= 0.5 else Verdict.UNKNOWN

    def _backward_noise(
        self, index: int, upstream: Array, gradients: dict[int, Array | None]
    ) -> float:
        """Measure the backward pass's own rounding: it too may keep something in float32."""
        gradient = self.gradient(gradients, index)
        bend = -2 * gradient
        for factor in (1 + 3e-6, 1 - 3e-6):
            values = [
                np.asarray(x * factor) if i in gradients else x
                for i, x in enumerate(self.point.values)
            ]
            try:
                bend = bend + self.gradient(self.subject.backward(values, upstream * factor), index)
            except Exception:  # the point lies on the edge of what the code accepts
                return 0.0
        largest = max(rms(self.gradient(gradients, i)) for i in gradients)
        return min(rms(bend), 1e-5 * largest)  # more than that is a jump, not rounding

    @cached_property
    def infinitely_steep(self) -> bool:
        """Whether the true slope is infinite too, as that of a square root is at zero."""
        if not np.isfinite(self.point.output).all():
            return True
        for index in self.subject.checked:
            broken = ~np.isfinite(self.gradient(self.gradients[0], index))
            if broken.shape != self.point.values[index].shape or not broken.any():
                continue
            direction = broken * self.point.scales[index] * self.rng.uniform(0.5, 1, broken.shape)
            inward = np.where(self.point.values[index] > 0, -direction, direction)
            short = 1e-6 if self.point.coarse else 1e-10
            for side in (inward, -inward, direction, -direction):
                near = np.abs(self.point.change(index, short * side)) - 10 * self.point.noise
                far = np.abs(self.point.change(index, 1e-3 * side))
                if (near / short > 1.5 * far / 1e-3).any():
                    return True
        return False
