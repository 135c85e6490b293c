"""An object's two passes, whatever they are called, and wherever they take and leave arrays."""

import dis
import inspect
import re
from collections.abc import Callable
from typing import Any

from ...reaching import is_library
from ..arrays import is_array
from ..names import parameters_of
from .holdings import parts_of

# Trying a method to see what it does could save a file, so the two passes are known by name.
FORWARD = (
    "^forward$",
    "forw|fprop|fwd",
    "^__call__$",
    "^(compute|call|loss|f)$",
    "predict|activat",
)
BACKWARD = ("^backward$", "back|bprop|bwd", "^grad(ient)?$", "deriv|prime|^df$|grad(ient)?$")
NEITHER = "zero|reset|clear|clip|check|numeric|update|apply|callback|feedback|^get|^set"


def method_names(layer: Any) -> tuple[str, str] | None:
    """What `layer` calls its forward and its backward pass, if it has both."""
    kind = layer if isinstance(layer, type) else type(layer)
    names = [name for name in dir(layer) if not re.search(NEITHER, name)]
    names = [name for name in names if not name.startswith("_") or name == "__call__"]
    methods = {name: inspect.getattr_static(layer, name, None) for name in names}
    methods = {name: getattr(method, "__func__", method) for name, method in methods.items()}
    own = [
        n
        for n, m in methods.items()
        if callable(m) and not is_library(getattr(m, "__module__", ""))
    ]
    own.sort(key=lambda name: (name not in vars(kind), len(name)))

    def find(patterns: tuple[str, ...], taken: str | None = None) -> str | None:
        found = (name for p in patterns for name in own if re.search(p, name, re.IGNORECASE))
        return next((name for name in found if name != taken), None)

    backward = find(BACKWARD)
    forward = find(FORWARD, backward)
    return (forward, backward) if forward and backward else None


def output_left_in(layer: Any, forward: Callable[..., Any]) -> Any:
    """The output of a forward pass that returns nothing: `self.output`, or what it stored last."""
    parts = parts_of(layer)
    names = ["output", *reversed(_attributes(forward, "STORE_ATTR"))]
    return next((parts[name] for name in names if is_array(parts.get(name))), None)


def attributes_awaited(layer: Any, method: Callable[..., Any]) -> list[str]:
    """The attributes that a method without parameters reads, and that someone must set first."""
    if parameters_of(method):
        return []
    stored = _attributes(method, "STORE_ATTR")
    read = dict.fromkeys(_attributes(method, "LOAD_ATTR") + _attributes(method, "LOAD_METHOD"))
    return [name for name in read if name not in stored and getattr(layer, name, None) is None]


def _attributes(method: Callable[..., Any], operation: str) -> list[str]:
    """The attributes of `self` that the method loads or stores, in order."""
    code = getattr(inspect.unwrap(method), "__code__", None)
    if code is None or not code.co_argcount:
        return []
    steps = list(dis.get_instructions(code))
    return [
        step.argval
        for before, step in zip(steps, steps[1:])
        # One instruction may load two variables, of which the last is then on top.
        if step.opname == operation
        and (before.argval[-1] if isinstance(before.argval, tuple) else before.argval)
        == code.co_varnames[0]
    ]
