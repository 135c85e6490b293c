"""Choosing numbers for an exercise, so that it can be done by hand and has one right answer."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...autograd import InputError, Node, Tensor, history
from ..lines import forget_lines
from ..names import Names, name_nodes
from ..replay import gradients_of

NUMBERS = (-4, -3, -2, -2, -1, -1, 0, 1, 1, 2, 2, 3, 3, 4, 5)
NOT_ZERO = tuple(x for x in NUMBERS if x)
SMALL_POSITIVE = (0.25, 0.5, 0.5, 1, 2)  # for roots, logs and probabilities
TRIES = 300
MOST_OPS, MOST_ENTRIES = 40, 16  # more would not fit a page, or the boxes of its picture

# What can be wrong with a choice of numbers. The choice with the least in all is taken.
UNDEFINED, ON_A_KINK, REPEATED, DULL, NOT_ROUND, PARTLY_DULL = 1000, 100, 20, 8, 4, 1

_BY_HEART = {"log": 1} | dict.fromkeys(("sigmoid", "tanh", "exp", "sin", "cos", "softplus"), 0)


@dataclass(frozen=True)
class Exercise:
    """A function, and its variables' values. An entry that is NaN is left for us to choose."""

    compute: Callable[[Mapping[str, np.ndarray]], Tensor]
    values: Mapping[str, np.ndarray]


class Problem:
    """An exercise with all its numbers, and the answers."""

    def __init__(self, exercise: Exercise, given: dict[str, np.ndarray]) -> None:
        self.exercise, self.given = exercise, given
        with np.errstate(all="ignore"):
            self.result = exercise.compute(given)
        self.nodes, self.gradients = history(self.result.node), gradients_of(self.result)
        forget_lines(self.nodes)
        self.steps = [node for node in self.nodes if node.op]
        self.inputs = [node for node in self.nodes if not node.op and node in self.gradients]
        sizes = [getattr(x, "size", 1) for node in self.steps for x in node.values]
        if not self.steps:
            raise InputError(
                'there is nothing to compute. Try an expression such as "(w*x + b)^2".'
            )
        if len(self.steps) > MOST_OPS or max(sizes) > MOST_ENTRIES:
            raise InputError(
                f"a page holds up to {MOST_OPS} operations, on arrays of up to {MOST_ENTRIES} "
                "entries. Split the problem in two."
            )
        answers = [*[node.values[-1] for node in self.steps], *self.gradients.values()]
        self._answers = np.concatenate([np.ravel(x) for x in answers]).astype(float)

    @cached_property
    def names(self) -> Names:
        """The names in the statement, the picture and the key."""
        return name_nodes(self.nodes, {self.result.node: self.result.name or "L"})

    @property
    def is_round(self) -> bool:
        """Whether every answer has at most three digits, and lies between 0.01 and 200 or is 0."""
        sizes = np.abs(self._answers[self._answers != 0])
        return all(0.01 <= x <= 200 and abs(float(f"{x:.3g}") - x) < 1e-12 for x in sizes)

    @property
    def solution(self) -> bytes:
        """What a student hands in. Two variants must differ in this, and not only in the givens."""
        arrays = [self.result.array, *[self.gradients[node] for node in self.inputs]]
        return b"".join((np.round(x, 9) + 0.0).tobytes() for x in arrays)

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
        dull = (
            DULL
            if zeros.all() or any(map(_saturated, self.steps))
            else PARTLY_DULL * (zeros.mean() > 0.5)
        )
        return ON_A_KINK * self.has_kink + awkward + dull


def _saturated(node: Node) -> bool:
    """Far out, a squashing function is flat, and its answers are round only by rounding."""
    squashes = node.op.name in ("tanh", "sigmoid") or "softmax" in node.op.name
    return squashes and bool(np.abs(node.values[0]).max() > 4)


def _needs_no_calculator(node: Node) -> bool:
    """At these points everyone knows the function by heart: σ(0), exp(0), log(1)."""
    return bool(np.any(node.values[0] == _BY_HEART.get(node.op.name, np.nan)))


def _at_corner(node: Node) -> bool:
    *inputs, out = node.values
    if node.op.name in ("relu", "abs", "leaky_relu"):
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
    dealers = {id(exercise): _Dealer(exercise, None not in students) for exercise in exercises}
    sheets = []
    for student in students:
        dice = [random.Random(f"{seed} {number} {student}") for number in range(len(exercises))]
        problems = [dealers[id(exercise)].deal(die) for exercise, die in zip(exercises, dice)]
        sheets.append(Sheet(student, problems))
    return sheets


class _Dealer:
    """Draws numbers for one exercise until they are fit to set, or else takes the best.

    `variants` should be equally hard, so none of them gets numbers that save most of the work.
    """

    def __init__(self, exercise: Exercise, variants: bool) -> None:
        self.exercise, self.variants = exercise, variants
        self.labels, self.probabilities = _targets(exercise)
        self.dealt: set[bytes] = set()  # the solutions that someone has already
        self.tried: dict[bytes, tuple[float, bytes]] = {}  # the penalty and solution of each draw
        self.tries = TRIES

    def deal(self, die: random.Random) -> Problem:
        least, best = np.inf, {}
        for attempt in range(self.tries):
            usual = NOT_ZERO if self.variants else NUMBERS
            pool = SMALL_POSITIVE if least >= DULL and attempt % 3 == 2 else usual
            given = {
                name: _shared_out(x, die)
                if name in self.probabilities
                else _filled(x, self.labels.get(name, pool), die)
                for name, x in self.exercise.values.items()
            }
            if (penalty := self._penalty(given)) < least:
                least, best = penalty, given
            if least == 0:
                break
        if least >= UNDEFINED:
            raise InputError(
                "the expression or its gradient is not finite at any of the numbers tried. Give "
                "the variables inside a log, a root or a divisor values of your own, as in p=0.5"
            )
        if NOT_ROUND <= least < REPEATED:  # the round numbers have run out, so search less
            self.tries = TRIES // 10
        problem = Problem(self.exercise, best)
        self.dealt.add(problem.solution)
        return problem

    def _penalty(self, given: dict[str, np.ndarray]) -> float:
        key = b"".join(value.tobytes() for value in given.values())
        if key not in self.tried:
            problem = Problem(self.exercise, given)
            too_easy = self.variants and any(map(_needs_no_calculator, problem.steps))
            self.tried[key] = problem.penalty + DULL * too_easy, problem.solution
        penalty, solution = self.tried[key]
        return penalty + REPEATED * (solution in self.dealt)


def _targets(exercise: Exercise) -> tuple[dict[str | None, Sequence[float]], set[str | None]]:
    """The variables that stand for a class, with their classes; and those for probabilities."""
    trial = Problem(exercise, {name: np.nan_to_num(x) for name, x in exercise.values.items()})
    labels, probabilities = {}, set()
    for node in trial.steps:
        if node.op.name == "cross_entropy" and node.parents[1]:
            labels[node.parents[1].name] = range(node.values[0].shape[-1])
        elif node.op.name == "soft_nll_loss" and node.parents[1]:
            probabilities.add(node.parents[1].name)
    return labels, probabilities


def _shared_out(value: np.ndarray, die: random.Random) -> np.ndarray:
    """The open entries of each row share what is left of 1, in tenths of that."""
    rows = value.reshape(-1, value.shape[-1]).copy()
    for row in rows:
        left, places = max(0, 1 - np.nansum(row)), np.flatnonzero(np.isnan(row))
        if len(places):
            cuts = sorted(die.choices(range(1, 10), k=len(places) - 1))
            row[places] = np.round(left * np.diff([0, *cuts, 10]) / 10, 12)
    return rows.reshape(value.shape)


def _filled(value: np.ndarray, pool: Sequence[float], die: random.Random) -> np.ndarray:
    entries = [die.choice(pool) if np.isnan(entry) else entry for entry in value.flat]
    return np.array(entries, float).reshape(value.shape)
