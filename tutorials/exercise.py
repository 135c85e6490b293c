"""Declaring an exercise, and the words in which its check is written."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import wraps
from typing import Any, NamedTuple

import numpy as np

from ..autograd import no_grad
from ..checker import Report, check_backward

Check = Callable[..., None]


class Exercise(NamedTuple):
    """A check, which returns only if the answer is right, and a nudge towards that answer."""

    check: Check
    hint: str


class WrongAnswer(Exception):
    """What is wrong with an answer, with the gradient checker's report if there is one."""

    def __init__(self, reason: str, report: Report | None = None) -> None:
        super().__init__(reason)
        self.report = report


class Unfinished(NotImplementedError):
    """The function of this name still has a blank in it."""


def exercise(hint: str) -> Callable[[Check], Exercise]:
    """Make an exercise of a check. Exercise 2.3 is `exercise_3` in `checks/lesson_02.py`."""
    return lambda check: Exercise(check, hint)


def require(condition: Any, reason: str) -> None:
    """Mark the answer wrong unless `condition` holds."""
    if not condition:
        raise WrongAnswer(reason)


def require_pass(report: Report, reason: str = "") -> None:
    """Mark the answer wrong unless the gradient checker passed it."""
    if report.error and "NotImplementedError" in report.error:
        raise NotImplementedError
    if not report.ok:
        raise WrongAnswer(reason, report)


def require_close(got: Any, expected: Any, what: str, tolerance: float = 1e-5) -> None:
    """Mark the answer wrong unless `got` is `expected`, which the message never shows."""
    shape, wanted = numbers(got, what).shape, np.shape(expected)
    require(shape == wanted, f"{what} should be {_sized(wanted)}, but it is {_sized(shape)}.")
    if not close(got, expected, tolerance):
        worst = np.unravel_index(np.abs(numbers(got) - numbers(expected)).argmax(), shape)
        where = f" Look at entry {[int(i) for i in worst]}." if shape else ""
        raise WrongAnswer(f"{what} is not right.{where}")


def require_backward(
    forward: Any, backward: Any, inputs: tuple[Any, ...], truth: Any, reason: str = ""
) -> None:
    """Mark a backward pass. `truth` is the output that the lesson's forward pass gives."""
    out, cache = forward(*deepcopy(inputs))
    require(close(out, truth), "The forward pass has been changed. Put it back.")
    floats = [i for i, x in enumerate(inputs) if np.asarray(x).dtype.kind == "f"]
    result = backward(np.ones_like(out), cache)

    # To the checker, a list holds several gradients. A student's may be one, built in a loop.
    @wraps(backward)
    def as_array(dout: Any, cache: Any) -> np.ndarray:
        return numbers(backward(dout, cache))

    if len(floats) == 1 and isinstance(result, list) and len(result) == len(inputs[0]):
        report = replace(check_backward(forward, as_array, inputs, wrt=floats), line=None)
    else:
        report = check_backward(forward, backward, inputs, wrt=floats)
    require_pass(report, reason)


def close(got: Any, expected: Any, tolerance: float = 1e-5) -> bool:
    """Whether two arrays have one shape, and agree to within `tolerance` of the largest entry."""
    got, expected = numbers(got), numbers(expected)
    allowed = tolerance * (np.abs(expected).max(initial=0) or 1)
    return got.shape == expected.shape and bool(np.all(np.abs(got - expected) <= allowed))


def numbers(value: Any, what: str = "The answer") -> np.ndarray:
    """A student's number, list, array or tensor, as an array of floats."""
    require(value is not None, f"{what} is None. Is a `return` missing?")
    try:
        with no_grad():
            return np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise WrongAnswer(f"{what} should be made of numbers, but it is {value!r}.") from None


def _sized(shape: tuple[int, ...]) -> str:
    return f"of shape {shape}" if shape else "one number"
