"""Where a layer object keeps its parameters, and where its `backward` leaves their gradients."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..names import (
    find_key,
    gradient_key,
    gradient_names,
    is_parameter_name,
    name_at,
    parameters_of,
)
from ..nesting import Path, leaves
from ..subject import Array
from .arguments import is_float_array

HOLDERS = ("grads", "gradients", "grad")
RATES = ("lr", "learning_rate", "learn_rate", "eta", "step_size")


def is_layer(thing: Any) -> bool:
    """Whether `thing` has the two methods."""
    return all(callable(getattr(thing, method, None)) for method in ("forward", "backward"))


def rate_name(layer: Any) -> str | None:
    """What `backward` calls the learning rate, if it takes one."""
    return next((p.name for p in parameters_of(layer.backward) if p.name in RATES), None)


def forward_of(layer: Any, *inputs: Any) -> Any:
    """Run the forward pass, which returns its output or leaves it in `self.output`."""
    out = layer.forward(*inputs)
    return getattr(layer, "output", None) if out is None else out


def backward_of(layer: Any, rate: float) -> Callable[..., Any]:
    """The backward pass at a learning rate. It returns dx, even one left in `self.dinputs`."""
    name = rate_name(layer)
    method = functools.partial(layer.backward, **({name: rate} if name else {}))

    @functools.wraps(method)
    def backward(*args: Any, **kwargs: Any) -> Any:
        returned = method(*args, **kwargs)
        return getattr(layer, "dinputs", None) if returned is None else returned

    return backward


class Held(NamedTuple):
    """An array that a layer holds. It is a parameter if the backward pass stores its gradient."""

    name: str
    value: Any
    route: Path  # from the layer to the object that holds the array: itself, or one of its parts
    path: Path  # from that object to the array

    @property
    def looks_like_a_parameter(self) -> bool:
        """Whether the name alone says that it should get a gradient."""
        return is_parameter_name(str(self.path[-1]))

    def value_in(self, layer: Any) -> Any:
        """What now stands in its place in `layer`, a copy of the one where it was found."""
        return _descend(layer, (*self.route, *self.path))

    def gradient_place(self, layer: Any) -> tuple[Any, Any] | None:
        """The container and the key under which `layer` stores the gradient, if it does."""
        owner = _descend(layer, self.route)
        first, *rest = self.path
        ways = [(gradient_names(first), rest), (HOLDERS, self.path)]  # self.dW; self.grads["W"]
        if rest or not is_layer(owner):
            ways.append((HOLDERS, rest))  # self.params["W"] and self.grads["W"]; W.data and W.grad
        for names, keys in ways:
            holder, key = vars(owner), find_key(vars(owner), names)
            for step in keys:
                if key is not None:
                    holder, key = holder[key], _key_in(holder[key], step)
            if key is not None:
                return holder, key
        return None

    def is_trained(self, layer: Any) -> bool:
        """After a backward pass: whether `layer` treats this as a parameter, whatever its type."""
        place = self.gradient_place(layer)
        if (place and place[0][place[1]] is not None) or getattr(self.value, "requires_grad", 0):
            return True
        # A number such as `beta` may be a setting, unless the backward pass has updated it.
        is_updated = self.value_in(layer) is not self.value
        return self.looks_like_a_parameter and (is_updated or getattr(self.value, "ndim", 0) > 0)

    def zero_gradient(self, layer: Any) -> None:
        """A layer may add to its gradients, and may have been used before."""
        if (place := self.gradient_place(layer)) and not isinstance(place[0], tuple):
            holder, key = place
            if isinstance(holder[key], Array):
                holder[key] = np.zeros(holder[key].shape)


def is_out_of_reach(thing: Any) -> bool:
    """Whether `thing` holds numbers that the check cannot nudge: a tensor, a float, integers."""
    is_numeric = isinstance(thing, int | float) or hasattr(type(thing), "dtype")
    return is_numeric and not is_float_array(thing)


def arrays_of(layer: Any, wanted: Callable[[Any], bool] = is_float_array) -> Iterator[Held]:
    """Yield each `wanted` thing that the layer or its parts hold, other than stored gradients."""
    seen = {id(layer)}
    owners: list[tuple[Path, Any]] = [((), layer)]
    for route, owner in owners:  # the list grows as parts are found
        attributes = getattr(owner, "__dict__", {})
        gradients = {*HOLDERS, *(g.lower() for name in attributes for g in gradient_names(name))}
        for path, leaf in leaves(attributes):
            if id(leaf) in seen or path[0].lower() in gradients:
                continue
            if not isinstance(leaf, int | float):  # two equal numbers may be one object
                seen.add(id(leaf))
            if wanted(leaf):
                own = path[1:] if len(path) == 2 and isinstance(path[1], str) else path
                first, *rest = (*route, *own) if is_layer(owner) else route
                yield Held(name_at(first, tuple(rest)), leaf, route, path)
            elif is_layer(leaf) or {"grad", "_parameters"} & {*getattr(leaf, "__dict__", ())}:
                owners.append(((*route, *path), leaf))


def _descend(thing: Any, path: Path) -> Any:
    for key in path:
        holder = thing if isinstance(thing, Mapping | Sequence) else getattr(thing, "__dict__", {})
        try:
            thing = holder[key]
        except (LookupError, TypeError):  # the forward pass has put something else there
            return None
    return thing


def _key_in(holder: Any, key: Any) -> Any:
    if isinstance(holder, Mapping):
        return gradient_key(holder, str(key))
    return key if isinstance(holder, list | tuple) and key in range(len(holder)) else None
