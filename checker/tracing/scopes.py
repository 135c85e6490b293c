"""A program's variables at one moment, with a node in the place of each array."""

import types
from collections.abc import Callable, Iterator
from typing import Any

from ...reaching import is_library
from ..arrays import tensor_maker
from .memory import Memory
from .tape import Node, is_followed

MAX_ITEMS = 64  # a longer list is data


class _Object:
    """The attributes of one of the user's objects."""

    def __init__(self, kind: type, attributes: dict[str, Any]) -> None:
        self.kind, self.attributes = kind, attributes


class _Tensor:
    """A tensor, as its node or its array."""

    def __init__(self, tensor: Any, held: Any) -> None:
        self.make, self.held = tensor_maker(tensor), held


def mirror_frame(frame: types.FrameType, memory: Memory, depth: int = 3) -> dict[str, Any]:
    """The variables that the code in `frame` can see."""
    variables = {**frame.f_globals, **frame.f_locals}
    return {k: mirror(v, memory, depth) for k, v in variables.items() if not k.startswith("__")}


def mirror(thing: Any, memory: Memory, depth: int) -> Any:
    """Copy the containers in `thing`, down to `depth`."""
    if is_followed(thing):
        return memory.peek(thing) or thing
    if (array := memory.array_of(thing)) is not thing:
        return _Tensor(thing, mirror(array, memory, depth))
    kind = type(thing)
    if not depth or kind in (int, str, types.FunctionType, types.ModuleType, type):
        return thing
    if kind in (list, tuple) and len(thing) <= MAX_ITEMS:
        return kind([mirror(part, memory, depth - 1) for part in thing])
    if isinstance(thing, dict) and len(thing) <= MAX_ITEMS:
        return {key: mirror(part, memory, depth - 1) for key, part in thing.items()}
    if (
        kind.__new__ is object.__new__
        and not is_library(kind.__module__)
        and hasattr(thing, "__dict__")
    ):
        return _Object(kind, {k: mirror(v, memory, depth - 1) for k, v in vars(thing).items()})
    return thing


def realise(mirrored: Any, value_of: Callable[[Any], Any]) -> Any:
    """Undo `mirror`, with the given values for the nodes and the other arrays."""
    kind = type(mirrored)
    if kind is Node or is_followed(mirrored):
        return value_of(mirrored)
    if kind in (list, tuple) and len(mirrored) <= MAX_ITEMS:
        return kind([realise(part, value_of) for part in mirrored])
    if kind is dict and len(mirrored) <= MAX_ITEMS:
        return {key: realise(part, value_of) for key, part in mirrored.items()}
    if kind is _Tensor:
        return mirrored.make(value_of(mirrored.held))
    if kind is _Object:
        twin = object.__new__(mirrored.kind)
        vars(twin).update({k: realise(v, value_of) for k, v in mirrored.attributes.items()})
        return twin
    return mirrored


def named(mirrored: Any, name: str) -> Iterator[tuple[str, Any]]:
    """All that is in `mirrored`, each with the expression that reaches it."""
    yield name, mirrored
    if isinstance(mirrored, _Object):
        for key, part in mirrored.attributes.items():
            yield from named(part, f"{name}.{key}")
    elif type(mirrored) in (list, tuple, dict) and len(mirrored) <= MAX_ITEMS:
        for key, part in mirrored.items() if type(mirrored) is dict else enumerate(mirrored):
            yield from named(part, f"{name}[{key!r}]")
