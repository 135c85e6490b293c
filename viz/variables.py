"""What the running program calls its tensors and modules: a look through the callers' variables."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import islice
from types import FrameType, FunctionType, ModuleType
from typing import Any

from ..autograd import Node, user_frame
from .bytecode import loop_variables
from .either import is_module, is_tensor, known_node

LIBRARY = __name__.rpartition(".viz")[0] + "."
LIBRARIES = LIBRARY, "torch."
_DEPTH = 6  # net.layers[0].neurons[1].w[2]
_ITEMS = 256  # to look at in each list, dict or object
_OBJECTS = 2000  # to look into in all: a program may hold any amount of other data


class Variables:
    """The callers' variables, and what lies in their lists, dicts and objects."""

    def __init__(self) -> None:
        self.plain: dict[Node, list[str]] = defaultdict(list)  # outermost caller's first
        self.paths: dict[Node, str] = {}  # such as `params[0]`, or at worst a loop's variable
        self.modules: dict[int, tuple[str, Any]] = {}  # by id: each one's name, and itself
        frames = _callers()
        self.running = {frame.f_code for frame in frames}
        self.unfinished = {(frame.f_code, frame.f_lasti) for frame in frames}  # their instructions
        borrowed: dict[Node, str] = {}
        holders: dict[int, tuple[str, Any]] = {}
        for frame in frames:
            borrowers = loop_variables(frame.f_code)
            for name, value in [*frame.f_locals.items(), *frame.f_globals.items()]:
                # A notebook's `_` and `_3` hold earlier results under names that nobody chose.
                if not isinstance(name, str) or name.startswith(("_", "@", ".")):
                    continue
                if not is_tensor(value):
                    holders.setdefault(id(value), (name, value))
                elif (node := known_node(value)) and name in borrowers:
                    borrowed[node] = name
                elif node:
                    self.plain[node].insert(0, name)
        self._search(holders)
        self.paths = borrowed | self.paths

    def _search(self, holders: dict[int, tuple[str, Any]]) -> None:
        """Breadth first, so that each tensor gets its shortest path."""
        seen = set(holders)
        queue = deque((name, value, 1) for name, value in holders.values())
        for _ in range(len(queue) + _OBJECTS):
            if not queue:
                return
            path, holder, depth = queue.popleft()
            if is_module(holder):
                self.modules[id(holder)] = path, holder
                continue
            for inner, value in _members(path, holder):
                if is_tensor(value):
                    if node := known_node(value):
                        self.paths.setdefault(node, inner.removeprefix("self."))
                elif depth < _DEPTH and id(value) not in seen and _may_hold(value):
                    seen.add(id(value))
                    queue.append((inner, value, depth + 1))


def _callers() -> list[FrameType]:
    """The frames on the stack that are not chalkgrad's, innermost first."""
    frames, frame = [], user_frame()
    while frame:
        if not frame.f_globals.get("__name__", "").startswith(LIBRARIES):
            frames.append(frame)
        frame = frame.f_back
    return frames


def _may_hold(value: object) -> bool:
    return not issubclass(type(value), str | int | float | type | ModuleType | FunctionType)


def _members(path: str, holder: Any) -> Iterator[tuple[str, Any]]:
    """What an object holds, and the path to each. None of the object's own code is run."""
    kind = type(holder)
    if issubclass(kind, list | tuple):
        items = (list if issubclass(kind, list) else tuple).__iter__(holder)
        for index, value in enumerate(islice(items, _ITEMS)):
            yield f"{path}[{index}]", value
    elif issubclass(kind, dict):
        for key, value in list(islice(dict.items(holder), _ITEMS)):
            if type(key) is str and not key.startswith("_"):
                yield key, value
    elif _may_hold(holder):
        for key, value in list(islice(_attributes(holder).items(), _ITEMS)):
            if type(key) is str and not key.startswith("_"):
                yield f"{path}.{key}", value


def _attributes(holder: object) -> dict[Any, Any]:
    try:
        return object.__getattribute__(holder, "__dict__")
    except (AttributeError, TypeError):  # it has slots, or is a proxy written in C
        return {}
