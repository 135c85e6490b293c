"""Checking gradients that were computed elsewhere, as arrays, against a trusted reference.

This is how a class is graded: the student's code runs in another process, and never here.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..depth import arrange
from ..diagnoses.evidence import MAX_OUTPUTS, Evidence
from ..numerics.rounding import fits_in, rms
from ..numerics.verdict import TOLERANCE, random_signs
from ..report import Finding, Report
from ..subject import Array, ConventionError, Variable, as_numbers, join, split

Upstream = tuple[Array, ...]  # one array for each output
TrueGradients = Callable[[dict[str, Any], Upstream], Mapping[str, Any]]

DECIDING = 3  # the random upstream gradients, which the verdict rests on


def choose_upstreams(shapes: Sequence[tuple[int, ...]], seed: int = 0) -> list[Upstream]:
    """Three random upstream gradients; for small outputs, then a one-hot one for each entry."""
    size = sum(math.prod(shape) for shape in shapes)
    vectors = list(random_signs(np.random.default_rng(seed), (DECIDING, size)))
    if size <= MAX_OUTPUTS:
        vectors += list(np.eye(size))
    return [tuple(split(vector, shapes)) for vector in vectors]


def compare_gradients(
    inputs: Mapping[str, Any],
    upstreams: Sequence[Upstream],
    got: Sequence[Mapping[str, Any]],
    true_gradients: TrueGradients,
    *,
    single: bool = False,
) -> Report:
    """Judge and diagnose `got`: for each of `upstreams`, the gradients by their inputs' names.

    `upstreams` are those of `choose_upstreams`, or the first few. The reference is
    `true_gradients(inputs, upstream)`. `single` says that the code computed in float32.
    """
    with np.errstate(all="ignore"):
        try:
            answers = _Answers(inputs, upstreams, got, true_gradients, single)
        except ConventionError as error:
            return Report(error=str(error))
        if not answers.checked:
            return Report(undecided="There is no gradient to check.")
        trials = {i: answers.first_wrong(i) for i in answers.checked}
        wrong = [i for i, trial in trials.items() if trial is not None]
        findings = [
            Finding.from_evidence(_Comparison(answers, i, wrong, trial))
            for i, trial in trials.items()
            if trial is not None
        ]
    variables = answers.variables
    right = [variables[i].gradient for i in answers.checked if i not in wrong]
    return arrange(findings, [variables[i].name for i in answers.checked], right, ())


class _Answers:
    """The code's answers and the reference's, by trial and by variable."""

    def __init__(
        self,
        inputs: Mapping[str, Any],
        upstreams: Sequence[Upstream],
        got: Sequence[Mapping[str, Any]],
        true_gradients: TrueGradients,
        single: bool,
    ) -> None:
        self.inputs, self.upstreams, self.single = inputs, upstreams, single
        self.true_gradients = true_gradients
        names = got[0] if got else ()
        self.variables = [
            Variable(name, np.asarray(value), position)
            for position, (name, value) in enumerate(inputs.items())
            if name in names or (isinstance(value, Array) and value.dtype.kind == "f")
        ]
        self.values = [variable.value.astype(np.float64) for variable in self.variables]
        self.checked = [i for i, variable in enumerate(self.variables) if variable.name in names]
        self.got = [
            {i: self.variables[i].read(g.get(self.variables[i].name)) for i in self.checked}
            for g in got
        ]
        self._expected: dict[int, dict[int, Array]] = {}

    def reference(self, values: list[Array], trial: int) -> dict[int, Array]:
        inputs = {**self.inputs, **{v.name: x for v, x in zip(self.variables, values)}}
        found = self.true_gradients(inputs, self.upstreams[trial])
        return {i: as_numbers(found[self.variables[i].name], "A gradient") for i in self.checked}

    def expected(self, trial: int) -> dict[int, Array]:
        if trial not in self._expected:
            self._expected[trial] = self.reference(self.values, trial)
        return self._expected[trial]

    def tolerance(self, index: int) -> float:
        gradient = self.got[0][index]
        single = self.single or (gradient is not None and fits_in(gradient, np.float32))
        return 100 * TOLERANCE if single else TOLERANCE

    def first_wrong(self, index: int) -> int | None:
        for trial, gradients in enumerate(self.got[:DECIDING]):
            expected, got = self.expected(trial)[index], gradients[index]
            got = np.zeros_like(expected) if got is None else got
            # A gradient that cancels to zero keeps the rounding of the terms that cancelled.
            others = max(rms(gradient) for gradient in self.expected(trial).values())
            size = np.abs(expected).max(initial=0) + 0.1 * others
            allowed = self.tolerance(index) * size
            if got.shape != expected.shape or not np.allclose(got, expected, 0, allowed):
                return trial
        return None


class _Comparison(Evidence):
    """Evidence that costs no run of the student's code."""

    def __init__(self, answers: _Answers, index: int, wrong: list[int], trial: int) -> None:
        self.answers, self.index, self.wrong, self.trial = answers, index, wrong, trial
        self.variables, self.values = answers.variables, answers.values
        self.shapes = [np.shape(part) for part in answers.upstreams[trial]]
        self.upstream = join(answers.upstreams[trial])
        self.gradients = answers.got[trial]
        others = [found for n, found in enumerate(answers.got[:DECIDING]) if n != trial]
        self.other_gradients = others[0] if others else dict.fromkeys(self.gradients)
        self.entries = np.arange(self.x.size)
        self.expected = answers.expected(trial)[index].ravel()
        self.tolerance = answers.tolerance(index)

    def truth(self, values: list[Array], entries: Array) -> Array:
        try:
            return self.answers.reference(values, self.trial)[self.index].flat[entries]
        except Exception:  # the reference may refuse altered inputs, and then no diagnosis fits
            return np.full(len(entries), np.nan)

    def true_jacobian(self) -> Array | None:
        if len(self.answers.upstreams) != DECIDING + self.upstream.size:
            return None
        one_hots = range(DECIDING, len(self.answers.upstreams))
        return np.array([self.answers.expected(trial)[self.index].ravel() for trial in one_hots])

    def claimed_jacobian(self) -> Array | None:
        rows = [gradients[self.index] for gradients in self.answers.got[DECIDING:]]
        rows = [row.ravel() for row in rows if row is not None and row.shape == self.x.shape]
        return np.array(rows) if len(rows) == self.upstream.size else None
