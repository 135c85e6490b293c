"""Choosing numbers for an exercise, so that it can be done by hand and has one right answer."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...autograd.errors import InputError
from ...autograd.graph import Array, Node, history
from ...autograd.tensor import Tensor
from ...autograd.walk import walk
from ..names import Names, name_nodes

NUMBERS = (-4, -3, -2, -2, -1, -1, 0, 1, 1, 2, 2, 3, 3, 4, 5)
SMALL_POSITIVE = (0.25, 0.5, 0.5, 1, 2)  # for roots, logs and probabilities
TRIES = 300
MOST_OPS, MOST_ENTRIES = 40, 16  # more would not fit a page, or the boxes of its picture

# What can be wrong with a choice of numbers. The choice with the least in all is taken.
UNDEFINED, ON_A_KINK, REPEATED, DULL, NOT_ROUND, PARTLY_DULL = 1000, 100, 20, 8, 4, 1


@dataclass(frozen=True)
class Exercise:
    """A function, and its variables' values. An entry that is NaN is left for us to choose."""

    compute: Callable[[Mapping[str, np.ndarray]], Tensor]
    values: Mapping[str, np.ndarray]


class Problem:
    """An exercise with all its numbers, and the answers."""

    def __init__(self, exercise: Exercise, given: dict[str, np.ndarray]) -> None:
        self.given = given
        with np.errstate(all="ignore"):
            self.result = exercise.compute(given)
            self.nodes = history(self.result.node)
            seed = {self.result.node: np.ones_like(self.result.array)[()]}
            self.gradients: dict[Node, Array] = dict(walk(seed, release=False))
        self.steps = [node for node in self.nodes if node.op]
        self.inputs = [node for node in self.nodes if not node.op and node in self.gradients]
        arrays = [x for node in self.steps for x in node.values if x is not None]
        if not self.steps:
            raise InputError(
                'there is nothing to compute. Try an expression such as "(w*x + b)^2".'
            )
        if (
            len(self.steps) > MOST_OPS
            or max(np.size(x) if hasattr(x, "__array__") else getattr(x, "size", 1) for x in arrays)
            > MOST_ENTRIES
        ):
            raise InputError(
                f"a page holds up to {MOST_OPS} operations, on arrays of up to {MOST_ENTRIES} "
                "entries. Split the problem in two."
            )
        answers = [*[node.values[-1] for node in self.steps], *self.gradients.values()]
        self._answers = np.concatenate([np.ravel(x) for x in answers]).astype(float)

    def names(self) -> Names:
        """The names in the statement, the picture and the key."""
        return name_nodes(self.nodes, {self.result.node: self.result.name or "L"})

    @property
    def is_round(self) -> bool:
        """Whether every answer has at most three decimals, and none is over 200."""
        exact = np.abs(self._answers - self._answers.round(3)) < 1e-12
        visible = (self._answers == 0) | (np.abs(self._answers) > 1e-4)
        return bool((exact & visible & (np.abs(self._answers) <= 200)).all())

    @property
    def has_kink(self) -> bool:
        """Whether an op is at a corner, where textbooks disagree about the gradient."""
        return any(map(_at_corner, self.steps))

    @property
    def penalty(self) -> float:
        """0 for a problem that is fit to set."""
        if not np.isfinite(self._answers).all():
            return UNDEFINED
        zeros = np.concatenate([np.ravel(self.gradients[node]) == 0 for node in self.inputs])
        # Of numbers that are not round, prefer those that three decimals can still show.
        sizes = np.abs(self._answers[self._answers != 0])
        awkward = 0 if self.is_round else NOT_ROUND + ((sizes < 0.01) | (sizes > 200)).mean()
        dull = DULL if zeros.all() else PARTLY_DULL * (zeros.mean() > 0.5)
        return ON_A_KINK * self.has_kink + awkward + dull


def _at_corner(node: Node) -> bool:
    *inputs, out = node.values
    if node.op.name in ("relu", "abs", "leak"):
        return bool(np.any(inputs[0] == 0))
    if node.op.name in ("maximum", "minimum"):
        return bool(np.any(inputs[0] == inputs[1]))
    if node.op.name in ("amax", "amin"):
        return int(np.isin(inputs[0], out).sum()) > np.size(out)
    return False


@dataclass(frozen=True)
class Sheet:
    """One student's problems. `student` is None if the whole class has the same."""

    student: str | None
    problems: list[Problem]


def deal(exercises: Sequence[Exercise], students: Sequence[str | None], seed: int) -> list[Sheet]:
    """The same exercises for each student, with numbers of their own as far as there are enough.

    A student's numbers follow from the seed and the name, so one who is added at the end of the
    list changes nobody else's.
    """
    dealt: dict[int, set[bytes]] = {id(exercise): set() for exercise in exercises}
    scores: dict[int, dict[bytes, float]] = {id(exercise): {} for exercise in exercises}
    sheets = []
    for student in students:
        dice = [random.Random(f"{seed} {n} {student}") for n in range(len(exercises))]
        problems = [_choose(x, die, dealt[id(x)], scores[id(x)]) for x, die in zip(exercises, dice)]
        sheets.append(Sheet(student, problems))
    return sheets


def _choose(
    exercise: Exercise, die: random.Random, dealt: set[bytes], scores: dict[bytes, float]
) -> Problem:
    best: tuple[float, bytes, Any] = (np.inf, b"", None)
    # Once a long search has found no perfect numbers, the next ones are kept short.
    hopeless = len(scores) > TRIES and min(scores.values()) >= NOT_ROUND
    for attempt in range(TRIES // 10 if hopeless else TRIES):
        pool = SMALL_POSITIVE if best[0] >= DULL and attempt % 3 == 2 else NUMBERS
        given = {name: _filled(value, pool, die) for name, value in exercise.values.items()}
        key = b"".join(value.tobytes() for value in given.values())
        if key not in scores:
            scores[key] = Problem(exercise, given).penalty
        penalty = scores[key] + REPEATED * (key in dealt)
        if penalty < best[0]:
            best = penalty, key, given
        if penalty == 0:
            break
    if best[0] >= UNDEFINED:
        raise InputError(
            "the expression or its gradient is not finite at any of the numbers tried. Give the "
            "variables inside a log, a root or a divisor values of your own, as in p=0.5"
        )
    dealt.add(best[1])
    return Problem(exercise, best[2])


def _filled(value: np.ndarray, pool: Sequence[float], die: random.Random) -> np.ndarray:
    entries = [die.choice(pool) if np.isnan(entry) else entry for entry in value.flat]
    return np.array(entries, float).reshape(value.shape)
