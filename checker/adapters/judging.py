"""From an adapter's ways of calling the code to one report."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...autograd import DTypeError, InputError
from ...reaching import reachable
from ..algorithm import EXAMINER, check, quietly
from ..arrays import is_float_array, is_tensor
from ..exceptions import describe_exception, failing_line
from ..names import listing
from ..nesting import leaves
from ..numerics.guards import guards_in
from ..numerics.randomness import Replay
from ..report import Report
from ..subject import Array, Backward, Gradients, Run
from .arguments import Arguments
from .call import Call, Passes, scaled
from .holdings import holdings
from .readings import Reading
from .sources import Style

CONVENTIONS = {"coursera": -1, "batch-mean": 0}  # the axis along which the examples lie


class Way(NamedTuple):
    """One way to run the code."""

    passes: Passes
    reading: Reading = Reading({})
    style: Style = Style()


# An adapter gets the arguments and `promote` (see `like`), and lists the ways.
Ways = Callable[[Arguments, bool], Iterable[Way]]


def choose(ways: Ways, arguments: Arguments, owner: Any, code: list[Any]) -> tuple[Call, Way]:
    """The way of calling that makes the most sense of the code. Of equals, the first."""
    with Replay(code) as replay, quietly():
        try:
            return _choose(ways, arguments, owner, replay.rewind, promote=True)
        except Exception:
            if not _has_tensors(arguments, owner):
                raise
        # PyTorch refuses to mix dtypes, and the code may make float32 tensors of its own.
        return _choose(ways, arguments, owner, replay.rewind, promote=False)


def _choose(
    ways: Ways, arguments: Arguments, owner: Any, rewind: Callable[[], None], promote: bool
) -> tuple[Call, Way]:
    found, errors, options = [], [], list(ways(arguments, promote))
    for way in options:
        try:
            call = Call(way.passes, arguments, owner, way.style, rewind=rewind, promote=promote)
            merit = _merit(call) if len(options) > 1 or _has_tensors(arguments, owner) else ()
        except Exception as error:
            errors.append(error)
            continue
        found.append((merit, call, way))
        if all(merit):
            break
    if not found:
        raise errors[0] if errors else InputError("the backward pass takes too many parameters.")
    return max(found, key=lambda entry: entry[0])[1:]


def _has_tensors(arguments: Arguments, owner: Any) -> bool:
    held = [held.value for held in holdings(owner).values()]
    return any(map(is_tensor, [*(leaf for _, leaf in leaves(arguments.inputs)), *held]))


def _merit(call: Call) -> tuple[bool, ...]:
    """Whether the gradients all fit, some fit, have their shapes, and grow with the upstream."""
    once, twice = (
        {i: call.variables[i].read(g) for i, g in call.gradients_at_probe(times).items()}
        for times in (1.0, 2.0)
    )
    fits = [call.probe.fits(i, gradient) for i, gradient in once.items()]
    given = {i: g for i, g in once.items() if g is not None}
    shaped = all(g.shape == call.variables[i].value.shape for i, g in given.items())
    pairs = [(g, twice.get(i)) for i, g in given.items()]
    linear = all(b is not None and np.allclose(2 * a, b) for a, b in pairs)
    return bool(fits) and all(fits), any(fits), shaped, linear


def judge(
    ways: Ways,
    arguments: Arguments,
    code: list[Any],
    owner: Any = None,
    convention: str | None = None,
) -> Report:
    """Check the code in the best of its `ways`. `code` is the student's functions or object."""
    if convention is not None and str(convention).lower() not in CONVENTIONS:
        raise InputError(
            f'convention must be None, "coursera" or "batch-mean", not {convention!r}.'
        )
    try:
        call, way = choose(ways, arguments, owner, code)
    except Exception as error:
        if EXAMINER.get(None):
            raise  # the grader words its own feedback
        if isinstance(error, InputError | DTypeError) and failing_line(error) is None:
            raise  # the call is at fault, not the code
        return Report(error=describe_exception(error))
    run = _averaged(call, CONVENTIONS[convention.lower()]) if convention else call.run
    report = check(run, call.variables, code)
    if report.findings:
        report = _excused(report, call, run, code)
    notes = [way.reading.note, *(call.sources.notes if call.sources else ())]
    doubts = [way.reading.doubt, *(call.sources.doubts if call.sources else ())]
    if arguments.forgotten:
        doubts.append(
            f"No gradient came back for {listing(arguments.forgotten)}. Is one missing from the "
            "return? If none is needed, as by a first layer, list in wrt what does need one."
        )
    elif arguments.unchecked:
        notes.append(
            f"No gradient came back for {listing(arguments.unchecked)}, so none was checked."
        )
    if not convention:
        notes.append(_convention_note(report, call))
    if arguments.widen():
        wider = judge(ways, arguments, code, owner, convention)
        if not wider.error:  # or the whole numbers are indices after all
            return wider
    if report.error:
        return report
    return dataclasses.replace(
        report,
        undecided=next(filter(None, doubts), report.undecided),
        notes=(*report.notes, *filter(None, notes)),
    )


def _excused(report: Report, call: Call, run: Run, code: list[Any]) -> Report:
    """Two causes of a disagreement that are no mistake in the backward pass."""
    given = [leaf for _, leaf in leaves(call.arguments.inputs) if is_float_array(leaf)]
    own = {id(array) for array in reachable({"": code}, Array).values()}
    is_flat = all(f.rows and not any(row.expected for row in f.rows) for f in report.findings)
    held = {variable.name for variable in call.variables if variable.position is None}
    is_held = held == set(report.wrong_names)
    if is_flat and (is_held or any(id(array) in own for array in given)):
        return Report(
            undecided=f"The output does not change with {listing(report.wrong_names)}. The check "
            "works on copies, but the code seems to read the originals, from a global or a "
            "closure. Make it use its arguments. For a model, pass the method itself: "
            "check_loss(model.loss, (X, y))."
        )
    index = [variable.name for variable in call.variables].index(report.wrong_names[0])
    for size, without_guard in guards_in(run, call.variables, index, code):
        if again := check(without_guard, call.variables, code):
            note = f"Only one of the passes adds a guard of {size:g} against log(0). That is usual."
            return dataclasses.replace(again, notes=(*again.notes, note))
    return report


def _averaged(call: Call, axis: int) -> Run:
    """The upstream gradient lacks the 1/m of the mean, which the parameters' gradients supply.

    So the true output is out / m, and it is the first input's gradient that needs converting.
    """

    def run(values: list[Array]) -> tuple[list[Any], Backward]:
        outputs, backward = call.run(values)
        m = (np.shape(outputs[0]) or (1,))[axis]

        def gradients(upstreams: list[Array]) -> Gradients:
            found = backward(upstreams)
            first = {i: g for i, g in found.items() if call.variables[i].position == 0}
            return found | scaled(first, 1 / m)

        return [np.divide(output, m) for output in outputs], gradients

    return run


def _convention_note(report: Report, call: Call) -> str | None:
    """Say so if all gradients but the first are too small by the number of examples."""
    others: Sequence[str] = [variable.name for variable in call.variables[1:]]
    if not others or set(report.wrong_names) != set(others) or call.variables[0].value.ndim < 2:
        return None
    rows = [row for finding in report.findings for row in finding.rows]
    for name, axis in CONVENTIONS.items():
        m = call.variables[0].value.shape[axis]
        scales = all(finding.fault == "scale" for finding in report.findings)
        if scales and all(np.isclose(row.got * m, row.expected, rtol=0.01) for row in rows):
            return f'If your course puts 1/m into these gradients, pass convention="{name}".'
    return None
