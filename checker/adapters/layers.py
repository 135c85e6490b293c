"""Checks for layers that are classes, with a `forward` and a `backward` method."""

import copy
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from ...autograd import InputError
from ..algorithm import quietly
from ..names import listing, parameters_of, required_by
from ..nesting import leaves
from ..numerics.randomness import Replay
from ..report import Report
from ..subject import Array, Backward, Gradients, Variable
from .arguments import Arguments, Wrt
from .attributes import arrays_of, backward_of, forward_of, is_layer, is_out_of_reach, rate_name
from .functions import check_call, scaled, shaped_like, spread


def check_layer(layer: Any, inputs: Any, wrt: Wrt = None) -> Report:
    """Check an object with `forward(x)` and `backward(dout)`, or a list of them run in a row.

    `backward` returns the input's gradient. It stores those of the parameters under any of the
    usual names: for `W`, that is `dW`, `dLdW`, `grad_W`, `W_grad` or `grads["W"]`. Or it takes a
    learning rate, and updates them. The check runs on copies, so the layer is left as it was.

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
            x = forward_of(layer, x)
        return forward_of(self.layers[-1], x, *targets)

    def backward(self, dout: Any, lr: float) -> Any:
        for layer in reversed(self.layers):
            backward = backward_of(layer, lr)
            dout = backward(dout) if parameters_of(backward) else dout * backward()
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
            x = forward_of(layer, x)
    return x


def _check_object(layer: Any, inputs: Any, wrt: Wrt) -> Report:
    call = _LayerCall(layer, Arguments.of(layer.forward, inputs, wrt))
    report = call.check()
    if call.descends and report.wrong_inputs and report.fault == "other":
        call.rate = 0.0
        if not call.check().wrong_inputs:
            first = next(f for f in report.findings if f.position is not None)
            hint = (
                f"{first.gradient} is right only when the learning rate is 0. "
                "Compute it before you update the weights."
            )
            findings = [
                dataclasses.replace(f, hint=hint) if f is first else f for f in report.findings
            ]
            return dataclasses.replace(report, findings=tuple(findings))
    if report.error or report.undecided:
        return report
    if call.unchecked:
        reason = (
            f"The gradient of {listing(call.unchecked)} was not checked, since the check can nudge "
            "only NumPy arrays of floats. Keep each parameter in one: np.array(..., dtype=float)."
        )
        return dataclasses.replace(report, undecided=reason)
    if not call.missing:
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
        self.missing: list[str] = []  # parameters that got no gradient
        self.unchecked: list[str] = []  # parameters that are not NumPy arrays of floats
        parts = layer.layers if isinstance(layer, _Chain) else [layer]
        self.descends = any(rate_name(part) for part in parts)  # backward updates the weights
        self.rate = 1.0  # so that the step that it takes is the gradient

    def check(self) -> Report:
        held = [Variable(held.name, held.value) for held in self.held]
        return check_call(self.run, self.arguments, [self.layer], held)

    def run(self, values: list[Array]) -> tuple[list[Any], Backward]:
        count = len(self.arguments.variables)
        own = values[count:]
        # Telling deepcopy that these arrays are copied already puts our values in their place.
        twin = copy.deepcopy(self.layer, {id(held.value): x for held, x in zip(self.held, own)})
        for held in self.held:
            held.zero_gradient(twin)
        given = self.arguments.build(values[:count])
        others = list(arrays_of(twin, is_out_of_reach))
        out = forward_of(twin, *given)

        def gradients(upstreams: list[Array]) -> Gradients:
            # What the forward pass has replaced was only the cache of an earlier call.
            kept = [k for k, held in enumerate(self.held) if held.value_in(twin) is own[k]]
            lasting = [held for held in others if held.value_in(twin) is held.value]
            before = {k: own[k].copy() for k in kept if self.descends}
            named = dict(zip(self.arguments.names, given))
            returned, factor = _call(backward_of(twin, self.rate), named, out, upstreams)
            self.unchecked = [held.name for held in lasting if held.is_trained(twin)]
            steps = {k: x - self.held[k].value_in(twin) for k, x in before.items()}
            is_loss = len(upstreams) == upstreams[0].size == 1
            return scaled(self._collect(twin, returned, kept, steps, is_loss), factor)

        return [leaf for _, leaf in leaves(out)], gradients

    def _collect(
        self, twin: Any, returned: Any, kept: list[int], steps: Gradients, is_loss: bool
    ) -> Gradients:
        """Gather the gradients: those returned, those stored, and those that an update shows."""
        count = len(self.arguments.variables)
        found = {k: s for k, s in steps.items() if s.any() or self.held[k].looks_like_a_parameter}
        for k in kept:
            if place := self.held[k].gradient_place(twin):
                found[k] = place[0][place[1]]
        if not found and isinstance(returned, tuple) and len(returned) == count + len(kept):
            return dict(zip([*range(count), *(count + k for k in kept)], returned))  # dx, dW, db
        lacking = [self.held[k] for k in kept if k not in found]
        self.missing = [held.name for held in lacking if held.looks_like_a_parameter]
        stored = {count + k: gradient for k, gradient in found.items()}
        if returned is None and stored:  # a whole network or an embedding has no use for dx
            self.arguments.unchecked = [variable.name for variable in self.arguments.variables]
            return stored
        return self.arguments.match(returned, of_loss=is_loss) | stored


def _call(
    backward: Callable[..., Any], given: dict[str, Any], out: Any, upstreams: list[Array]
) -> tuple[Any, float]:
    """Call `backward`. For a loss, also return the upstream gradient, as it may take none."""
    required = required_by(backward)
    again = {name: given[name] for name in required if name in given}
    others = [name for name in required if name not in given]
    is_loss = len(upstreams) == upstreams[0].size == 1
    if is_loss and not others and (again or not parameters_of(backward)):
        return backward(**again), upstreams[0].item()  # backward(prediction, target)
    douts = spread([shaped_like(out, upstreams)], len(others))
    if again and others:
        return backward(**dict(zip(others, douts)), **again), 1.0  # backward(x, dout)
    return backward(*douts), 1.0
