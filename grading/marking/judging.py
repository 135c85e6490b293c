"""Compare what a student's functions returned with the right answers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...checker import compare_gradients, gradient_key
from ..assignment.cases import Case
from .attempt import Attempt, Mistake

# Relative errors of a forward. Between the first two, the student has rounded somewhere or added
# an epsilon of their own, and their gradient is then held to single precision only.
EXACT, TOLERANCE, FLOAT32_TOLERANCE = 1e-10, 1e-5, 1e-4


def judge_forward(case: Case, outputs: list[Any], function: str) -> Mistake | None:
    """What is wrong with one call's outputs, if anything."""
    for position, (got, expected) in enumerate(zip(outputs, case.outputs), start=1):
        name = "the output" if len(outputs) == 1 else f"output {position}"
        if not isinstance(got, np.ndarray):
            text = f"{name.capitalize()} of {function} is {str(got)[:60]}, not an array of numbers."
            return Mistake("wrong return value", text)
        if got.shape != expected.shape and not (got.size == 1 and expected.ndim == 0):
            text = f"has shape {got.shape}, but should have shape {expected.shape}."
            return Mistake(
                "forward: shape", f"{name.capitalize()} of {function} {text}{_given(case)}"
            )
        errors = _errors(got, expected)
        wrong = errors > (FLOAT32_TOLERANCE if _is_single(case, got) else TOLERANCE)
        if wrong.any():
            at = np.unravel_index(errors.argmax(), errors.shape)
            index = f"At {[int(i) for i in at]} it" if at else "It"
            share = f" in {wrong.sum()} of {wrong.size} entries" if at else ""
            text = (
                f"{name.capitalize()} of {function} is wrong{share}. {index} is "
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


def _is_close(got: np.ndarray | None, expected: np.ndarray) -> bool:
    if got is None or got.shape != expected.shape:
        return False
    return bool((_errors(got, expected) <= TOLERANCE).all())


def _is_single(case: Case, got: np.ndarray) -> bool:
    arrays = [value for value in (*case.arguments, got) if isinstance(value, np.ndarray)]
    return any(array.dtype == np.float32 for array in arrays)


def _given(case: Case) -> str:
    described = (
        f"{name} of shape {value.shape}"
        if isinstance(value, np.ndarray)
        else f"{name}={value!r:.80}"
        for name, value in zip(case.names, case.arguments)
    )
    return f"\nIt was given {', '.join(described)}."


def judge_backward(case: Case, attempt: Attempt, calls: Sequence[int]) -> Mistake | None:
    """What is wrong with the gradients of `calls`, which had the case's upstreams in order."""
    names = _students_names(case, attempt.parameters)
    wanted = [names[i] for i in case.wrt]
    got = [_by_name(attempt.gradients[call], case, names) for call in calls]
    if None in got:
        returned = attempt.gradients[calls[got.index(None)]]
        return _wrong_count(case, wanted, returned)

    for name, value in (item for each in got if each for item in each.items()):
        if isinstance(value, str):
            text = f"d{name} is {value[:60]}, but must be an array of numbers shaped like {name}."
            return Mistake("wrong return value", text)

    first = list((got[0] or {}).values())
    if any(all(map(_is_close, first, side)) for side in case.also_right):
        return None

    def true_gradients(inputs: dict[str, Any], upstream: tuple) -> dict[str, np.ndarray]:
        return dict(zip(wanted, case.true_gradients(tuple(inputs.values()), upstream)))

    is_rounded = any(
        not isinstance(output, np.ndarray)
        or output.size != expected.size
        or _is_single(case, output)
        or (_errors(output, expected) > EXACT).any()
        for output, expected in zip(attempt.outputs[calls[0]], case.outputs)
    )
    report = compare_gradients(
        dict(zip(names, case.arguments)),
        case.upstreams[: len(calls)],
        [each for each in got if each is not None],
        true_gradients,
        single=is_rounded,
    )
    if report.ok:
        return None
    return Mistake(f"backward: {report.fault}", str(report), report._repr_html_())


def _students_names(case: Case, parameters: list[Any]) -> tuple[str, ...]:
    names = tuple(parameters[: len(case.names)])
    are_usable = all(
        isinstance(name, str) and name.isidentifier() and len(name) < 40 for name in names
    )
    return names if are_usable and len(set(names)) == len(case.names) else case.names


def _by_name(returned: list | dict, case: Case, names: tuple[str, ...]) -> dict[str, Any] | None:
    """Match the gradients to the arguments, or return None if they cannot be matched."""
    if isinstance(returned, dict):
        keys = {
            i: key
            for spelt in (case.names, names)  # the teacher's names, then the student's own
            for i in case.wrt
            if (key := gradient_key(returned, spelt[i], spelt)) is not None
        }
        found = {i: returned[keys[i]] for i in case.wrt if i in keys}
    elif len(returned) == len(case.wrt):
        found = dict(zip(case.wrt, returned))
    elif len(returned) == len(names):  # as in PyTorch, with None for the labels
        found = {i: returned[i] for i in case.wrt}
    else:
        return None
    if len(found) < len(case.wrt):
        return None
    return {names[i]: x if isinstance(x, np.ndarray | str) else None for i, x in found.items()}


def _wrong_count(case: Case, wanted: list[str], returned: list | dict) -> Mistake:
    if isinstance(returned, dict):
        what = f"a dict with the keys {list(returned)!s:.100}"
    elif len(returned) == 1 and returned[0] is None:
        what = "None"
    else:
        what = f"{len(returned)} value{'s' * (len(returned) != 1)}"
    gradients = ", ".join(f"d{name}" for name in wanted)
    text = f"{case.exercise.functions[-1]} must return {gradients} as gradients, but gave {what}."
    return Mistake("wrong return value", text)
