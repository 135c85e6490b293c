"""Exercises of our own making, at three levels."""

import operator
import random
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ...autograd import Tensor, functions, tensor
from .problems import PARTLY_DULL, Exercise, deal

LEVELS = {
    1: "sums, products and squares, each variable used once",
    2: "max and ReLU, and a variable that is used twice",
    3: "vectors and matrices",
}

Tree = str | tuple[Any, ...]  # a variable, or a function and its arguments

_ARITHMETIC = (operator.add, operator.sub, operator.mul)
_GATES = (functions.maximum, functions.minimum)

# Each function, and the shape of each of its variables.
_LAYERS: list[tuple[Callable[..., Tensor], dict[str, tuple[int, ...]]]] = [
    (lambda w, x, b: (w @ x + b) ** 2, {"w": (2,), "x": (2,), "b": ()}),
    (lambda W, x: ((W @ x) ** 2).sum(), {"W": (2, 2), "x": (2,)}),
    (lambda W, x, b: (W @ x + b).relu().sum(), {"W": (2, 2), "x": (2,), "b": (2,)}),
    (lambda u, W, x: u @ (W @ x).relu(), {"u": (2,), "W": (2, 2), "x": (2,)}),
    (lambda W, x, y: ((W @ x - y) ** 2).mean(), {"W": (2, 3), "x": (3,), "y": (2,)}),
    (lambda w, x, b: (w * x + b).amax() ** 2, {"w": (3,), "x": (3,), "b": ()}),
    (lambda x, W: x @ (W @ x), {"x": (2,), "W": (2, 2)}),
]


def invent(count: int, level: int | None, seed: int) -> list[Exercise]:
    """`count` different exercises. With no `level`, they rise from the first to the last."""
    die = random.Random(f"{seed} exercises")
    layers = die.sample(_LAYERS, len(_LAYERS))
    exercises: list[Exercise] = []
    trees: list[Tree] = []
    while len(exercises) < count:
        now = level or 1 + (len(exercises) * 3 + 1) // max(count, 2)
        if now == 3:
            layers.append(layers.pop(0))
            exercises.append(_exercise(*layers[-1]))
            continue
        variables = ["x", "y", "z", "w"][: die.choice([3, 4]) if now == 1 else 3]
        tree = _grow(variables + ([die.choice("xy")] if now == 2 else []), now, die)
        exercise = _exercise(partial(_compute, tree), dict.fromkeys(variables, ()))
        if tree not in trees and _is_worth_setting(tree, exercise, now):
            trees.append(tree)
            exercises.append(exercise)
    return exercises


def _grow(parts: list[Any], level: int, die: random.Random) -> Tree:
    """Join neighbours until one tree is left. One part on the way gets a square or a ReLU."""
    bend = functions.square if level == 1 else die.choice([functions.square, functions.relu])
    bend_at = die.randrange(1, len(parts) + (level == 1))
    while len(parts) > 1:
        at = die.randrange(len(parts) - 1)
        joined = (die.choice(_ARITHMETIC + _GATES * (level - 1)), *parts[at : at + 2])
        parts[at : at + 2] = [(bend, joined) if len(parts) - 1 == bend_at else joined]
    return parts[0]


def _is_worth_setting(tree: Tree, exercise: Exercise, level: int) -> bool:
    used = _functions(tree)
    gates = sum(f in (*_GATES, functions.relu) for f in used)
    if operator.mul not in used or len(set(used)) < len(used) - 1 or len(set(used)) < 2:
        return False
    if level == 2 and gates != 1:
        return False
    return deal([exercise], [None], 0)[0].problems[0].penalty < PARTLY_DULL


def _functions(tree: Tree) -> list[Any]:
    return [] if isinstance(tree, str) else [tree[0], *[f for x in tree[1:] for f in _functions(x)]]


def _compute(tree: Tree, **variables: Tensor) -> Tensor:
    if isinstance(tree, str):
        return variables[tree]
    return tree[0](*[_compute(part, **variables) for part in tree[1:]])


def _exercise(function: Callable[..., Tensor], shapes: Mapping[str, tuple[int, ...]]) -> Exercise:
    def compute(given: Mapping[str, np.ndarray]) -> Tensor:
        return function(**{n: tensor(x, requires_grad=True, name=n) for n, x in given.items()})

    return Exercise(compute, {name: np.full(shape, np.nan) for name, shape in shapes.items()})
