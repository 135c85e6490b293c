"""Checks for layers that are classes, with a `forward` and a `backward` method."""

import copy
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from .algorithm import check, quietly
from .arguments import (
    Arguments,
    Wrt,
    find_key,
    gradient_names,
    is_float_array,
    name_at,
    parameters_of,
    required_by,
)
from .functions import scaled, shaped_like, spread
from .nesting import Path, leaves
from .randomness import Replay
from .report import Report, listing
from .subject import Array, Backward, Gradients, Variable

SHORT = {"weight": "w", "weights": "w", "bias": "b", "biases": "b"}  # `weights` may have a `dW`
GRADIENT_HOLDERS = ("grads", "gradients", "grad")
USUAL_PARAMETERS = {*SHORT, *SHORT.values(), "gamma", "beta", "kernel", "filters"}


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
        if isinstance(part, type) or not _is_layer(part):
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


class _Parameter(NamedTuple):
    name: str
    value: Any
    owner: Path  # the attributes and indices that lead from the layer to the object that has it
    path: Path  # from there to the array


def _check_object(layer: Any, inputs: Any, wrt: Wrt) -> Report:
    arguments = Arguments.of(layer.forward, inputs, wrt)
    count = len(arguments.variables)
    parameters = list(_arrays_of(layer))
    accepted, required = len(parameters_of(layer.backward)), required_by(layer.backward)
    without_gradient: set[str] = set()

    def run(values: list[Array]) -> tuple[list[Any], Backward]:
        # Telling deepcopy that the parameters are copied already puts our values in their place.
        copies = {id(p.value): x.copy() for p, x in zip(parameters, values[count:])}
        twin = copy.deepcopy(layer, copies)
        _zero_gradients(twin, parameters)
        given = arguments.build(values[:count])
        out = twin.forward(*given)

        def gradients(upstreams: list[Array]) -> Gradients:
            known = dict(zip(arguments.names, given))
            is_loss = np.size(upstreams[0]) == len(upstreams) == 1 and set(required) <= set(known)
            if is_loss and (required or not accepted):  # backward() or backward(prediction, target)
                returned = twin.backward(**{name: known[name] for name in required})
                return scaled(collect(returned), upstreams[0].item())
            extras = {name: known[name] for name in required if name in known}
            extras = extras if len(extras) < len(required) else {}
            wanted = [name for name in required if name not in extras]
            douts = spread([shaped_like(out, upstreams)], len(wanted))
            if extras:
                return collect(twin.backward(**dict(zip(wanted, douts)), **extras))
            return collect(twin.backward(*douts))

        def collect(returned: Any) -> Gradients:
            found = {}
            for i, parameter in enumerate(parameters, count):
                if place := _gradient_place(twin, parameter):
                    found[i] = place[0][place[1]]
                elif str(parameter.path[-1]).lower().rstrip("0123456789") in USUAL_PARAMETERS:
                    without_gradient.add(parameter.name)
            if (
                isinstance(returned, tuple)
                and not found
                and len(returned) == count + len(parameters)
            ):
                return dict(enumerate(returned))  # return dx, dW, db
            if not count or (returned is None and found):  # a whole network has no use for dx
                return found
            return arguments.match(returned) | found

        return [leaf for _, leaf in leaves(out)], gradients

    variables = arguments.variables + [Variable(p.name, p.value) for p in parameters]
    report = check(run, variables, [layer])
    checked = {*report.right, *(finding.gradient for finding in report.findings)}
    missing = [
        v.name for v in variables if v.name in without_gradient and v.gradient not in checked
    ]
    if not missing or report.error or report.undecided:
        return report
    name = missing[0].rpartition(".")[2]
    return dataclasses.replace(
        report,
        undecided=f"The layer has {listing(missing)}, but backward stores no gradient under a name "
        f"such as d{name}, dLd{name}, grad_{name} or grads[{name!r}].",
    )


def _is_layer(thing: Any) -> bool:
    return all(callable(getattr(thing, method, None)) for method in ("forward", "backward"))


def _arrays_of(layer: Any) -> Iterator[_Parameter]:
    """Yield each float array that the layer or its parts hold, other than stored gradients."""
    seen = set()
    owners: list[tuple[Path, Any]] = [((), layer)]
    for route, owner in owners:
        attributes = getattr(owner, "__dict__", {})
        stored = {g.lower() for name in attributes for g in _spellings(name)}
        for path, leaf in leaves(attributes):
            if id(leaf) in seen or leaf is layer or path[0].lower() in {*stored, *GRADIENT_HOLDERS}:
                continue
            seen.add(id(leaf))
            if is_float_array(leaf):
                short = path[1:] if len(path) == 2 and isinstance(path[1], str) else path
                first, *rest = (*route, *short)
                yield _Parameter(name_at(first, tuple(rest)), leaf, route, path)
            elif _is_layer(leaf) or is_float_array(getattr(leaf, "__dict__", {}).get("grad")):
                owners.append(((*route, *path), leaf))


def _spellings(name: str) -> list[str]:
    stems = dict.fromkeys([name, name.lstrip("_"), SHORT.get(name, name), name.removesuffix("s")])
    return [spelling for stem in stems for spelling in gradient_names(stem)]


def _gradient_place(layer: Any, parameter: _Parameter) -> tuple[Any, Any] | None:
    """Find the container and the key under which the parameter's gradient is stored."""
    owner = layer
    for key in parameter.owner:
        owner = owner[key] if isinstance(owner, Mapping | Sequence) else vars(owner)[key]
    attributes = vars(owner)
    first, *rest = parameter.path
    routes = [[_spellings(first), *rest]]  # self.dW, or self.dW[0]
    routes += (
        [[GRADIENT_HOLDERS, *rest]] if rest or not _is_layer(owner) else []
    )  # params and grads
    routes += [[GRADIENT_HOLDERS, first, *rest]]  # self.W and self.grads["W"]
    for names, *keys in routes:
        holder, key = attributes, find_key(attributes, names)
        for step in keys:
            if key is not None:
                holder, key = holder[key], _key_in(holder[key], step)
        if key is not None:
            return holder, key
    return None


def _key_in(holder: Any, key: Any) -> Any:
    if isinstance(holder, Mapping):
        return find_key(holder, [str(key), *_spellings(str(key))])
    return key if isinstance(holder, list | tuple) and key in range(len(holder)) else None


def _zero_gradients(layer: Any, parameters: list[_Parameter]) -> None:
    """A layer may add to its gradients, and may have been used before."""
    for parameter in parameters:
        if (place := _gradient_place(layer, parameter)) and not isinstance(place[0], tuple):
            holder, key = place
            if isinstance(holder[key], Array):
                holder[key] = np.zeros(holder[key].shape)
