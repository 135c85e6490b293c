"""The line for any check that has failed: run its `Subject` once more, and watch."""

import ast
import types
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...reaching import walk
from ..numerics.finite_differences import Point
from ..numerics.rounding import norm
from ..numerics.verdict import Trial, Verdict
from ..report import Report
from ..subject import Array, replaced, split
from ..tracing.functions import Exchange
from ..tracing.limit import Stop, check_time, time_limit
from ..tracing.replay import replay
from ..tracing.slopes import CannotFollow, Slopes
from ..tracing.source import Edit
from ..tracing.tape import Node, in_order
from ..tracing.tensors import TensorRecorder
from .cost import blame_the_cost
from .failure import Claim, Failure, ratio
from .search import Blame, find_line

SECONDS = 3.0  # of processor time, for the whole search


def with_line(report: Report, trial: Trial, code: Iterable[Any]) -> Report:
    """Add the first wrong line to a report, if the source can be read and the line be told."""
    functions = [f for _, f in walk({"": list(code)}) if isinstance(f, types.FunctionType)]
    try:
        with time_limit(SECONDS):
            blame = _blame(report, trial, functions, trial.upstreams[0])
    except (Exception, Stop):  # the verdict stands, whatever keeps us from following the code
        return report
    return blame.added_to(report) if blame else report


def _blame(report: Report, trial: Trial, functions: list[Any], upstream: Array) -> Blame | None:
    subject, given = trial.subject, trial.point.values
    upstream = upstream if subject.size > 1 else np.ones(1)
    with Exchange({}) as exchange:
        if not any([exchange.take(function) for function in functions]):  # noqa: C419
            raise CannotFollow("There is no source.")
        recorder = TensorRecorder(exchange)
        gradients = None
        with recorder.listening():
            gradients = subject.backward(given, upstream)
    if gradients is None:
        raise CannotFollow("The code takes too long.")
    recorder.memory.read_all()
    tape = recorder.tape

    # The adapters copy what goes in and out, so the nodes are known by their values.
    constants = [node for node in tape.nodes if not node.inputs and node.is_float]
    variables = {i: [n for n in constants if _is_equal(n.value, given[i])] for i in subject.checked}
    starts = [node for nodes in variables.values() for node in nodes]
    upstreams = split(upstream, subject.shapes)
    incoming = [
        n for n in constants if any(u.size > 1 and _is_equal(n.value, u) for u in upstreams)
    ]
    smooth = tape.descendants(starts, smooth=True)
    live = tape.descendants(starts + incoming)
    values = replay([], {})
    seeds = {}
    for output, weight in zip(split(trial.point.output, subject.shapes), upstreams):
        node, factor = _find(in_order(smooth), output)
        seeds[node] = factor * weight.reshape(node.shape)
    slopes = Slopes(values, seeds, smooth)

    claims, updates = [], {}
    for i, got in gradients.items():
        name = subject.variables[i].name
        expected = sum(
            (slopes.total[n].reshape(given[i].shape) for n in variables[i] if n in slopes.total),
            np.zeros(given[i].shape),
        )
        is_right = name not in report.wrong_names
        if got is None:
            continue
        # Two gradients may be equal, as when one has the other's operand. The name then decides.
        label = subject.variables[i].gradient
        named = [m.node for m in tape.moments if (m.target or "").split(".")[-1] == label][-1:]
        try:
            node, factor = _find([*named, *reversed(tape.nodes)], got)
        except CannotFollow:
            continue
        # A gradient that is right up to a convention of the adapter's is right.
        shape = given[i].shape if np.shape(got) == given[i].shape else None
        claims.append(
            Claim(
                name,
                variables[i],
                [node],
                lambda v, n=node, c=factor, s=shape: c * v.array(n).reshape(s or np.shape(v[n])),
                expected,
                is_right,
            )
        )
        if not is_right and (
            claims[-1].holds(values) or not _is_true(expected, trial, i, upstream)
        ):
            raise CannotFollow("The tape does not show the mistake.")
        for step in tape.nodes:
            if (
                step.name in ("add", "sub")
                and step not in slopes.total
                and step.inputs[:1]
                and step.inputs[0] in variables[i]
                and step.size > 1
                and ratio(step.value - step.inputs[0].value, got, 1e-4)
            ):
                updates[step] = claims[-1]

    if subject.size == 1 and not any(claim.value(values).any() for claim in claims):
        return None  # the gradient of the output itself was never set to 1, on any line
    if not claims and (upstream != 1).any():  # a derivative, which the adapter multiplies in
        return _blame(report, trial, functions, np.ones(subject.size))

    def passes(edit: Edit) -> bool:
        check_time()
        # An edit may make a `while` loop endless, and only code with hooks can be stopped.
        may_hang = any(isinstance(node, ast.While) for node in edit.source.parents)
        with Exchange({edit.source.file: edit.whole_text}, with_hooks=may_hang) as edited:
            for function in exchange.functions:
                edited.take(function)
            try:
                again = Trial(Point(subject, given), trial.tolerance)
                same_forward = np.allclose(again.point.output, trial.point.output, equal_nan=True)
                return same_forward and all(
                    again.judge(i) in (Verdict.RIGHT, Verdict.PLAUSIBLE) for i in subject.checked
                )
            except Exception:
                return False

    failure = Failure(tape, live, [values], [slopes], claims, passes, updates)
    in_the_cost = blame_the_cost(failure, next(iter(seeds)), smooth) if subject.size == 1 else None
    blame = in_the_cost or find_line(failure)
    # If no line takes the upstream gradient in, any line could. Only a mend then singles one out.
    is_ignored = not incoming and subject.size > 1 and report.fault == "upstream-ignored"
    return None if blame and is_ignored and not blame.mend else blame


def _is_true(gradient: Array, trial: Trial, index: int, upstream: Array) -> bool:
    """Whether the tape's gradient is the code's slope. It is not, if a step was out of sight."""
    given = trial.point.values
    step = 1e-6 * trial.point.scales[index] * np.random.default_rng(0).normal(size=gradient.shape)
    above, below = (
        trial.subject.forward(replaced(given, index, np.asarray(given[index] + sign * step)))
        for sign in (1, -1)
    )
    miss = upstream @ (above - below) / 2 - np.vdot(gradient, step)
    return not abs(miss) > 0.05 * norm(gradient * step)


def _is_equal(value: Any, array: Array) -> bool:
    return np.size(value) == array.size and np.array_equal(np.ravel(value), array.ravel())


def _find(nodes: Iterable[Node], array: Array) -> tuple[Node, float]:
    """The first node whose value is `array`, or else a multiple of it; and the factor."""
    fitting = [n for n in nodes if n.is_float and n.size == array.size]
    for node in fitting:
        if np.allclose(np.ravel(node.value), np.ravel(array), 1e-12, 0):
            return node, 1.0
    for node in fitting:
        if node.size > 1 and node.inputs and (factor := ratio(array, node.value)):
            return node, factor
    raise CannotFollow("A result was computed out of sight.")
