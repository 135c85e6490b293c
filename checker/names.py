"""The student's own names: of arguments, of the arrays inside them, and of their gradients."""

import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .nesting import Path

SHORT = {"weight": "w", "weights": "w", "bias": "b", "biases": "b"}  # `weights` may have a `dW`
USUAL_NAMES = {*SHORT, *SHORT.values(), "gamma", "beta", "kernel", "filters"}
FORMS = ("d{}", "d_{}", "dLd{}", "grad_{}", "grad{}", "{}_grad", "{}_gradient", "nabla_{}", "g{}")


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """The parameters that can be given by position. A built-in function may not tell."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    return [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def required_by(function: Callable[..., Any]) -> list[str]:
    """The names of the parameters that have no default."""
    return [p.name for p in parameters_of(function) if p.default is p.empty]


def argument_names(function: Callable[..., Any], count: int) -> list[str]:
    """What `function` calls its first `count` arguments."""
    names = [parameter.name for parameter in parameters_of(function)]
    return [names[i] if i < len(names) else f"inputs[{i}]" for i in range(count)]


def name_at(argument: str, path: Path) -> str:
    """Name an array inside an argument, such as `layers[0].W`."""
    return argument + "".join(f".{key}" if isinstance(key, str) else f"[{key}]" for key in path)


def name_among(arguments: Sequence[str], path: Path) -> str:
    """Name the array at `path` in a call's arguments. `params["W1"]` is just W1."""
    is_key = len(path) == 2 and isinstance(path[1], str) and path[1] not in arguments
    return path[1] if is_key else name_at(arguments[int(path[0])], path[1:])


def is_parameter_name(name: str) -> bool:
    """Whether the name alone, such as W2, says that an array should get a gradient."""
    return name.lower().rstrip("0123456789") in USUAL_NAMES


def target_rank(name: str) -> int:
    """How surely the name is a target's: 2 for y_true, 1 for y, which may be a prediction, else 0.

    The numbers cannot tell. A squared error's gradient with the wrong sign is right for the target.
    """
    if re.search(r"true|truth|targ|label|actual|expected|desired|real|^(t|gt)$", name.lower()):
        return 2
    return int(name.lower() == "y")


def gradient_names(name: str) -> list[str]:
    """The names that courses give to the gradient of `name`, the closest first."""
    stems = dict.fromkeys([name, name.lstrip("_"), SHORT.get(name, name), name.removesuffix("s")])
    return [form.format(stem) for stem in stems for form in FORMS]


def gradient_key(keys: Iterable[Any], name: str, others: Iterable[str] = ()) -> Any:
    """The key for the gradient of `name` in a dict of gradients: "dW", "grad_W" or just "W".

    A key that is spelt for one of the `others` is left to it: "dW" means dw only if there is no W.
    """
    keys, others = list(keys), set(others) - {name}
    own = [*(form.format(name) for form in FORMS), name]
    if name in map(str, keys):  # the keys are plain names, so "dx" is an argument called dx
        own = [spelling for spelling in own if spelling not in others]
    taken = others | {form.format(other) for other in others for form in FORMS}
    free = [key for key in keys if str(key) in own or str(key) not in taken]
    return find_key(free, [*own, *gradient_names(name)])


def find_key(keys: Iterable[Any], wanted: Sequence[str]) -> Any:
    """Return the first of `wanted` among `keys`, in another letter case if need be, or None."""
    texts = {str(key): key for key in keys}
    lowered = {text.lower(): key for text, key in texts.items()}
    exact = [texts[name] for name in wanted if name in texts]
    return next(iter(exact + [lowered[n.lower()] for n in wanted if n.lower() in lowered]), None)


def listing(names: Sequence[str], most: int = 6) -> str:
    """Join names as a sentence would: "dx, dw and db"."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
