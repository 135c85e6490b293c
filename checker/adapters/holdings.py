"""The numbers that an object holds, however deep, and copies of it with other numbers in them."""

import copy
import types
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...reaching import MAX_ITEMS
from ..arrays import is_array, is_float_array, is_numeric, is_tensor, like, plain
from ..names import find_key, gradient_key, gradient_names, name_at
from ..nesting import Path

GRADIENT_HOLDERS = ("grads", "gradients", "grad")
WRAPPED = ("data", "value")  # where a parameter object keeps its array
NOT_PARTS = (type, types.FunctionType, types.MethodType, types.ModuleType)


class Held(NamedTuple):
    """An array or a number inside an object."""

    value: Any
    route: Path  # from the object to the part that has the attribute: itself, or a sub-layer
    inner: Path  # the attribute, and any keys inside it

    @property
    def path(self) -> Path:
        """The whole way from the object."""
        return (*self.route, *self.inner)

    @property
    def name(self) -> str:
        """What a student calls it: `params["W1"]` is just W1, and `W.data` is just W."""
        inner = self.inner
        is_key = len(inner) == 2 and isinstance(inner[1], str) and inner[1].isidentifier()
        if is_key or (self.route and inner[0] in WRAPPED):
            inner = inner[1:]
        first, *rest = (key for key in (*self.route, *inner) if key != "_modules")
        return name_at(str(first), tuple(rest))

    def gradient_path(self, owner: Any) -> Path | None:
        """Where `owner` stores something under a name that says it is this one's gradient."""
        first, *rest = self.inner
        ways = [(gradient_names(first), rest), (GRADIENT_HOLDERS, self.inner)]  # dW; grads["W"]
        # params["W"] and grads["W"]; params[0] and grads[0]; W.data and W.grad
        if first in WRAPPED or (rest and (isinstance(rest[0], str) or "param" in first)):
            ways.append((GRADIENT_HOLDERS, rest))
        if first == "_parameters":  # a module's
            ways.append((gradient_names(rest[0]), []))
        for names, keys in ways:
            path = (*self.route, find_key(parts_of(descend(owner, self.route)), names))
            for key in keys:
                holder = descend(owner, path)
                path += (gradient_key(holder, str(key)) if isinstance(holder, Mapping) else key,)
            if path != self.path and path[-1] in parts_of(descend(owner, path[:-1])):
                return path
        return None


def parts_of(thing: Any) -> Mapping[Any, Any]:
    """What `thing` holds directly, by key, by index or by attribute."""
    if isinstance(thing, Mapping):
        return thing
    if isinstance(thing, list | tuple):
        return dict(enumerate(thing)) if len(thing) <= MAX_ITEMS else {}
    if is_array(thing):
        return {"grad": thing.grad} if getattr(thing, "is_leaf", False) else {}
    if isinstance(thing, NOT_PARTS):
        return {}
    slots = [name for kind in type(thing).__mro__ for name in vars(kind).get("__slots__", ())]
    slotted = {n: getattr(thing, n) for n in slots if not n.startswith("__") and hasattr(thing, n)}
    return slotted | getattr(thing, "__dict__", {})


def holdings(owner: Any) -> dict[Path, Held]:
    """Every array and number in `owner`, the nearest first."""
    found, seen = {}, set()
    queue: deque[Held] = deque([Held(owner, (), ())])
    while queue:
        thing, route, inner = held = queue.popleft()
        if is_numeric(thing):
            found[held.path] = held
        if id(thing) not in seen and not isinstance(thing, int | float | str):
            seen.add(id(thing))
            if not isinstance(thing, Mapping | list | tuple):
                route, inner = held.path, ()
            queue.extend(Held(part, route, (*inner, key)) for key, part in parts_of(thing).items())
    return found


def descend(thing: Any, path: Path) -> Any:
    """What stands at `path`, or None."""
    for key in path:
        thing = parts_of(thing).get(key)
    return thing


def put(thing: Any, path: Path, value: Any) -> None:
    """Replace what stands at `path`, unless that is in a tuple."""
    holder, key = descend(thing, path[:-1]), path[-1]
    if isinstance(holder, dict | list):
        holder[key] = value
    elif not isinstance(holder, tuple):
        setattr(holder, key, value)


class Original:
    """An object, from which copies are made with other numbers in them."""

    def __init__(self, owner: Any, promote: bool) -> None:
        self.owner, self.held, self._promote = owner, holdings(owner), promote
        # PyTorch refuses to mix dtypes, or to copy a tensor with a history. So all are made anew.
        self._tensors = [
            h for h in self.held.values() if is_tensor(h.value) and is_float_array(h.value)
        ]

    def copy(self, values: Iterable[tuple[Held, Any]] = ()) -> Any:
        """A deep copy with these values in it. What shared an array shares its replacement."""
        values = [*((h, np.array(plain(h.value), np.float64)) for h in self._tensors), *values]
        new = [(held, like(held.value, x, self._promote)) for held, x in values]
        # Telling deepcopy that these arrays are copied already puts ours in their place.
        twin = copy.deepcopy(self.owner, {id(h.value): x for h, x in new if is_array(h.value)})
        for held, x in new:
            if not is_array(held.value):  # two equal numbers may be one object, so go by the path
                put(twin, held.path, x)
        return twin


class Snapshot:
    """What an object holds at one moment, so as to tell later what has changed."""

    def __init__(self, owner: Any) -> None:
        self.owner, self.held = owner, holdings(owner)
        self.numbers = {path: np.array(plain(held.value)) for path, held in self.held.items()}

    def has_same_numbers(self, path: Path, value: Any) -> bool:
        """Whether these numbers stood at `path`."""
        before = self.numbers.get(path)
        return before is not None and np.array_equal(before, plain(value), before.dtype.kind == "f")

    def written(self) -> dict[Path, Held]:
        """What has been made, replaced or written to since."""
        return {
            path: held
            for path, held in holdings(self.owner).items()
            if not self.has_same_numbers(path, held.value)
            or held.value is not self.held[path].value
        }

    def lasting(self) -> dict[Path, Held]:
        """What still stands as it stood."""
        now, written = holdings(self.owner), self.written()
        return {path: now[path] for path in self.held if path in now and path not in written}
