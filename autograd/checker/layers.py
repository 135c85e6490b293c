"""Checks for layers that are classes, with a `forward` and a `backward` method."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

from ..errors import InputError
from .algorithm import check, quietly
from .arguments import Arguments, Wrt
from .attributes import arrays_of, is_layer
from .functions import scaled, shaped_like, spread
from .names import listing, parameters_of, required_by
from .nesting import leaves
from .randomness import Replay
from .report import Report
from .subject import Array, Backward, Gradients, Variable


def check_layer(layer: Any, inputs: Any, wrt: Wrt = None) -> Report:
    """Check an object with `forward(x)` and `backward(dout)`, or a list of them run in a row.

    `backward` returns the input's gradient. It stores those of the parameters under any of the
    usual names: for `W`, that is `dW`, `dLdW`, `grad_W`, `W_grad` or `grads["W"]`. The check runs
    on copies, so the layer is left as it was.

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
    for part in layer if isinstance(layer, list | tuple) else [layer]:
        if isinstance(part, type) or not is_layer(part):
            raise InputError(
                f"check_layer needs an object with forward and backward methods, not {part!r}. "
                "For a class, pass an instance of it."
            )
    if not isinstance(layer, list | tuple):
        return _check_object(layer, inputs, wrt)
    report = _check_object(_Chain(list(layer)), inputs, wrt)
    return _blame_one(layer, inputs, report) if report.findings else report


class _Chain:
    """Layers in a row. Further inputs, such as labels, go to the last."""

    def __init__(self, layers: list[Any]) -> None:
        self.layers = layers

    def forward(self, x: Any, *targets: Any) -> Any:
        for layer in self.layers[:-1]:
            x = layer.forward(x)
        return self.layers[-1].forward(x, *targets)

    def backward(self, dout: Any) -> Any:
        for layer in reversed(self.layers):
            takes_upstream = parameters_of(layer.backward)
            dout = layer.backward(dout) if takes_upstream else dout * layer.backward()
        return dout


def _blame_one(layers: Sequence[Any], inputs: Any, whole: Report) -> Report:
    """Check each layer alone on what it receives, from the loss backward, until one is wrong."""
    x, *targets = inputs if isinstance(inputs, tuple | list) else [inputs]
    for k in reversed(range(len(layers))):
        received = _output_of(layers[:k], x)
        report = _check_object(
            layers[k], [received, *(targets if k == len(layers) - 1 else [])], None
        )
        if report.findings:
            name = f"layers[{k}] ({type(layers[k]).__name__})"
            note = f"Going back from the loss, the gradient first goes wrong in {name}."
            return dataclasses.replace(report, layer=name, notes=(note, *report.notes))
    return whole


def _output_of(layers: Sequence[Any], x: Any) -> Any:
    with Replay(layers), quietly():
        x = copy.deepcopy(x)
        for layer in copy.deepcopy(layers):
            x = layer.forward(x)
    return x


def _check_object(layer: Any, inputs: Any, wrt: Wrt) -> Report:
    call = _LayerCall(layer, Arguments.of(layer.forward, inputs, wrt))
    report = check(call.run, call.variables, [layer])
    if call.arguments.widen():
        report = check(call.run, call.variables, [layer])
    if not call.missing or report.error or report.undecided:
        return report
    name = call.missing[0].rpartition(".")[2]
    reason = (
        f"The layer has {listing(call.missing)}, but backward stores no gradient under a name "
        f"such as d{name}, dLd{name}, grad_{name} or grads[{name!r}]."
    )
    return dataclasses.replace(report, undecided=reason)


class _LayerCall:
    """Runs a fresh copy of the layer each time. Its variables are the inputs, then its arrays."""

    def __init__(self, layer: Any, arguments: Arguments) -> None:
        self.layer, self.arguments, self.held = layer, arguments, list(arrays_of(layer))
        self.required = required_by(layer.backward)
        self.missing: list[str] = []  # parameters that got no gradient

    @property
    def variables(self) -> list[Variable]:
        return self.arguments.variables + [Variable(held.name, held.value) for held in self.held]

    def run(self, values: list[Array]) -> tuple[list[Any], Backward]:
        count = len(self.arguments.variables)
        own = [value.copy() for value in values[count:]]
        # Telling deepcopy that these arrays are copied already puts our values in their place.
        twin = copy.deepcopy(self.layer, {id(held.value): x for held, x in zip(self.held, own)})
        for held in self.held:
            held.zero_gradient(twin)
        given = self.arguments.build(values[:count])
        out = twin.forward(*given)

        def gradients(upstreams: list[Array]) -> Gradients:
            # What the forward pass has replaced was only the cache of an earlier call.
            kept = [k for k, held in enumerate(self.held) if held.value_in(twin) is own[k]]
            returned, factor = self._backward(
                twin, dict(zip(self.arguments.names, given)), out, upstreams
            )
            return scaled(self._collect(twin, returned, kept), factor)

        return [leaf for _, leaf in leaves(out)], gradients

    def _backward(
        self, twin: Any, given: dict[str, Any], out: Any, upstreams: list[Array]
    ) -> tuple[Any, float]:
        """Call `backward`. Return its result, and the upstream gradient if it could take none."""
        again = {name: given[name] for name in self.required if name in given}
        others = [name for name in self.required if name not in given]
        is_loss = len(upstreams) == upstreams[0].size == 1
        if is_loss and not others and (again or not parameters_of(twin.backward)):
            return twin.backward(**again), upstreams[0].item()  # backward(prediction, target)
        douts = spread([shaped_like(out, upstreams)], len(others))
        if again and others:
            return twin.backward(**dict(zip(others, douts)), **again), 1.0  # backward(x, dout)
        return twin.backward(*douts), 1.0

    def _collect(self, twin: Any, returned: Any, kept: list[int]) -> Gradients:
        count = len(self.arguments.variables)
        places = {k: place for k in kept if (place := self.held[k].gradient_place(twin))}
        if not places and isinstance(returned, tuple) and len(returned) == count + len(kept):
            return dict(zip([*range(count), *(count + k for k in kept)], returned))  # dx, dW, db
        lacking = [self.held[k] for k in kept if k not in places]
        self.missing = [held.name for held in lacking if held.looks_like_a_parameter]
        stored = {count + k: holder[key] for k, (holder, key) in places.items()}
        if returned is None and stored:  # a whole network or an embedding has no use for dx
            return stored
        return self.arguments.match(returned) | stored
