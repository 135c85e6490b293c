"""Checks for NumPy functions, in the forms in which courses have students write them."""

import copy
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...autograd import InputError
from ..algorithm import check
from ..names import listing, parameters_of, required_by
from ..nesting import leaves, rebuild
from ..report import Report
from ..subject import Array, Backward, ConventionError, Gradients, Run, Variable, as_numbers
from .arguments import Arguments, Wrt

Function = Callable[..., Any]


def check_backward(
    forward: Function,
    backward: Function,
    inputs: Any,
    wrt: Wrt = None,
    *,
    convention: str | None = None,
) -> Report:
    """Check a backward pass written in NumPy against its own forward pass.

    `forward(*inputs)` returns `(out, cache)`, and `backward(dout, cache)` returns one gradient for
    each position or name in `wrt`. Without `wrt`, one is expected for every float array but a
    mask, or a loss's data.
    With `convention="coursera"`, all gradients but the first input's must carry a factor of 1/m,
    where m is the number of columns of the output.

    >>> def forward(x, w):
    ...     return x @ w, (x, w)
    >>> def backward(dout, cache):
    ...     x, w = cache
    ...     return dout @ w.T, dout.T @ x
    >>> rng = np.random.default_rng(0)
    >>> report = cg.check_backward(forward, backward, (rng.random((4, 3)), rng.random((3, 2))))
    >>> report.ok, report.wrong_inputs, report.fault
    (False, (1,), 'transpose')
    """
    if convention is not None and str(convention).lower() != "coursera":
        raise InputError(f'convention must be None or "coursera", not {convention!r}.')
    arguments = Arguments.of(forward, inputs, wrt)
    required, accepted = required_by(backward), len(parameters_of(backward))
    cache_first = len(required) > 1 and "cache" in required[0]

    def run(values: list[Array]) -> tuple[list[Any], Backward]:
        given = arguments.build(values)
        *outs, cache = _tuple_from(forward(*given), "The forward pass", "(out, cache)")
        outputs = [leaf for _, leaf in leaves(outs)]

        def gradients(upstreams: list[Array]) -> Gradients:
            is_loss = len(upstreams) == upstreams[0].size == 1
            if is_loss and accepted == 1:
                return scaled(arguments.match(backward(cache), of_loss=True), upstreams[0].item())
            douts = shaped_like(outs, upstreams)
            # Further parameters, such as Coursera's `activation`, are the forward's of that name.
            known = dict(zip(arguments.names, given))
            extras = {name: known[name] for name in required[len(douts) + 1 :] if name in known}
            douts = spread(douts, len(required) - len(extras) - 1)
            ordered = [cache, *douts] if cache_first else [*douts, cache]
            return arguments.match(backward(*ordered, **extras), of_loss=is_loss)

        return outputs, gradients

    report = check_call(
        _averaged(run, arguments) if convention else run, arguments, [forward, backward]
    )
    if not convention and _looks_averaged(report, arguments):
        note = 'If your course puts 1/m into these gradients, pass convention="coursera".'
        return dataclasses.replace(report, notes=(*report.notes, note))
    return report


def check_loss(function: Function, inputs: Any, wrt: Wrt = None) -> Report:
    """Check a function that returns `(loss, gradients)` in one go.

    The gradients may be one array, a tuple or list, or a dict with keys such as "W1" or "dW1".
    For a method such as `model.loss`, the arrays in `model.params` are checked too.

    >>> def ridge(w, strength):
    ...     return strength * np.sum(w**2), strength * w
    >>> cg.check_loss(ridge, (np.array([1.0, -2.0, 3.0]), 0.1)).fault
    'scale'
    """
    arguments, call = Arguments.of(function, inputs, wrt), function
    model: Any = getattr(function, "__self__", None)
    if isinstance(getattr(model, "params", None), dict):
        arguments = Arguments([*arguments.names, "params"], [*arguments.inputs, model.params], wrt)

        def on_a_copy(*given: Any) -> Any:
            return copy.deepcopy(function, {id(model.params): given[-1]})(*given[:-1])

        call = on_a_copy

    def run(values: list[Array]) -> tuple[list[Any], Backward]:
        result = call(*arguments.build(values))
        loss, *rest = _tuple_from(result, "The function", "(loss, gradients)")
        if isinstance(loss, dict):  # Coursera's propagate returns (grads, cost)
            loss, rest = rest[0], [loss]
        return _loss(loss, arguments, lambda: rest[0] if len(rest) == 1 else rest)

    return check_call(run, arguments, [function])


def check_network(
    forward: Function, cost: Function, backward: Function, *, wrt: Wrt = None, **inputs: Any
) -> Report:
    """Check a network that is written as three functions, as in Coursera's course.

    `forward` returns `(out, cache)`, `cost` the loss, and `backward` a dict of gradients. Each is
    given the `inputs` that it names. A parameter with "cache" in its name gets the cache, and any
    other gets the network's output.
    """
    arguments = Arguments(list(inputs), list(inputs.values()), wrt)
    wanted = {f: required_by(f) for f in (forward, cost, backward)}
    named = {f: [p.name for p in parameters_of(f) if p.name in inputs] for f in wanted}
    for function, names in wanted.items():
        unknown = [name for name in names if name not in inputs and "cache" not in name]
        if len(unknown) > (function is not forward):
            missing = unknown if function is forward else unknown[1:]
            raise InputError(f"check_network needs a value for {listing(missing)}, by that name.")

    def run(values: list[Array]) -> tuple[list[Any], Backward]:
        given = dict(zip(arguments.names, arguments.build(values)))

        def call(function: Function, out: Any = None, cache: Any = None) -> Any:
            others = {name: cache if "cache" in name else out for name in wanted[function]}
            return function(**others | {name: given[name] for name in named[function]})

        out, *_, cache = _tuple_from(call(forward), "The forward pass", "(out, cache)")
        return _loss(call(cost, out, cache), arguments, lambda: call(backward, out, cache))

    return check_call(run, arguments, [forward, cost, backward])


def scaled(gradients: Gradients, factor: float) -> Gradients:
    """Apply the chain rule on behalf of a loss, whose backward takes no upstream gradient."""
    return {
        i: None if gradient is None else factor * as_numbers(gradient, "A gradient")
        for i, gradient in gradients.items()
    }


def shaped_like(outputs: Any, upstreams: Sequence[Array]) -> Any:
    """Put the upstream gradients into the same tuples or dicts as the outputs came in."""
    remaining = iter(upstreams)
    return rebuild(outputs, lambda _, out: next(remaining)[... if isinstance(out, Array) else ()])


def spread(douts: list[Any], wanted: int) -> list[Any]:
    """Unpack a tuple of upstream gradients, if the backward pass takes them one by one."""
    if len(douts) == 1 and isinstance(douts[0], tuple | list) and len(douts[0]) == wanted:
        return list(douts[0]) if wanted > 1 else douts
    return [tuple(douts)] if len(douts) > 1 and wanted == 1 else douts


def check_call(
    run: Run, arguments: Arguments, code: list[Any], held: Sequence[Variable] = ()
) -> Report:
    """Check `run`, whose variables are those in `arguments`, then those that the code holds."""
    report = check(run, [*arguments.variables, *held], code)
    if arguments.widen():
        report = check(run, [*arguments.variables, *held], code)
    if arguments.forgotten and not (report.error or report.undecided):
        reason = (
            f"No gradient came back for {listing(arguments.forgotten)}. Is one missing from the "
            "return? If none is needed, list in wrt the inputs that do need one."
        )
        return dataclasses.replace(report, undecided=reason)
    if not arguments.unchecked:
        return report
    note = f"No gradient came back for {listing(arguments.unchecked)}, so none was checked."
    return dataclasses.replace(report, notes=(*report.notes, note))


def _tuple_from(result: Any, who: str, form: str) -> tuple[Any, ...]:
    if not isinstance(result, tuple | list) or len(result) < 2:
        got = "None" if result is None else f"one {type(result).__name__}"
        raise ConventionError(f"{who} should return {form}, but it returned {got}.")
    return tuple(result)


def _loss(loss: Any, arguments: Arguments, backward: Function) -> tuple[list[Any], Backward]:
    if np.size(loss) != 1:
        raise ConventionError(f"The loss should be one number, but has shape {np.shape(loss)}.")

    def gradients(upstreams: list[Array]) -> Gradients:
        return scaled(arguments.match(backward(), of_loss=True), upstreams[0].item())

    return [loss], gradients


def _averaged(run: Run, arguments: Arguments) -> Run:
    """Coursera's upstream gradient lacks the 1/m of the mean, which the parameters' then supply.

    So the true output is out / m, and it is the first input's gradient that needs converting.
    """

    def run_averaged(values: list[Array]) -> tuple[list[Any], Backward]:
        outputs, backward = run(values)
        m = (np.shape(outputs[0]) or (1,))[-1]

        def gradients(upstreams: list[Array]) -> Gradients:
            found = backward(upstreams)
            first = {i: g for i, g in found.items() if arguments.variables[i].position == 0}
            return found | scaled(first, 1 / m)

        return [np.divide(output, m) for output in outputs], gradients

    return run_averaged


def _looks_averaged(report: Report, arguments: Arguments) -> bool:
    """Whether all gradients but the first are too small by the first input's number of columns."""
    others = {variable.name for variable in arguments.variables[1:]}
    if not others or set(report.wrong_names) != others or arguments.variables[0].value.ndim != 2:
        return False
    m = arguments.variables[0].value.shape[1]
    return all(
        finding.fault == "scale" and np.isclose(row.got * m, row.expected, rtol=0.01)
        for finding in report.findings
        for row in finding.rows
    )
