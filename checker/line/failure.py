"""A failed check as it stands on a tape: all that the search for the line needs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..numerics.rounding import norm
from ..subject import Array
from ..tracing.replay import Values
from ..tracing.slopes import Slopes
from ..tracing.source import Edit
from ..tracing.tape import Node, Tape

TOLERANCE = 1e-6


@dataclass(eq=False)
class Claim:
    """The code's gradient for one variable."""

    name: str
    variables: list[Node]
    nodes: list[Node]  # those that `value` reads
    value: Callable[[Values], Array]
    expected: Array  # at the first point
    is_right: bool
    gradients: list[Node] = field(default_factory=list)  # before the optimizer took them

    def holds(self, values: Values) -> bool:
        """Whether the gradient is right in a replay at the first point."""
        got = self.value(values)
        return got.shape == self.expected.shape and norm(got - self.expected) <= TOLERANCE * norm(
            self.expected
        )


@dataclass(eq=False)
class Failure:
    """A run with a wrong gradient, and the truth about it."""

    tape: Tape
    live: set[Node]  # all that depends on the variables
    points: list[Values]  # replays at one or two sets of values for the variables
    slopes: list[Slopes]  # the true gradients at each
    claims: list[Claim]
    passes: Callable[[Edit], bool]  # runs the code again, with an edit
    updates: dict[Node, Claim] = field(default_factory=dict)  # the nodes that step the weights
    skipped: dict[Node, Node] = field(default_factory=dict)  # as for `replay`


def ratio(got: Any, expected: Any, tolerance: float = TOLERANCE) -> float | None:
    """The c for which `got` is `c * expected`, if there is one and it is not zero."""
    got, expected = np.ravel(got), np.ravel(expected)
    if got.size != expected.size or not (length := norm(expected)) > 0:
        return None
    c = float(got @ (expected / length)) / length
    return c if c and norm(got - c * expected) <= tolerance * abs(c) * length else None
