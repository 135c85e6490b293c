"""The classic mistakes that an exercise's inputs would not show.

A mistake costs points only where it changes a number. Each function here looks for one reason why
it would not, and a reason counts only if it holds in every case.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...checker.arrays import is_float_array
from ...checker.nesting import Path, leaves
from .cases import Case, Question, draw_cases
from .exercise import Exercise

VISIBLE = 1e-4  # a smaller change is within the tolerance of a forward
FAR = 7  # past the end of the usual clips, and yet a tanh still has a slope there
Spots = Iterator[str]


@np.errstate(all="ignore")
def blind_spots(exercise: Exercise) -> list[str]:
    """One sentence for each mistake that a student could make here and keep full marks."""
    finders = (_axes, _constant_arrays, _settings, _gates, _overlaps)
    first, *others = (
        [spot for finder in finders for spot in finder(case)] for case in draw_cases(exercise, 0)
    )
    return [spot for spot in dict.fromkeys(first) if all(spot in each for each in others)]


def _arrays(question: Question) -> dict[str, np.ndarray]:
    found = leaves(question.arguments)
    return {question.name_of(path): x for path, x in found if is_float_array(x) and x.size > 1}


def _axes(case: Case) -> Spots:
    arrays = _arrays(case.question)
    shapes = {name: x.shape for name, x in arrays.items()}
    if (output := next(iter(case.outputs.values())).shape) not in shapes.values():
        shapes["the output"] = output
    for name, shape in shapes.items():
        for i, j in itertools.combinations(range(len(shape)), 2):
            if shape[i] == shape[j] > 1:
                yield (
                    f"Axes {i} and {j} of {name} have the same size, so mixing them up may not "
                    "show. Give each axis a size of its own."
                )
    for name, x in list(arrays.items())[:1]:
        if x.ndim > 1 and 1 in (x.shape[0], x.shape[-1]):
            yield f"{name} may hold one example only, so a mean in place of a sum would not show."


def _constant_arrays(case: Case) -> Spots:
    question = case.question
    for name, x in _arrays(question).items():
        if (x == 0).all() or (x == 1).all():
            yield f"{name} is all {x.flat[0]:g}s, so leaving it out may not show."
    for (a, x), (b, y) in itertools.combinations(_arrays(question).items(), 2):
        if np.array_equal(x, y) and x.std():
            yield f"{a} and {b} are equal, so using one for the other would not show."
    for path, gradient in zip(question.wrt, case.gradients):
        if np.abs(gradient).max() < 1e-12:
            yield f"The gradient of {question.name_of(path)} is zero, so zeros would pass for it."


def _numbers(question: Question) -> dict[Path, Any]:
    found = leaves(question.arguments)
    return {path: x for path, x in found if isinstance(x, int | float) and not isinstance(x, bool)}


def _settings(case: Case) -> Spots:
    question, numbers = case.question, _numbers(case.question)
    for path, value in numbers.items():
        name = question.name_of(path)
        if value == 0 or (value == 1 and "pad" not in name):
            yield f"{name} is {value}, so ignoring it may not show."
        elif isinstance(value, float) and abs(value) < 0.01 and _same_without(case, path):
            yield f"{name} is so small that leaving it out would not show. Try 0.1."
    for (a, x), (b, y) in itertools.combinations(numbers.items(), 2):
        if x == y and x != 0:
            names = f"{question.name_of(a)} and {question.name_of(b)}"
            yield f"{names} are equal, so using one for the other would not show."


def _same_without(case: Case, path: Path) -> bool:
    try:
        outputs = case.question.changed({path: 1e-30}).true_outputs()
    except Exception:  # the reference needs it
        return False
    pairs = zip(outputs.values(), case.outputs.values())
    return all(np.abs(a - b).max() <= VISIBLE * np.abs(b).max() for a, b in pairs)


def _gates(case: Case) -> Spots:
    """A ReLU or a clip stops some gradients. See whether it does elsewhere, but never here."""
    question = case.question
    if len(question.wrt) != 1:  # moving one of several arrays may shut a gate that they do reach
        return
    for path, x, gradient in zip(question.wrt, question.values, case.gradients):
        for side, word in ((1, "higher"), (-1, "lower")):
            if x.size == 1 or (gradient[side * x >= 0] == 0).any():
                continue
            try:
                far = question.changed({path: side * (FAR + np.abs(x) / (1 + np.abs(x)))})
                there = far.true_gradients(case.upstreams[0])[question.wrt.index(path)]
            except Exception:  # outside the reference's domain
                continue
            if not there.any():
                yield (
                    f"The gradient of {question.name_of(path)} is cut off at {word} values, which "
                    "the inputs never reach, so a missing mask would not show."
                )


def _overlaps(case: Case) -> Spots:
    """`=` for `+=` shows only where two outputs lean on one entry."""
    question, ending = case.question, "so `=` in place of `+=` would not show."
    whole = {question.name_of(p): x for p, x in _numbers(question).items() if isinstance(x, int)}
    strides = [x for name, x in whole.items() if "stride" in name]
    sizes = [x for name, x in whole.items() if "stride" not in name and "pad" not in name]
    sizes += [n for x in list(_arrays(question).values())[1:] if x.ndim > 2 for n in x.shape[2:]]
    if strides and sizes and case.gradients and min(strides) >= max(sizes):
        yield f"The windows never overlap, {ending}"
    has_unused_rows = any(g.ndim > 1 and not g.any(axis=-1).all() for g in case.gradients)
    for path, x in leaves(question.arguments):
        is_index = isinstance(x, np.ndarray) and x.dtype.kind in "iu"
        if is_index and has_unused_rows and np.unique(x).size == x.size:
            yield f"No index in {question.name_of(path)} comes twice, {ending}"
