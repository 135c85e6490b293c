"""Evidence from finite differences, entry by entry, once a gradient is known to be wrong."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..numerics.finite_differences import Point
from ..numerics.rounding import fits_in, norm
from ..numerics.second_point import nudged
from ..numerics.verdict import Trial, random_signs
from ..subject import Array, Swap
from .evidence import MAX_ENTRIES, MAX_OUTPUTS, Evidence, choose_entries


class Measurement(Evidence):
    """The truth about one variable's gradient, found by moving its entries one at a time."""

    def __init__(self, trial: Trial, index: int, wrong: Sequence[int]) -> None:
        self.point, self.subject = trial.point, trial.subject
        self.variables, self.shapes = self.subject.variables, self.subject.shapes
        self.values, self.index, self.wrong = self.point.values, index, wrong
        self.upstream = trial.upstreams[0]
        self.gradients, self.other_gradients = trial.gradients
        if trial.infinitely_steep:  # then an infinite gradient is not the mistake
            self.gradients = {
                i: None if g is None else np.nan_to_num(g, posinf=0.0, neginf=0.0)
                for i, g in self.gradients.items()
            }
        self._one_sign = not self.point.coarse and self.x.min(initial=1) > 0
        self.step = self.point.scales[index] * (5e-3 if self.point.coarse else 4e-6)

        entries = choose_entries(self.x, self.gradient)
        self._measure(entries)
        if self.x.size > MAX_ENTRIES and self.gradient.shape == self.x.shape and self.agrees.all():
            del self.got, self.agrees, self.floor  # they were worked out for the sample alone
            self._measure(np.union1d(entries, [self._find_wrong_entry()]))

    def truth(self, values: list[Array], entries: Array) -> Array:
        """The true gradient at other inputs."""
        point = Point(self.subject, values)
        slopes = [point.central(self.index, self._one_hot(j), self.step) for j in entries]
        return np.nan_to_num(np.array(slopes)) @ self.upstream

    def true_jacobian(self) -> Array | None:
        """The columns were measured on the way to the expected gradient."""
        return self._columns.T

    def claimed_jacobian(self) -> Array | None:
        """Run the backward pass once for each output."""
        if self.subject.size > 4 * MAX_OUTPUTS or self.subject.size * self.x.size > 4_000_000:
            return None
        rows = []
        for one_hot in np.eye(self.subject.size):
            if (row := self.rerun(self.values, one_hot)) is None:
                return None
            rows.append(row.flat[self.entries])
        return np.array(rows)

    def rerun(self, values: list[Array], upstream: Array, swap: Swap | None = None) -> Array | None:
        """The code's gradient in another experiment, unless the code fails at it."""
        try:
            gradient = self.subject.backward(values, upstream, swap)[self.index]
        except Exception:
            return None
        return gradient if gradient is not None and gradient.shape == self.x.shape else None

    @cached_property
    def elsewhere(self) -> Evidence | None:
        """The same gradient at other inputs, unless the code refuses them or is right there."""
        rng, checked = np.random.default_rng(5), self.subject.checked
        values = [nudged(x, rng, 0.2) if i in checked else x for i, x in enumerate(self.values)]
        try:
            other = Measurement(Trial(Point(self.subject, values)), self.index, self.wrong)
            other.elsewhere = self
            return None if other.agrees.all() or not np.isfinite(other.got).all() else other
        except Exception:
            return None

    def _measure(self, entries: Array) -> None:
        columns = {j: column for j in entries if (column := self._column(j)) is not None}
        self.entries = np.array(list(columns), dtype=np.intp)
        self._columns = np.reshape(list(columns.values()), (len(columns), self.subject.size))
        self.expected = self._columns @ self.upstream
        largest = np.abs(self.expected).max(initial=0) or np.inf
        rounding = np.max(self.point.noise * np.sqrt(self.subject.size)) / self.step / largest
        coarse = self.point.coarse or fits_in(self.gradient, np.float32)
        self.tolerance = min((1e-3 if coarse else 2e-6) + rounding, 0.03)

    def _column(self, entry: int) -> Array | None:
        """How each output depends on one entry, or None if the entry sits on a kink."""
        step, one_hot = self.step, self._one_hot(entry)
        if 0 < (size := abs(self.x.flat[entry])) < 100 * step and self._one_sign:
            step = size / 1e4  # zero may be the edge of the domain, as it is for log
        live = np.isfinite(self.point.output)
        for _ in range(2 if self.point.coarse else 4):
            right = np.where(live, self.point.change(self.index, step * one_hot), 0.0)
            left = np.where(live, self.point.change(self.index, -step * one_hot), 0.0)
            bend = (0.02 if self.point.coarse else 5e-4) * norm(right - left)
            if norm(right + left) <= bend + 4 * norm(self.point.noise * (right != -left)):
                # A step so short that it is lost in the rounding hides a kink as well.
                lost = step < self.step and 0 < norm(right - left) < 100 * norm(self.point.noise)
                return None if lost else (right - left) / (2 * step)
            step /= 10 if self.point.coarse else 100
        return None

    def _one_hot(self, entry: int) -> Array:
        one_hot = np.zeros(self.x.shape)
        one_hot.flat[entry] = 1
        return one_hot

    def _find_wrong_entry(self) -> int:
        """Halve the array again and again, keeping the half that disagrees more."""
        signs = random_signs(np.random.default_rng(4), self.x.size)
        claimed = self.gradient.ravel() * signs

        def gap(start: int, stop: int) -> float:
            direction = np.zeros(self.x.size)
            direction[start:stop] = signs[start:stop]
            slope = self.point.central(self.index, direction.reshape(self.x.shape), self.step)
            return claimed[start:stop].sum() - np.nan_to_num(slope) @ self.upstream

        start, stop = 0, self.x.size
        whole = gap(start, stop)
        while stop - start > 1:
            middle = (start + stop) // 2
            first = gap(start, middle)
            if abs(first) >= abs(whole - first):
                stop, whole = middle, first
            else:
                start, whole = middle, whole - first
        return start
