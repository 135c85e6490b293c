"""What a piece of code can get at: through containers, attributes, closures and globals."""

import contextlib
import functools
import types
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

MAX_REACHABLE = 20_000  # objects; a 50-layer network has a few thousand
MAX_ITEMS = 1_000  # a longer list is data, not the parts of a model


def reachable(roots: Mapping[str, Any], wanted: type | tuple[type, ...]) -> dict[str, Any]:
    """Find the `wanted` objects that `roots` can get at, each under its shortest name."""
    found = {}
    for name, thing in walk(roots, wanted):
        if isinstance(thing, wanted):
            found[name if name not in found else f"{name} ({len(found)})"] = thing
    return found


def walk(
    roots: Mapping[str, Any], closed: type | tuple[type, ...] = ()
) -> Iterator[tuple[str, Any]]:
    """Yield all that `roots` can get at, the nearest first, without looking inside the `closed`."""
    seen = {}
    queue = deque(roots.items())
    while queue and len(seen) < MAX_REACHABLE:
        name, thing = queue.popleft()
        if id(thing) in seen or isinstance(thing, str | int | float | None):
            continue
        seen[id(thing)] = thing  # held, so that its id is not used again
        yield name, thing
        if not isinstance(thing, closed):
            queue.extend(_parts(name, thing))


def _parts(name: str, thing: Any) -> list[tuple[str, Any]]:
    if isinstance(thing, dict | list | tuple):
        if len(thing) > MAX_ITEMS:
            return []
        items = thing.items() if isinstance(thing, dict) else enumerate(thing)
        return [(_join(name, key), part) for key, part in items]
    if isinstance(thing, types.FunctionType):
        return _variables_of(thing)
    if isinstance(thing, types.MethodType):
        return [(name, thing.__self__), (name, thing.__func__)]
    if isinstance(thing, functools.partial):
        return [(name, thing.func), (name, thing.args), *thing.keywords.items()]
    if isinstance(thing, types.ModuleType):
        return []
    if isinstance(thing, staticmethod):
        return [(name, thing.__func__)]
    if isinstance(thing, type):
        own = [kind for kind in thing.__mro__ if not is_library(kind.__module__)]
        return [member for kind in own for member in vars(kind).items()]
    attributes = getattr(thing, "__dict__", {})
    # A private container, such as a module's `_parameters`, adds nothing to a readable name.
    return [(name, type(thing))] + [
        (name if key.startswith("_") and isinstance(part, dict) else _join(name, key), part)
        for key, part in attributes.items()
    ]


def _variables_of(function: types.FunctionType) -> list[tuple[str, Any]]:
    """List what a function closes over, its defaults, and the globals that it mentions."""
    found = [("", function.__defaults__), ("", function.__kwdefaults__)]
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # a variable that is not yet assigned
            found.append((name, cell.cell_contents))
    if not is_library(function.__module__):
        mentioned = _names_in(function.__code__)
        found += [(n, function.__globals__[n]) for n in mentioned if n in function.__globals__]
    return found


def _names_in(code: types.CodeType) -> list[str]:
    inner = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return [*code.co_names, *(name for block in inner for name in _names_in(block))]


def is_library(module: str | None) -> bool:
    """Whether the module's code is not the user's."""
    return str(module).partition(".")[0] in {"builtins", "chalkgrad", "numpy", "scipy", "torch"}


def _join(name: str, key: Any) -> str:
    return f"{name}.{key}" if name else str(key)
