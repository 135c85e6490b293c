"""What is known about one wrong gradient: all that a diagnosis may look at."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..subject import Array, Swap, Variable

MAX_ENTRIES = 400  # of a larger gradient, only a sample is compared
MAX_OUTPUTS = 256  # the code's own Jacobian costs one backward pass for each output


class Jacobians(NamedTuple):
    """One row for each output, and one column for each of the compared entries."""

    true: Array
    claimed: Array


class Evidence(ABC):
    """Expected against got, under one upstream gradient.

    A subclass says where the truth comes from: finite differences, or a reference.
    """

    variables: Sequence[Variable]
    values: list[Array]
    shapes: Sequence[tuple[int, ...]]  # of the outputs
    index: int  # of the variable whose gradient is wrong
    wrong: Sequence[int]  # all such variables
    upstream: Array
    gradients: dict[int, Array | None]  # as the code gave them
    other_gradients: dict[int, Array | None]  # the same, under another upstream gradient
    entries: Array  # flat indices of the entries whose true gradient is known
    expected: Array  # the true gradient there
    tolerance: float  # relative

    @abstractmethod
    def truth(self, values: list[Array], entries: Array) -> Array:
        """The true gradient at other inputs."""

    @abstractmethod
    def true_jacobian(self) -> Array | None:
        """The true Jacobian's columns for `entries`, if they can be had."""

    @abstractmethod
    def claimed_jacobian(self) -> Array | None:
        """The same, as the backward pass has it: its answers to one-hot upstream gradients."""

    def rerun(self, values: list[Array], upstream: Array, swap: Swap | None = None) -> Array | None:
        """The code's gradient in another experiment, if the code is at hand."""
        return None

    @cached_property
    def elsewhere(self) -> "Evidence | None":
        """The same gradient at other inputs, if the code is at hand and is wrong there too."""
        return None

    @property
    def x(self) -> Array:
        """The variable's value."""
        return self.values[self.index]

    @property
    def name(self) -> str:
        """The variable's name, such as W."""
        return self.variables[self.index].name

    @property
    def label(self) -> str:
        """The gradient's name, such as dW."""
        return self.variables[self.index].gradient

    @property
    def unit(self) -> float:
        """For a loss, the upstream gradient: dividing by it gives the numbers a student knows."""
        return float(self.upstream[0]) if self.upstream.size == 1 else 1.0

    @cached_property
    def gradient(self) -> Array:
        """The whole of the code's gradient."""
        found = self.gradients[self.index]
        return np.zeros_like(self.x) if found is None else found

    @cached_property
    def got(self) -> Array:
        """The code's gradient at `entries`. Only for a gradient of the right shape."""
        return self.gradient.flat[self.entries]

    @cached_property
    def floor(self) -> float:
        """A difference smaller than this means nothing."""
        return self.tolerance * float(np.abs(self.expected).max(initial=0))

    @cached_property
    def agrees(self) -> Array:
        """Which of the compared entries are right."""
        return np.abs(self.got - self.expected) <= self.floor

    @cached_property
    def factor(self) -> float | None:
        """The number that the true gradient must be multiplied by to give the code's, if any."""
        factor = float(self.got @ self.expected / (self.expected @ self.expected))
        is_one = not abs(factor - 1) > max(3 * self.tolerance, 2e-4)
        return factor if not is_one and self.same(self.got, factor * self.expected) else None

    @cached_property
    def misplaced(self) -> bool:
        """Whether the compared entries hold the right numbers, in whatever order."""
        return self.same(np.sort(self.got), np.sort(self.expected))

    @cached_property
    def jacobians(self) -> Jacobians | None:
        """Both Jacobians, where the layer is small enough."""
        claimed = self.claimed_jacobian()
        true = None if claimed is None else self.true_jacobian()
        return None if true is None or claimed is None else Jacobians(true, claimed)

    @cached_property
    def contributions(self) -> Array | None:
        """What each output (a row) should add to each compared entry (a column)."""
        true = self.true_jacobian()
        return None if true is None else true * self.upstream[:, None]

    def same(self, a: Array, b: Array, tolerance: float = 0.0) -> bool:
        """Whether two arrays agree, and in more than being zero."""
        largest, tolerance = np.abs(b).max(initial=0), tolerance + self.tolerance
        return bool(
            a.shape == b.shape and largest > 0 and np.abs(a - b).max() <= tolerance * largest
        )

    def is_right(self, candidate: Array | None) -> bool:
        """Whether `candidate` is the true gradient."""
        if candidate is None or candidate.shape != self.x.shape:
            return False
        return self.same(candidate.flat[self.entries], self.expected)


def choose_entries(x: Array, gradient: Array | None) -> Array:
    """All the entries of a small array; of a large one, a sample with some that are not zero."""
    if x.size <= MAX_ENTRIES:
        return np.arange(x.size)
    rng = np.random.default_rng(3)
    sample = [rng.choice(x.size, 12, replace=False)]
    if gradient is not None and gradient.shape == x.shape:
        for kind in (gradient != 0, ~np.isfinite(gradient)):
            if kind.any():
                sample.append(rng.choice(np.flatnonzero(kind), 6))
    return np.unique(np.concatenate(sample))
