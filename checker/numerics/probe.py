"""A quick look at the true gradient: enough to tell which of several arrays is meant for it.

It passes and fails nothing. The verdict comes later, on what was chosen.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..subject import Array, replaced
from .rounding import fits_in, norm, rms
from .second_point import is_plain, nudged
from .verdict import random_signs

CLOSE = 1e-3  # relative; float32 code must fit too


class Probe:
    """Two slopes for each variable, under one upstream gradient, near the given values."""

    def __init__(self, forward: Callable[[list[Array]], Array], values: list[Array]) -> None:
        self._forward, self._rng = forward, np.random.default_rng(7)
        self.values = [nudged(x, self._rng, 0.1, False) if is_plain(x) else x for x in values]
        output = forward(self.values)
        self.upstream = random_signs(self._rng, output.size)
        self._step = 1e-3 if fits_in(output, np.float32) else 1e-6
        self._slopes: dict[int, list[tuple[Array, float]]] = {}

    def slopes(self, index: int) -> list[tuple[Array, float]]:
        """Two directions in which to move one variable, each with the slope along it."""
        if index not in self._slopes:
            x = self.values[index]
            directions = (rms(x) or 1.0) * random_signs(self._rng, (2, *x.shape))
            self._slopes[index] = [(v, self._slope(index, v)) for v in directions]
        return self._slopes[index]

    def gap(self, index: int, gradient: Any) -> float:
        """How far `gradient` is from the truth, as a share of its own size."""
        if np.shape(gradient) != self.values[index].shape or not np.any(gradient):
            return math.inf
        terms = [(np.multiply(gradient, v), slope) for v, slope in self.slopes(index)]
        gaps = [abs(claimed.sum() - slope) / norm(claimed) for claimed, slope in terms]
        return float(np.nan_to_num(np.max(gaps), nan=math.inf))

    def fits(self, index: int, gradient: Any) -> bool:
        """Whether `gradient` seems right."""
        return self.gap(index, gradient) < CLOSE

    def ratio(self, index: int, gradient: Array) -> float:
        """How many times the true gradient `gradient` is, if it is a multiple of it."""
        direction = gradient / rms(gradient) * rms(self.values[index])
        return float(np.vdot(gradient, direction) / self._slope(index, direction))

    def _slope(self, index: int, direction: Array) -> float:
        right, left = (
            self._forward(replaced(self.values, index, self.values[index] + step * direction))
            for step in (self._step, -self._step)
        )
        return float(np.nan_to_num(right - left) @ self.upstream) / (2 * self._step)
