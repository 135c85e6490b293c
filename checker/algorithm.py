"""The check itself, under every convention: decide, look a second time, then name the mistake."""

import contextlib
import dataclasses
import io
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from .blind_spots import overflows, ties_between_inputs
from .depth import arrange
from .diagnoses.measurement import Measurement
from .exceptions import describe_exception
from .line.subjects import with_line
from .names import listing
from .numerics.finite_differences import Point
from .numerics.randomness import Replay
from .numerics.rounding import rms
from .numerics.second_point import second_point
from .numerics.verdict import TOLERANCE, Trial, Verdict
from .report import Finding, Report
from .subject import Run, Subject, Variable

NOT_REPEATABLE = (
    "The forward pass gives different outputs for the same inputs, so its slope cannot be "
    "measured. If it makes a random generator of its own, give that a seed, or draw from "
    "np.random. If it keeps state between calls, reset the state."
)
OTHER_INPUTS = (
    "The numbers below are for inputs like yours, but more ordinary: constant values (zero biases, "
    "say), tiny or huge ones, and kinks can hide a mistake."
)

# The grader has the true gradients, so it needs no finite differences. It calls `check_backward`
# and the others only to have the student's code wrapped as a `run`, and takes over from here.
Examiner = Callable[[Run, Sequence[Variable], Iterable[Any]], Report]  # as `check` is called
EXAMINER: ContextVar[Examiner | None] = ContextVar("examiner")


def check(
    run: Run,
    variables: Sequence[Variable],
    code: Iterable[Any],
    generators: Iterable[Any] = (),
    *,
    find_line: bool = True,
) -> Report:
    """Check the gradients that `run` gives. `code` is searched for random generators to replay."""
    if examiner := EXAMINER.get(None):
        return examiner(run, variables, code)
    with Replay(code, generators) as replay, np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            subject = Subject(run, variables, replay.rewind)
        except Exception as error:
            return Report(error=describe_exception(error))
        replay.forget_unused()
        # What the code prints has been seen once, and need not be seen some hundred times more.
        with quietly():
            return _examine(subject, code if find_line else ())


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Keep what the code prints, and NumPy's warnings, off the screen."""
    screen = sys.stdout if EXAMINER.get(None) else io.StringIO()  # the grader passes it on
    with contextlib.redirect_stdout(screen), np.errstate(all="ignore"):
        yield


def _examine(subject: Subject, code: Iterable[Any]) -> Report:
    first = Point(subject, subject.given)
    if not subject.checked:
        return Report(undecided="There is no gradient to check.")
    if np.isnan(first.output).any() or (subject.size and np.isinf(first.output).all()):
        return Report(undecided="The forward pass gives NaN or infinity: mend that first.")
    if not _is_repeatable(first, times=1):
        return Report(undecided=NOT_REPEATABLE)
    try:
        trial = Trial(first)
        verdicts = {i: trial.judge(i) for i in subject.checked}
    except Exception as error:  # the first run had an upstream gradient of ones
        return Report(error=describe_exception(error))
    # A small random mask can come out the same twice.
    if set(verdicts.values()) != {Verdict.RIGHT} and not _is_repeatable(first, times=6):
        return Report(undecided=NOT_REPEATABLE)

    unsettled = [i for i, verdict in verdicts.items() if verdict < Verdict.RIGHT]
    witnesses = {i: trial for i, verdict in verdicts.items() if verdict == Verdict.WRONG}
    again = _look_again(first, unsettled)
    for i in verdicts:
        # Beside larger numbers, a tiny variable is lost in the rounding: any gradient would do.
        if not again and verdicts[i] == Verdict.PLAUSIBLE and first.scales[i] < 1e-3:
            verdicts[i] = Verdict.UNKNOWN
    for i, (verdict, second) in again.items():
        verdicts[i] = max(verdicts[i], verdict)
        # Ordinary inputs show a mistake more plainly, but a NaN is best shown where it arose.
        if verdict == Verdict.WRONG and np.isfinite(trial.gradient(trial.gradients[0], i)).all():
            witnesses[i] = second

    wrong = sorted(witnesses)
    findings = [Finding.from_evidence(Measurement(witnesses[i], i, wrong)) for i in wrong]
    if not findings:
        with contextlib.suppress(Exception):  # the code may refuse these experiments too
            findings = overflows(trial) or ties_between_inputs(first, unsettled)
    moved = any(witness is not trial for witness in witnesses.values())
    report = _report(subject, verdicts, findings, [OTHER_INPUTS] if moved else [])
    return with_line(report, witnesses[wrong[0]], code) if wrong else report


def _is_repeatable(point: Point, times: int) -> bool:
    finite = np.isfinite(point.output)
    allowed = 1e-13 * rms(point.output)  # threads may add up in another order
    return all(
        (np.abs(point.subject.forward(point.values) - point.output)[finite] <= allowed).all()
        for _ in range(times)
    )


def _look_again(first: Point, unsettled: list[int]) -> dict[int, tuple[Verdict, Trial]]:
    """Judge at a second point, if the first could hide a mistake or left a question open."""
    if (point := second_point(first, unsettled)) is None:
        return {}
    try:
        # These inputs are ours, not the student's, so only a plain disagreement counts.
        trial = Trial(point, 100 * TOLERANCE)
        return {i: (trial.judge(i), trial) for i in first.subject.checked}
    except Exception:  # and so the code is free to refuse them
        return {}


def _report(
    subject: Subject, verdicts: dict[int, Verdict], findings: list[Finding], notes: list[str]
) -> Report:
    variables, wrong = subject.variables, {finding.name for finding in findings}
    passed = [
        i for i in verdicts if verdicts[i] != Verdict.UNKNOWN and variables[i].name not in wrong
    ]
    names = [variables[i].name for i in verdicts]
    report = arrange(findings, names, [variables[i].gradient for i in passed], notes)
    if unknown := [variables[i].name for i in verdicts if verdicts[i] == Verdict.UNKNOWN]:
        reason = (
            f"The slope with respect to {listing(unknown)} could not be measured: around these "
            "inputs the forward pass jumps, is undefined, or is too noisy. Try other inputs."
        )
        return dataclasses.replace(report, undecided=reason)
    return report
