"""Finite differences that know how far they can be trusted.

A long step is spoilt by curvature and kinks, and a short one by rounding. No one step suits all
code, so `Point.slope` walks down a ladder of steps, and keeps the best for each output.
"""

import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .subject import Array, Subject, replaced

EPS64, EPS32, EPS16 = (float(np.finfo(t).eps) for t in (np.float64, np.float32, np.float16))
RATIO = 3.7  # between two steps of the ladder; not round, so that rounding errors do not line up


def norm(array: Array) -> float:
    """The Euclidean length of all the entries."""
    return float(np.sqrt(np.vdot(array, array)))


def rms(array: Array) -> float:
    """The typical size of the finite entries."""
    length = norm(array)
    if not np.isfinite(length):
        array = array[np.isfinite(array)]
        length = float(np.hypot.reduce(array, initial=0.0))
    return length / max(array.size, 1) ** 0.5


def fits_in(array: Array, dtype: type) -> bool:
    """Whether no digit would be lost in `dtype`: the mark of having been computed in it."""
    return np.array_equal(array, array.astype(dtype), equal_nan=True)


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
        return self._rounding[0]

    @property
    def eps(self) -> float:
        """The precision of the coarsest arithmetic in the forward pass."""
        return self._rounding[1]

    @property
    def coarse(self) -> bool:
        """Whether some of the forward pass has fewer digits than float64."""
        return self.eps > EPS64

    def slope(self, index: int, direction: Array) -> Slope:
        """Measure the slope along `direction`, which is about as large as the variable itself."""
        # A tiny variable may be added to large ones, where only a far longer step is felt.
        stretch = min(max(1.0, 1 / self.scales[index]), 1e12)
        longest = stretch * (0.25 if self.coarse else 0.01)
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
    def _rounding(self) -> tuple[Array, float]:
        """Measure the rounding, since a float64 result may have been float32 along the way."""
        magnitude = np.abs(self.output) + rms(self.output)
        samples = self._walk([np.abs(value) + (value == 0) * 0.1 for value in self.values])
        noise = _roughness(samples)
        if min(self.scales) < 0.03:
            wider = _roughness(self._walk([np.ones_like(value) for value in self.values]))
            noise = np.maximum(noise, np.where(wider < 1e-6 * magnitude, wider, 0.0))
        eps = EPS64
        if fits_in(samples, np.float32) or rms(noise) > 1e-11 * rms(self.output):
            eps = EPS32
        if fits_in(samples, np.float16) and not fits_in(samples, np.int16):
            eps = EPS16
        return np.nan_to_num(np.maximum(eps * magnitude, 3 * noise), posinf=0.0), eps

    def _walk(self, reaches: list[Array]) -> Array:
        """Take short, even steps away from the point, leaving behind any kink that it sits on."""
        rng = np.random.default_rng(0)
        steps = {
            i: 1.7e-5 * np.nan_to_num(reaches[i], posinf=0) * rng.uniform(-1, 1, reaches[i].shape)
            for i in self.subject.checked
        }
        walk = (
            [np.asarray(x + n * steps[i]) if i in steps else x for i, x in enumerate(self.values)]
            for n in range(1, 14)
        )
        return np.array([self.subject.forward(values) for values in walk])


def _roughness(samples: Array) -> Array:
    """Fourth differences wipe out a smooth function and leave its rounding, about 6 times over."""
    differences = np.sort(np.abs(np.diff(samples, 4, axis=0)), axis=0)
    median = differences[len(differences) // 2]  # a kink along the way spoils fewer than half
    return np.nan_to_num(median, posinf=0.0) / 6
