"""Each thread's switches: whether ops are recorded, and who is watching."""

from __future__ import annotations

import inspect
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

from .provenance import user_frame

if TYPE_CHECKING:
    from ..engine import Node

F = TypeVar("F", bound=Callable[..., Any])


class Scope:
    """One call of a module. Nodes point to the call that made them, so drawings can group them."""

    __slots__ = ("parent", "module", "kind", "code", "offset")

    def __init__(self, parent: Scope | None, module: object, is_layer: bool = False) -> None:
        self.parent, self.kind = parent, type(module)
        self.module = weakref.ref(module)  # a module that stores its output must not form a cycle
        # If only chalkgrad's code will run inside, the user's line is looked up once for all ops.
        self.code: Any = None
        if is_layer and parent and parent.code:
            self.code, self.offset = parent.code, parent.offset
        elif is_layer and mode.recording:
            frame = user_frame(3)
            self.code, self.offset = frame.f_code, frame.f_lasti

    @property
    def label(self) -> str:
        """The name of the module's class."""
        return self.kind.__name__


class Trace:
    """All that happened inside `with tracing()`."""

    def __init__(self, replayable: bool) -> None:
        self.replayable = replayable  # whether its ops must also serve for other input values
        self.nodes: list[Node] = []  # every op that ran, in order
        self.roots: list[dict[Node, Any]] = []  # for each backward pass, its starting gradients
        self.draws: list[Node] = []  # for each random draw, a leaf that marks the user's line
        self.generators: set[Any] = set()  # the NumPy generators behind those draws
        # What no graph can express. Each entry is a node that marks the user's line, and whose
        # one parent is the tensor concerned.
        self.reads: list[Node] = []  # Python looked at a value: `if x > 0`, `.item()`, `.numpy()`
        self.hidden_writes: list[Node] = []  # a write under no_grad, or to detached data


class Mode(threading.local):
    """The switches. Each thread starts with these defaults."""

    recording = True
    scope: Scope | None = None
    trace: Trace | None = None

    @property
    def may_replay(self) -> bool:
        """Whether the ops may be run again on other values. If so, take no short cut for these."""
        return bool(self.trace and self.trace.replayable)


mode = Mode()


@contextmanager
def tracing(replayable: bool = True) -> Iterator[Trace]:
    """Record every op with all its values, even masks, detached values and large arrays."""
    before, mode.trace = mode.trace, Trace(replayable)
    try:
        yield mode.trace
    finally:
        mode.trace = before


class Recording:
    """Turn recording on or off, in a `with` block or around a decorated function."""

    def __init__(self, on: bool) -> None:
        self.on = on
        self.before: list[bool] = []

    def __enter__(self) -> None:
        self.before.append(mode.recording)
        mode.recording = self.on

    def __exit__(self, *error: object) -> None:
        mode.recording = self.before.pop()

    def __call__(self, function: F) -> F:
        def call(*args: Any, **kwargs: Any) -> Any:
            with Recording(self.on):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Any:
            # A generator runs a piece at a time, and the caller's code runs in between.
            steps, reply = function(*args, **kwargs), None
            while True:
                try:
                    with Recording(self.on):
                        item = steps.send(reply)
                except StopIteration as stop:
                    return stop.value
                reply = yield item

        wrapper: Any = generate if inspect.isgeneratorfunction(function) else call
        return wraps(function)(wrapper)  # pyright: ignore[reportReturnType]


def no_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record nothing inside: for updates and for evaluation. A context or a decorator."""
    return Recording(False) if function is None else Recording(False)(function)


def enable_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record again inside `no_grad`. A context or a decorator."""
    return Recording(True) if function is None else Recording(True)(function)


def inference_mode(mode: bool | Callable[..., Any] = True) -> Any:
    """The same as `no_grad`."""
    return no_grad(mode) if callable(mode) else Recording(not mode)


class set_grad_enabled(Recording):
    """Turn recording on or off from now on or, used in `with`, until the block ends."""

    def __init__(self, mode: bool) -> None:
        super().__init__(bool(mode))
        super().__enter__()

    def __enter__(self) -> None:
        if not self.before:  # the same object in a second `with`
            super().__enter__()

    def __call__(self, function: F) -> F:
        self.__exit__()  # decorating a function must not switch the module that defines it
        return super().__call__(function)


def is_grad_enabled() -> bool:
    """Whether this thread records ops."""
    return mode.recording
