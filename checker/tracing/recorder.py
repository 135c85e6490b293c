"""The recorder listens to rewritten code, and writes what it computes on a tape."""

import contextlib
import functools
import itertools
import operator
import random
import sys
import time
import types
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ..subject import Array
from .functions import Exchange
from .limit import Stop
from .memory import Memory
from .rewriting import listener
from .scopes import mirror_frame
from .source import Site
from .tape import Moment, Node, Tape, Whole, is_followed
from .writing import assign, scatter, written_by

MAX_NODES = 1_500_000
SCOPES_KEPT = 8  # for each statement
MAX_RESULTS = 64  # in a list that a library returns

ARITHMETIC = (sum, max, min, abs, float, int, bool, pow, round)  # of Python's built-in functions
PLUMBING = sys.stdlib_module_names - {"math", "copy", "random", "_operator"}
LOOPING = (zip, enumerate, reversed, list, tuple, iter, map, itertools.product, itertools.chain)
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
BASIC = (int, np.integer, slice, types.EllipsisType, types.NoneType)  # in an index
WIDER = {np.float32: np.float64, np.float16: np.float64, "float32": "float64", "f": "d"}


class Recorder:
    """Its public methods are the other halves of `rewriting.Hooks`."""

    def __init__(
        self, exchange: Exchange, seconds: float = float("inf"), size: int = MAX_NODES
    ) -> None:
        self.exchange, self.tape, self.size = exchange, Tape(), size
        self.memory = Memory(self.tape)
        self.deadline = time.monotonic() + seconds
        self.stop_reason: str | None = None
        self.libraries: set[str] = set()  # that the program has called
        self._runs: Counter[Site] = Counter()

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Record the rewritten code that runs inside the block."""
        token = listener.set(self)
        try:
            with contextlib.suppress(Stop):
                yield
        finally:
            listener.reset(token)

    def tick(self, site: Site, value: Any) -> None:
        """Stop the program if it is due. It is stopped again if it catches that."""
        if time.monotonic() > self.deadline:
            self.stop_reason = self.stop_reason or "time"
        if len(self.tape.nodes) > self.size:
            self.stop_reason = self.stop_reason or "size"
        if self.stop_reason:
            raise Stop

    def fresh(self, site: Site | None, number: Any) -> Any:
        """An equal number that is an object of its own. Python shares the literal 0.0."""
        if type(number) is int:
            return Whole(number)
        return number * 1.0 if isinstance(number, float) else number

    def result(self, site: Site, value: Any) -> Any:
        """A statement is about to store or return `value`."""
        if self.stop_reason:
            raise Stop
        if is_followed(array := self.memory.array_of(value)):
            self._runs[site] += 1
            keep = self._runs[site] <= SCOPES_KEPT
            scope = mirror_frame(sys._getframe(2), self.memory) if keep else None
            node = self.memory.read(array)
            self.tape.moments.append(Moment(site, node, len(self.tape.nodes), scope))
        return value

    def items(self, site: Site, iterable: Any) -> Any:
        """Looping over a vector makes numbers, which must be tied to it."""
        if isinstance(iterable, np.ndarray) and iterable.ndim == 1 and iterable.dtype.kind == "f":
            return [self.item(site, iterable, i) for i in range(len(iterable))]
        return iterable

    def operate(self, site: Site, function: Any, operands: tuple[Any, ...]) -> Any:
        """An operator."""
        if function is operator.getitem:
            return self.item(site, *operands)
        for operand in operands:
            if hasattr(operand, "__dict__") and type(operand) is not Whole:
                self.exchange.take(operand)
        if function is operator.mul and all(
            np.ndim(x) for x in operands if not isinstance(x, list)
        ):
            function = (
                operator.matmul if any(isinstance(x, np.matrix) for x in operands) else function
            )
        if function is operator.pow and isinstance(operands[0], np.matrix):
            function = np.linalg.matrix_power
        result = function(*operands)
        if not isinstance(result, list | tuple | str) and type(result) is not int:
            self._record(site, function, operands, {}, result)
        return result

    def item(self, site: Site, container: Any, index: Any) -> Any:
        """`container[index]`."""
        result = container[index]
        if isinstance(container, np.ndarray):
            if isinstance(result, np.floating | np.integer) and _is_basic(index):
                self.memory.bind(result, self.memory.read(_view(container, index)))
            self._record(site, operator.getitem, (container, index), {}, result)
        elif type(result) is float and type(container) is list and self.memory.is_new(result):
            result = container[index] = self.fresh(site, result)  # as in [0.0] * 3
        return result

    def store(self, site: Site, container: Any, index: Any, value: Any) -> None:
        """`container[index] = value`."""
        if not (isinstance(container, np.ndarray) and is_followed(container)):
            container[index] = value
        elif _is_basic(index):
            part, new = _view(container, index), self._argument(value)
            self.memory.before_write(container)
            container[index] = value
            fits = isinstance(new, Node) and new.shape == part.shape and new.is_float
            if not (fits and part.dtype.kind == "f"):
                kind = float if part.dtype.kind == "f" else part.dtype
                new = self.tape.add(
                    part.copy(), assign, (np.empty(part.shape, kind), ..., new), site=site
                )
            self.memory.bind(part, new)
        else:
            arguments = self._argument((container, index, value))
            self._write(
                site, container, assign, arguments, {}, lambda: container.__setitem__(index, value)
            )

    def in_place(self, site: Site, function: Any, in_place: Any, old: Any, change: Any) -> Any:
        """`old += change`, and the like."""
        if isinstance(old, np.ndarray) and is_followed(old):
            arguments = self._argument((old, change))
            self._write(site, old, function, arguments, {}, lambda: in_place(old, change))
            return old
        if isinstance(old, int | float | np.number):
            return self.operate(site, function, (old, change))
        self.exchange.take(old)
        return in_place(old, change)

    def callee(self, site: Site, function: Any) -> Any:
        """What to call in place of `function`: itself, unless it is a library's arithmetic."""
        if self.stop_reason:
            raise Stop
        if self.exchange.take(function):
            return function
        if any(function is looping for looping in LOOPING):
            return lambda *given, **named: function(*(self._lent(site, x) for x in given), **named)
        owner = getattr(function, "__self__", None)
        if is_followed(owner) or _is_table(owner):
            return functools.partial(self._call, site, method(function.__name__), owner)
        module = (
            getattr(function, "__module__", None)
            or type(function if owner is None else owner).__module__
        )
        self.libraries.add(library := module.partition(".")[0])
        if library in PLUMBING and not any(function is f for f in ARITHMETIC):
            return function
        return functools.partial(self._call, site, function)

    def _lent(self, site: Site, argument: Any) -> Any:
        if isinstance(argument, types.FunctionType | types.MethodType):
            self.exchange.take(argument)
        return self.items(site, argument)

    def _call(self, site: Site, function: Any, /, *given: Any, **named: Any) -> Any:
        if function in (sum, max, min) and given and isinstance(given[0], Iterator):
            given = (list(given[0]), *given[1:])
        is_random = isinstance(getattr(function, "__self__", None), GENERATORS)
        target, pure = written_by(function, given, named)
        if isinstance(target, np.ndarray) and is_followed(target):
            if is_random:
                self.memory.before_write(target)
                result = function(*given, **named)
                self.memory.forget(target)
                return result
            others = {key: self._argument(x) for key, x in named.items() if key != "out"}
            arguments = self._argument(given[: getattr(pure, "nin", None)])
            if pure is scatter:  # np.add.at(a, index, b) is a += scatter(index, b)
                change = scatter(target.shape, *given[1:])
                node = self.tape.add(change, scatter, (target.shape, *arguments[1:]), site=site)
                pure, arguments = function.__self__, (arguments[0], node)
            return self._write(
                site, target, pure, arguments, others, lambda: function(*given, **named)
            )
        result = unheard(function, *given, **named)
        if function is max or function is min:
            result = (
                self.fresh(site, result)
                if any(map(is_followed, given)) or is_followed(result)
                else result
            )
        if not is_random and not getattr(function, "__name__", "").endswith(
            "_like"
        ):  # only a shape
            self._record(site, function, given, named, result)
        return result

    def _write(
        self,
        site: Site,
        target: Array,
        function: Any,
        arguments: Any,
        named: Any,
        write: Callable[[], Any],
    ) -> Any:
        self.memory.before_write(target)
        result = write()
        self.memory.bind(target, node := self.tape.add(target, function, arguments, named, site))
        self.tape.moments.append(Moment(site, node, len(self.tape.nodes), None))
        return result

    def _record(
        self,
        site: Site,
        function: Any,
        given: tuple[Any, ...],
        named: Mapping[str, Any],
        result: Any,
    ) -> None:
        """Put a call on the tape, once for each new array or number that it gave."""
        if result is None or isinstance(result, str | type):
            return
        if _is_table(result):
            result = np.asarray(result)
        if is_followed(result) and not self.memory.is_new(result):
            return
        arguments = self._argument(given)
        keywords = {key: self._argument(x) for key, x in named.items()}
        if function is np.float32:
            function = np.float64
        if is_followed(result):
            self.memory.bind(result, self.tape.add(result, function, arguments, keywords, site))
            return
        call = Node(len(self.tape.nodes), result, function, arguments, keywords, site)
        if not call.inputs:
            return
        if isinstance(result, int | np.integer | np.bool_):
            self.tape.decisions.append(call)
        elif (
            isinstance(result, list | tuple)
            and all(map(_is_flat, result))
            and len(result) <= MAX_RESULTS
        ):
            for k, part in enumerate(result):
                if is_followed(part) and self.memory.is_new(part):
                    pick = functools.partial(_pick, k, function)
                    self.memory.bind(part, self.tape.add(part, pick, arguments, keywords, site))
        else:
            self.tape.escapes.append(call)

    def _argument(self, thing: Any) -> Any:
        """`thing`, with nodes in place of its arrays and floats. A replay is all in float64."""
        if is_followed(thing) or (isinstance(thing, np.integer) and self.memory.peek(thing)):
            return self.memory.read(thing)
        if type(thing) in (int, slice):
            return thing
        if isinstance(thing, list | tuple):
            return (list if isinstance(thing, list) else tuple)(map(self._argument, thing))
        if _is_table(thing):
            return self._argument(np.asarray(thing))
        if isinstance(thing, np.dtype):
            thing = thing.type if thing.kind == "f" else thing
        return WIDER.get(thing, thing) if isinstance(thing, type | str) else thing


def unheard(function: Any, /, *given: Any, **named: Any) -> Any:
    """Call a library's function as one op, of which all that it calls back is a part."""
    token = listener.set(None)
    try:
        return function(*given, **named)
    finally:
        listener.reset(token)


@functools.cache
def method(name: str) -> Callable[..., Any]:
    """A method as a function of its owner."""

    def call(owner: Any, *given: Any, **named: Any) -> Any:
        return getattr(
            np.float64(owner) if type(owner) is float and hasattr(np.float64, name) else owner, name
        )(*given, **named)

    call.__name__ = name
    return call


def _pick(k: int, function: Any, /, *given: Any, **named: Any) -> Any:
    return function(*given, **named)[k]


def _is_flat(part: Any) -> bool:
    return not isinstance(part, list | tuple | dict)


def _is_table(thing: Any) -> bool:
    """Whether `thing` is a pandas table or column, which is followed as the array inside it."""
    return hasattr(type(thing), "to_numpy") and hasattr(type(thing), "iloc")


def _is_basic(index: Any) -> bool:
    """Whether the index gives a view."""
    parts = index if isinstance(index, tuple) else (index,)
    return all(isinstance(part, BASIC) and not isinstance(part, bool) for part in parts)


def _view(array: Array, index: Any) -> Array:
    """The part of `array` at a basic index: a view even of a single entry."""
    parts = index if isinstance(index, tuple) else (index,)
    return np.asarray(array)[parts if ... in parts else (*parts, ...)]
