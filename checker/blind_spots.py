"""Two mistakes that the main check cannot see, as it moves one variable at a time, in float64."""

import itertools
from typing import Any

import numpy as np

from .diagnoses.mistakes import explain_non_finite
from .numerics.finite_differences import Point
from .numerics.verdict import Trial, Verdict
from .report import Finding
from .subject import Array, Backward, Gradients, Subject, Variable, join, replaced, split


def overflows(trial: Trial) -> list[Finding]:
    """Gradients that are finite in float64, but not in the dtype that the inputs came in."""
    subject = trial.subject
    if all(v.value.dtype.kind != "f" or v.value.itemsize >= 8 for v in subject.variables):
        return []
    own = [
        v.value if v.value.dtype.kind == "f" else x
        for v, x in zip(subject.variables, subject.given)
    ]
    if not np.isfinite(subject.forward(own)).all() or trial.infinitely_steep:
        return []
    findings = []
    for i, gradient in subject.backward(own, trial.upstreams[0]).items():
        variable = subject.variables[i]
        if gradient is not None and (hint := explain_non_finite(variable.gradient, gradient)):
            hint += f" It happens in {variable.value.dtype}, and not in float64."
            findings.append(Finding.about(variable, "non-finite", hint))
    return findings


def ties_between_inputs(point: Point, unsettled: list[int]) -> list[Finding]:
    """Where maximum(a, b) has a == b, either may get the gradient, but not both or neither."""
    for pair in itertools.combinations(unsettled, 2):
        a, b = (point.values[i] for i in pair)
        if a.shape != b.shape or not (a == b).any() or not (a.any() or b.any()):
            continue
        joined = _as_one_variable(point, pair)
        if Trial(Point(joined, joined.given)).judge(0) == Verdict.WRONG:
            first, second = (point.subject.variables[i] for i in pair)
            hint = (
                f"Where {first.name} equals {second.name}, {first.gradient} and {second.gradient} "
                "do not add up to the whole gradient. Give a tie to one of them, or half to each."
            )
            return [Finding.about(first, "other", hint), Finding.about(second, "other", hint)]
    return []


def _as_one_variable(point: Point, pair: tuple[int, int]) -> Subject:
    """The same code, as a function of one array that holds both variables."""
    subject, (i, j) = point.subject, pair

    def run(values: list[Array]) -> tuple[list[Any], Backward]:
        a, b = split(values[0], [point.values[i].shape] * 2)
        moved = replaced(replaced(point.values, i, a), j, b)

        def gradients(upstreams: list[Array]) -> Gradients:
            found = subject.backward(moved, upstreams[0])
            return {0: join([np.zeros_like(a) if found[k] is None else found[k] for k in pair])}

        return [subject.forward(moved)], gradients

    both = Variable("both", join([point.values[i], point.values[j]]))
    return Subject(run, [both], rewind=lambda: None)
