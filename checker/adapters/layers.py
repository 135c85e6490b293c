"""Checks for layers that are classes, with a method for each pass."""

import dataclasses
import functools
import inspect
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...autograd import InputError
from ..algorithm import quietly
from ..arrays import plain
from ..exceptions import describe_exception
from ..names import required_by
from ..nesting import leaves
from ..numerics.randomness import Replay
from ..report import Report
from ..subject import Array, ConventionError
from .arguments import Arguments, Wrt
from .call import Call
from .functions import check_backward, split_cache
from .holdings import Original, descend
from .judging import Way, choose, judge
from .methods import attributes_awaited, method_names, output_left_in
from .networks import check_against_usual_losses, takes_targets
from .readings import Reading, Role, readings, shaped_like
from .sources import STORED, Style
from .tensors import gradcheck, is_module


def check_layer(
    layer: Any, inputs: Any, wrt: Wrt = None, *, convention: str | None = None
) -> Report:
    """Check an object with a forward and a backward method, or a list of them run in a row.

    Its parameters are the arrays that the output depends on. The backward pass may return their
    gradients, store them, hand them to an optimizer, or update the parameters itself. The check
    runs on copies, so the layer is left as it was. `convention` is that of `check_backward`.

    >>> class Scale:
    ...     def __init__(self):
    ...         self.w = np.array([2.0, -3.0])
    ...     def forward(self, x):
    ...         self.x = x
    ...         return x * self.w
    ...     def backward(self, dout):
    ...         self.dw = (dout * self.x).sum(axis=0)
    ...         return dout * self.w
    >>> cg.check_layer(Scale(), np.array([[1.0, 2.0], [0.5, -1.0]]))
    <Gradient check passed. dx and dw are right.>
    """
    is_row = issubclass(type(layer), list | tuple)
    if is_row and layer:
        return _check_row([_Layer(part) for part in layer], inputs, wrt, convention)
    names = method_names(layer)
    if names and names[1] == "gradient" and required_by(layer.gradient) == ["out_grad", "node"]:
        return check_backward(*_on_needle_tensors(layer), inputs, wrt)
    if names is None and is_module(layer):
        return gradcheck(layer, inputs)
    if names and all(_is_static(layer, name) for name in names):
        if hasattr(layer, "apply") and is_module(layer):
            return gradcheck(layer, inputs)
        forward, backward = (getattr(layer, name) for name in names)
        return check_backward(forward, backward, inputs, wrt, convention=convention)
    if names and not isinstance(layer, type) and takes_targets(layer, names, inputs):
        return check_against_usual_losses(layer, names, inputs, wrt)
    return _Layer(layer).check(inputs, wrt, convention)


def _on_needle_tensors(op: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """An op of Needle's has `gradient(out_grad, node)`, which works on Needle's own tensors."""
    tensor = op.gradient.__globals__["Tensor"]

    @functools.wraps(op.compute)
    def forward(*arrays: Array) -> tuple[Array, Any]:
        node = op(*(tensor(x, dtype=np.result_type(x)) for x in arrays))
        return node.numpy(), node

    def backward(dout: Array, node: Any) -> list[Array]:
        shares = op.gradient(tensor(dout, dtype=np.float64), node)
        return [share.numpy() for _, share in leaves(shares)]

    return forward, backward


def _is_static(layer: Any, name: str) -> bool:
    method = inspect.getattr_static(layer, name)
    if isinstance(layer, type) and inspect.isfunction(method):
        return required_by(method)[:1] != ["self"]
    return isinstance(method, staticmethod | classmethod)


class _Layer:
    """The adapter for one object."""

    def __init__(self, layer: Any) -> None:
        if isinstance(layer, type) or not (names := method_names(layer)):
            raise InputError(
                f"check_layer needs an object with forward and backward methods, not {layer!r}. "
                "For a class, pass an instance of it."
            )
        self.layer, (self.forward, self.backward) = layer, names
        self.awaited = attributes_awaited(layer, getattr(layer, self.forward))
        if not self.awaited and not inspect.signature(getattr(layer, self.forward)).parameters:
            raise InputError(
                f"{self.forward} takes no input, so this is no layer. For a network that holds its "
                "own data, use `chalkgrad check FILE` or check_training."
            )

    def arguments(self, inputs: Any, wrt: Wrt) -> Arguments:
        if not self.awaited:
            return Arguments.of(getattr(self.layer, self.forward), inputs, wrt)
        inputs = inputs if isinstance(inputs, tuple | list) else [inputs]
        return Arguments(self.awaited[: len(inputs)], inputs, wrt)

    def check(self, inputs: Any, wrt: Wrt, convention: str | None) -> Report:
        return judge(self.ways, self.arguments(inputs, wrt), [self.layer], self.layer, convention)

    def ways(self, arguments: Arguments, promote: bool) -> Iterator[Way]:
        def fresh() -> tuple[Any, list[Any]]:
            return Original(self.layer, promote).copy(), arguments.as_given(promote)

        twin, given = fresh()
        out, backward = self.run_forward(twin, given), getattr(twin, self.backward)
        if awaited := attributes_awaited(twin, backward):
            yield Way(functools.partial(self._through_attributes, awaited[0]))
            return
        has_cache = isinstance(out, tuple) and "cache" in " ".join(required_by(backward))
        out = split_cache(out)[0] if has_cache else out
        for reading in readings(backward, arguments.names, out, has_cache):
            style = Style(takes_rate=Role.RATE in reading.roles.values())
            way = Way(functools.partial(self._passes, reading, has_cache), reading, style)
            if self._ignores_upstream(way, fresh):
                note = "The backward pass ignores its upstream gradient, as only a last layer may."
                way = Way(
                    functools.partial(_with_upstream_of_one, way), reading._replace(note=note)
                )
            yield way

    def run_forward(self, twin: Any, given: list[Any]) -> Any:
        forward = getattr(twin, self.forward)
        for name, value in zip(self.awaited, given):
            setattr(twin, name, value)
        out = forward() if self.awaited else forward(*given)
        return output_left_in(twin, forward) if out is None else out

    def _passes(self, reading: Reading, has_cache: bool, twin: Any, given: list[Any]) -> Any:
        out = self.run_forward(twin, given)
        out, cache = split_cache(out) if has_cache else (out, None)
        backward = functools.partial(reading.call, getattr(twin, self.backward), given, out, cache)
        return reading.outputs(out), backward

    def _through_attributes(self, name: str, twin: Any, given: list[Any]) -> Any:
        """A node whose backward pass finds the upstream gradient in the attribute `name`."""
        out = self.run_forward(twin, given)

        def backward(upstreams: list[Array]) -> tuple[Any, float]:
            setattr(twin, name, shaped_like(out, upstreams))
            return getattr(twin, self.backward)(), 1.0

        return out, backward

    def _ignores_upstream(self, way: Way, fresh: Callable[[], tuple[Any, list[Any]]]) -> bool:
        """Whether this is a loss that takes an upstream gradient only to fit in with the layers."""
        results = []
        for upstream in (1.0, 2.0):
            twin, given = fresh()
            with Replay([]):
                out, backward = way.passes(twin, given)
            sizes = [np.size(plain(leaf)) for _, leaf in leaves(out)]
            if sizes != [1] or len(given) < 2 or Role.UPSTREAM not in way.reading.roles.values():
                return False
            try:
                results.append(plain(backward([np.full(np.shape(plain(out)), upstream)])[0]))
            except Exception:  # then this reading is not the one
                return False
        return isinstance(results[0], Array) and np.array_equal(*results)


def _with_upstream_of_one(way: Way, twin: Any, given: list[Any]) -> Any:
    out, backward = way.passes(twin, given)
    return out, lambda upstreams: (backward([np.ones_like(upstreams[0])])[0], upstreams[0].item())


def _check_row(parts: list[_Layer], inputs: Any, wrt: Wrt, convention: str | None) -> Report:
    """Check layers in a row. If that fails, check each alone, from the loss backward."""
    x, *more = inputs if isinstance(inputs, tuple | list) else [inputs]
    layers, received, chosen = [part.layer for part in parts], [], []
    try:
        for part in parts:
            # Labels go to the last layer, and a flag such as `training` to each that needs it.
            needed = len(required_by(getattr(part.layer, part.forward))[1:])
            received.append([x, *(more if part is parts[-1] else more[:needed])])
            arguments = part.arguments(received[-1], None)
            chosen.append(choose(part.ways, arguments, part.layer, layers))
            with Replay(layers), quietly():
                promote = chosen[-1][0].promote
                twin = Original(part.layer, promote).copy()
                x = part.run_forward(twin, arguments.as_given(promote))
    except Exception as error:
        return Report(error=describe_exception(error))

    row = types.SimpleNamespace(layers=layers)
    style = Style(takes_rate=any(way.style.takes_rate for _, way in chosen), is_whole=True)
    way = Way(functools.partial(_row_passes, [call for call, _ in chosen]), style=style)
    names = [chosen[0][0].arguments.names[0], *chosen[-1][0].arguments.names[1:]]
    whole = judge(
        lambda *_: [way], Arguments(names, [received[0][0], *more], wrt), layers, row, convention
    )
    if not whole.findings:
        return whole
    # A softmax and a loss may be written for each other: wrong alone, and right together.
    last_two = len(parts) > 2 and _check_row(parts[-2:], [received[-2][0], *more], None, convention)
    for k in reversed(range(len(parts) - (2 if last_two else 0))):
        if (report := parts[k].check(received[k], None, convention)).findings:
            name = f"layers[{k}] ({type(layers[k]).__name__})"
            note = f"Going back from the loss, the gradient first goes wrong in {name}."
            return dataclasses.replace(report, layer=name, notes=(note, *report.notes))
    return whole


def _row_passes(calls: Sequence[Call], row: Any, given: list[Any]) -> Any:
    x, *more = given
    steps = []
    for call, layer in zip(calls, row.layers):
        x, backward = call.passes(layer, [x, *more[: len(call.arguments.inputs) - 1]])
        steps.append((call, layer, backward))

    def backward_through_all(upstreams: list[Array]) -> tuple[Any, Any]:
        dx, overall, others = None, 1.0, []
        for k, (call, layer, backward) in reversed(list(enumerate(steps))):
            dx, factor = backward(upstreams)
            place = call.sources.places.get(0, ()) if call.sources else ()
            if isinstance(dx, tuple | list):
                first = place[1] if len(place) == 2 and place[0] != STORED else 0
                dx, others = dx[first], [*dx[:first], *dx[first + 1 :], *others]
            elif place[:1] == (STORED,) and call.variables[0].position == 0:
                dx = descend(layer, place[1:])
            if np.ndim(factor):  # an activation's derivative
                dx = None if dx is None else factor * plain(dx)
            else:
                overall *= factor
            if dx is None:
                if any(each.parameters and each.parameters.held for each in calls[:k]):
                    raise ConventionError(
                        f"layers[{k}] ({type(layer).__name__}) gives no gradient for its input, "
                        "but the layers before it need one. Is its return missing?"
                    )
                break
            upstreams = [np.asarray(plain(dx))]
        return ((dx, *others) if others else dx), overall

    return x, backward_through_all
