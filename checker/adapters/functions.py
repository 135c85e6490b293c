"""Checks for functions, in the forms in which courses have students write them."""

import functools
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...autograd import InputError
from ..arrays import is_float_array, plain
from ..names import listing, parameters_of, required_by
from ..report import Report
from ..subject import Array, ConventionError
from .arguments import Arguments, Wrt
from .judging import Way, judge
from .methods import method_names
from .networks import check_against_usual_losses, takes_targets
from .readings import Reading, readings
from .sources import Style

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
    mask, or a loss's data. Without a cache, `backward` takes `(dout, x)`, or is a derivative.
    With `convention="coursera"`, all gradients but the first input's must carry a factor of 1/m,
    where m is the number of columns of the output; with "batch-mean", of its rows.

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
    code = [forward, backward]
    if required_by(forward)[:1] == ["ctx"]:
        forward, backward = _with_context(forward, backward)

    def way(reading: Reading, has_cache: bool) -> Way:
        def passes(_: None, given: list[Any]) -> tuple[Any, Function]:
            out, cache = split_cache(forward(*given)) if has_cache else (forward(*given), None)
            return reading.outputs(out), functools.partial(
                reading.call, backward, given, out, cache
            )

        return Way(passes, reading)

    def ways(arguments: Arguments, promote: bool) -> Iterator[Way]:
        result = forward(*arguments.as_given(promote))
        has_cache = isinstance(result, tuple | list) or "cache" in " ".join(required_by(backward))
        out = split_cache(result)[0] if has_cache else result
        return (way(r, has_cache) for r in readings(backward, arguments.names, out, has_cache))

    return judge(ways, Arguments.of(forward, inputs, wrt), code, convention=convention)


def check_loss(function: Function, inputs: Any, wrt: Wrt = None) -> Report:
    """Check a function that returns `(loss, gradients)` in one go.

    The gradients may be one array, a tuple or list, or a dict with keys such as "W1" or "dW1".
    For a method such as `model.loss`, the model's parameters are checked too. `wrt` may name
    global arrays.

    >>> def ridge(w, strength):
    ...     return strength * np.sum(w**2), strength * w
    >>> cg.check_loss(ridge, (np.array([1.0, -2.0, 3.0]), 0.1)).fault
    'scale'
    """
    arguments, model = Arguments.of(function, inputs, wrt), getattr(function, "__self__", None)
    model = None if isinstance(model, type | types.ModuleType) else model
    count, space = len(arguments.inputs), getattr(function, "__globals__", {})
    shared = {
        n: space[n] for n in map(str, arguments.not_arguments) if is_float_array(space.get(n))
    }
    if shared:
        arguments = Arguments(
            [*arguments.names, *shared], [*arguments.inputs, *shared.values()], wrt
        )

    def passes(twin: Any, given: list[Any]) -> tuple[Any, Function]:
        call = function if twin is None else getattr(twin, function.__name__)
        space.update(zip(shared, given[count:]))
        try:
            result = call(*given[:count])
        finally:
            space.update(shared)
        if twin is not None and not isinstance(result, tuple | list):
            return _loss(result, lambda: None)  # the model keeps the gradients
        loss, *rest = _tuple_from(result, "The function", "(loss, gradients)")
        if isinstance(loss, dict):  # Coursera's propagate returns (grads, cost)
            loss, rest = rest[0], [loss]
        return _loss(loss, lambda: rest[0] if len(rest) == 1 else rest)

    way = Way(passes, style=Style(gives_loss=True))
    report = judge(lambda *_: [way], arguments, [function], model)
    methods = method_names(model) if report.error and model is not None else None
    if methods and methods[1] == function.__name__ and takes_targets(model, methods, inputs):
        return check_against_usual_losses(model, methods, inputs, wrt)  # it returns no loss
    return report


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

    def passes(_: None, values: list[Any]) -> tuple[Any, Function]:
        given = dict(zip(arguments.names, values))

        def call(function: Function, out: Any = None, cache: Any = None) -> Any:
            others = {name: cache if "cache" in name else out for name in wanted[function]}
            return function(**others | {name: given[name] for name in named[function]})

        out, *_rest, cache = _tuple_from(call(forward), "The forward pass", "(out, cache)")
        return _loss(call(cost, out, cache), lambda: call(backward, out, cache))

    return judge(lambda *_: [Way(passes)], arguments, [forward, cost, backward])


def split_cache(result: Any) -> tuple[Any, Any]:
    """Part what a forward pass returns into its output, or a tuple of them, and its cache."""
    *outs, cache = _tuple_from(result, "The forward pass", "(out, cache)")
    return outs[0] if len(outs) == 1 else tuple(outs), cache


def _tuple_from(result: Any, who: str, form: str) -> tuple[Any, ...]:
    if not isinstance(result, tuple | list) or len(result) < 2:
        got = "None" if result is None else f"one {type(result).__name__}"
        raise ConventionError(f"{who} should return {form}, but it returned {got}.")
    return tuple(result)


def _loss(loss: Any, backward: Function) -> tuple[Any, Function]:
    if np.size(plain(loss)) != 1:
        shape = np.shape(plain(loss))
        raise ConventionError(f"The loss should be one number, but has shape {shape}.")

    def gradients(upstreams: list[Array]) -> tuple[Any, float]:
        return backward(), upstreams[0].item()

    return loss, gradients


class _Context:
    """The `ctx` of MiniTorch, and of an `autograd.Function`."""

    def __init__(self, count: int) -> None:
        self.needs_input_grad = (True,) * count

    def save_for_backward(self, *values: Any) -> None:
        self.saved_values = self.saved_tensors = values


def _with_context(forward: Function, backward: Function) -> tuple[Function, Function]:
    """A pair that takes a `ctx`, as a pair with a cache."""

    def with_cache(*inputs: Any) -> tuple[Any, _Context]:
        return forward(ctx := _Context(len(inputs)), *inputs), ctx

    def from_cache(dout: Any, cache: _Context) -> Any:
        return backward(cache, *(dout if isinstance(dout, tuple) else [dout]))

    vars(with_cache)["__signature__"] = inspect.Signature(parameters_of(forward)[1:])
    return with_cache, from_cache
