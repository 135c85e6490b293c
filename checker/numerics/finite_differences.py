"""Finite differences that know how far they can be trusted.

A long step is spoilt by curvature and kinks, and a short one by rounding. No one step suits all
code, so `Point.slope` walks down a ladder of steps, and keeps the best for each output.
"""

import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..subject import Array, Subject, replaced
from .rounding import EPS64, Rounding, measure_rounding, rms

RATIO = 3.7  # between two steps of the ladder; not round, so that rounding errors do not line up


class Slope(NamedTuple):
    """How fast each output changes along a direction."""

    value: Array
    doubt: Array  # how far off each may be
    measured: Array  # False at a kink, a jump, or the edge of the domain


class Point:
    """The forward pass in the neighbourhood of one set of inputs."""

    def __init__(self, subject: Subject, values: list[Array]) -> None:
        self.subject, self.values = subject, values
        self.output = subject.forward(values)
        self.scales = [rms(value) or 1.0 for value in values]

    def change(self, index: int, step: Array) -> Array:
        """How the outputs change when `step` is added to one variable."""
        moved = replaced(self.values, index, self.values[index] + step)
        return self.subject.forward(moved) - self.output

    def central(self, index: int, direction: Array, step: float) -> Array:
        """The textbook estimate of the slope: (f(x + h) - f(x - h)) / 2h."""
        move = step * direction
        return (self.change(index, move) - self.change(index, -move)) / (2 * step)

    @property
    def noise(self) -> Array:
        """The rounding error of each output."""
        return self.rounding.noise

    @property
    def eps(self) -> float:
        """The precision of the coarsest arithmetic in the forward pass."""
        return self.rounding.eps

    @property
    def coarse(self) -> bool:
        """Whether some of the forward pass has fewer digits than float64."""
        return self.eps > EPS64

    def slope(self, index: int, direction: Array) -> Slope:
        """Measure the slope along `direction`, which is about as large as the variable itself."""
        # At 1e5, a step in proportion could leap over a whole sigmoid, and find it flat.
        longest = 0.25 / max(self.scales[index] / 10, 1) if self.coarse else 0.01
        best, doubt = np.zeros_like(self.output), np.full_like(self.output, np.inf)
        for step, value, error in self._ladder(index, direction, longest):
            rounding = 2 * (self.noise + self.eps * np.abs(value)) / step
            error = error + rounding
            # A shorter step is nearer the truth, unless rounding explains all that it shows.
            take = (error < doubt) | (error > 30 * rounding)
            take |= np.abs(value - best) > 4 * (error + doubt)
            best, doubt = np.where(take, value, best), np.where(take, error, doubt)
            settled = (doubt <= RATIO * rounding + 1e-9 * rms(best)) | ~np.isfinite(self.output)
            if step < 8 * self.eps or (step < 2e-3 and settled.all()):
                break
        share, usual_step = (0.02, 4e-3) if self.coarse else (1e-4, 1e-5)
        allowed = share * (np.abs(best) + rms(best)) + 10 * self.noise / usual_step
        return Slope(best, doubt, np.isfinite(doubt) & (doubt <= allowed))

    def _ladder(
        self, index: int, direction: Array, longest: float
    ) -> Iterator[tuple[float, Array, Array]]:
        """Yield ever shorter steps, each with its estimate of the slope and of the error."""

        def differences() -> Iterator[tuple[float, Array, Array]]:
            for rung in itertools.count():
                step = longest / RATIO**rung
                move = step * direction
                right, left = self.change(index, move) / step, self.change(index, -move) / -step
                yield step, (right + left) / 2, right - left

        def extrapolations() -> Iterator[tuple[float, Array, Array]]:
            # Richardson's trick: two steps together cancel the error that curvature causes.
            # What is then left of the gap between the right and left slopes is a kink.
            for (_, long, long_gap), (step, short, gap) in itertools.pairwise(differences()):
                slope = short + (short - long) / (RATIO**2 - 1)
                yield step, slope, np.abs(gap + (gap - long_gap) / (RATIO - 1))

        for (step, slope, kink), (_, finer, finer_kink) in itertools.pairwise(extrapolations()):
            error = np.abs(slope - finer) + np.maximum(kink, finer_kink / RATIO)
            finite = np.isfinite(error)
            yield step, np.where(finite, slope, 0.0), np.where(finite, error, np.inf)

    @cached_property
    def rounding(self) -> Rounding:
        """Measured only when needed: most right code is passed without it."""
        return measure_rounding(self.subject, self.values, self.output)
