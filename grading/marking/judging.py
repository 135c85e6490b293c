"""Compare what one call of a student's code returned with the right answers."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...checker import compare_gradients
from ...checker.arrays import is_float_array
from ...checker.nesting import Path, leaves
from ..assignment.cases import Case
from .attempt import Attempt, Mistake

# Relative errors of a forward. Between the first two, the student has rounded somewhere or added
# an epsilon of their own, and their gradient is then held to single precision only.
EXACT, TOLERANCE, FLOAT32_TOLERANCE = 1e-10, 1e-5, 1e-4
LUCK = 5.5  # standard deviations: a right mask strays further about once in 25 million


class WrongGradients(NamedTuple):
    """Which gradients are wrong, by where their arrays lie in the arguments, and why."""

    paths: set[Path]
    mistake: Mistake


def with_own_mask(case: Case, outputs: list[Any]) -> Case:
    """Students draw a mask in many right ways, so we read theirs from the zeros in the output."""
    if case.question.exercise.keep is None or not outputs:
        return case
    shape = np.shape(case.question.arguments[0])
    fits = isinstance(outputs[0], np.ndarray) and outputs[0].shape == shape
    return case.with_mask(outputs[0] != 0) if fits else case


def judge_mask(case: Case, own: Case, function: str) -> Mistake | None:
    """Whether a random layer keeps the right share of the entries."""
    if (keep := case.question.exercise.keep) is None or own.question.mask is None:
        return None
    kept = own.question.mask[next(iter(case.outputs.values())) != 0]
    if abs(kept.mean() - keep) <= LUCK * math.sqrt(keep * (1 - keep) / kept.size):
        return None
    text = f"The mask of {function} keeps {kept.mean():.0%} of the entries, not about {keep:.0%}."
    return Mistake("forward: values", text + _given(case))


def judge_forward(case: Case, outputs: list[Any], function: str) -> Mistake | None:
    """What is wrong with one call's outputs, if anything."""
    for number, (path, expected) in enumerate(case.outputs.items()):
        got = outputs[number] if number < len(outputs) else None
        name = "The output" if len(case.outputs) == 1 else f"Output {number + 1}"
        if path and isinstance(path[-1], str):
            name = f"The {path[-1]}"
        if not isinstance(got, np.ndarray):
            text = f"{name} of {function} is {str(got)[:60]}, not an array of numbers."
            return Mistake("wrong return value", text)
        if got.shape != expected.shape and not (got.size == 1 and expected.ndim == 0):
            text = f"has shape {got.shape}, but should have shape {expected.shape}."
            return Mistake("forward: shape", f"{name} of {function} {text}{_given(case)}")
        errors = _errors(got, expected)
        wrong = errors > (FLOAT32_TOLERANCE if _is_single(case, got) else TOLERANCE)
        if wrong.any():
            at = np.unravel_index(errors.argmax(), errors.shape)
            index = f"At {[int(i) for i in at]} it" if at else "It"
            share = f" in {wrong.sum()} of {wrong.size} entries" if at else ""
            text = (
                f"{name} of {function} is wrong{share}. {index} is "
                f"{float(got.reshape(expected.shape)[at]):.7g}, but should be "
                f"{float(expected[at]):.7g}.{_given(case)}"
            )
            return Mistake("forward: values", text)
    return None


def _errors(got: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each entry's error, relative to its own size plus a typical entry's."""
    with np.errstate(all="ignore"):
        size = np.abs(expected.astype(float))
        gap = np.abs(got.reshape(expected.shape).astype(float) - expected)
        errors = gap / (size + (size.mean() if size.any() else 1.0))
    return np.where(np.isnan(errors), np.inf, errors)


def largest_error(got: Any, expected: np.ndarray) -> float:
    """The largest relative error in `got`. It is infinite if that is no array like `expected`."""
    fits = isinstance(got, np.ndarray) and got.shape == expected.shape
    return float(_errors(got, expected).max(initial=0)) if fits else math.inf


def is_close(got: Any, expected: np.ndarray, tolerance: float = TOLERANCE) -> bool:
    """Whether `got` is an array like `expected`, to a relative `tolerance`."""
    return largest_error(got, expected) <= tolerance


def _is_single(case: Case, got: np.ndarray) -> bool:
    arrays = [x for _, x in leaves((case.question.arguments, got)) if isinstance(x, np.ndarray)]
    return any(array.dtype == np.float32 for array in arrays)


def _given(case: Case) -> str:
    def describe(name: str, value: Any) -> str:
        if isinstance(value, np.ndarray) and value.ndim:
            return f"{name} of shape {value.shape}"
        if isinstance(value, np.ndarray):
            return f"{name}={value.item():.7g}"
        holds_arrays = any(isinstance(leaf, np.ndarray) for _, leaf in leaves(value))
        return name if holds_arrays else f"{name}={value!r:.80}"

    described = map(describe, case.question.names, case.question.arguments)
    return f"\nIt was given {', '.join(described)}."


def judge_backward(case: Case, attempt: Attempt, calls: Sequence[int]) -> WrongGradients | None:
    """What is wrong with the gradients of `calls`, which had the case's upstreams in order."""
    question = case.question
    arrays = {
        path: x
        for path, x in leaves(question.arguments)
        if path in question.wrt or (len(path) == 1 and is_float_array(x))
    }
    names = _students_names(case, list(arrays), attempt.names)
    wanted = [names[path] for path in question.wrt]
    returned = [dict(zip(wanted, attempt.gradients[call])) for call in calls]
    got = [{name: _array_or_none(each.get(name)) for name in wanted} for each in returned]
    first = list(got[0].values())
    if any(all(map(is_close, first, side)) for side in case.also_right):
        return None

    def true_gradients(inputs: dict[str, Any], upstream: tuple) -> dict[str, np.ndarray]:
        values = {path: inputs[name] for path, name in names.items()}
        if upstream is case.upstreams[0] and all(map(np.array_equal, values.values(), given)):
            return dict(zip(wanted, case.gradients))
        return dict(zip(wanted, question.changed(values).true_gradients(upstream)))

    given = list(arrays.values())
    is_rounded = any(
        not isinstance(output, np.ndarray)
        or output.size != expected.size
        or _is_single(case, output)
        or (_errors(output, expected) > EXACT).any()
        for output, expected in zip(attempt.outputs[calls[0]], case.outputs.values())
    )
    inputs, upstreams = dict(zip(names.values(), given)), case.upstreams[: len(calls)]
    report = compare_gradients(inputs, upstreams, got, true_gradients, single=is_rounded)
    if report.ok:
        return None
    wrong = {i for i, name in enumerate(wanted) if name in report.wrong_names or report.error}
    on_a_kink = {i for i in wrong for side in case.also_right if is_close(first[i], side[i])}
    paths = {question.wrt[i] for i in wrong - on_a_kink or wrong}
    for name, value in returned[0].items():
        if isinstance(value, str):
            text = f"d{name} is {value[:60]}, but must be an array of numbers shaped like {name}."
            return WrongGradients(paths, Mistake("wrong return value", text))
    mistake = Mistake(f"backward: {report.fault}", str(report), report._repr_html_())
    return WrongGradients(paths, mistake)


def _array_or_none(value: Any) -> np.ndarray | None:
    return value if isinstance(value, np.ndarray) else None


def _students_names(case: Case, paths: list[Path], reported: list[Any]) -> dict[Path, str]:
    teachers = {path: case.question.name_of(path) for path in paths}
    own = teachers | {
        path: name
        for path, name in zip(case.question.wrt, reported)
        if isinstance(name, str) and name.isidentifier() and len(name) < 40
    }
    return own if len(set(own.values())) == len(own) else teachers
