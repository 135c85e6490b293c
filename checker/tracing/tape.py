"""The tape: every number that a program computed, with how it was computed."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .limit import check_time
from .source import Site


class Node:
    """One value. Its arguments hold earlier nodes; a node without a function is a constant."""

    __slots__ = ("arguments", "function", "index", "inputs", "keywords", "site", "value")

    def __init__(
        self,
        index: int,
        value: Any,
        function: Any,
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
        site: Site | None,
    ) -> None:
        self.index, self.value, self.site = index, value, site
        self.function, self.arguments, self.keywords = function, arguments, keywords
        self.inputs: list[Node] = []
        for argument in (*arguments, *keywords.values()):
            _fill(argument, self.inputs.append)

    @property
    def name(self) -> str:
        """What the function is called, such as "tanh"."""
        return getattr(self.function, "__name__", "")

    @property
    def statement(self) -> Any:
        """The statement that made it. A constant or a view has none."""
        return self.site and self.site.statement

    @property
    def shape(self) -> tuple[int, ...]:
        """The value's shape, which is () for a number."""
        return getattr(self.value, "shape", ())

    @property
    def size(self) -> int:
        """The number of entries."""
        return getattr(self.value, "size", 1)

    @property
    def is_float(self) -> bool:
        """Whether a gradient can pass through it."""
        dtype = getattr(self.value, "dtype", None)
        return isinstance(self.value, float) if dtype is None else dtype.kind == "f"

    def compute(self, value_of: Callable[[Node], Any]) -> Any:
        """Call the function again, on other values of the inputs."""
        check_time()
        keywords = {key: _fill(given, value_of) for key, given in self.keywords.items()}
        return self.function(*_fill(self.arguments, value_of), **keywords)


def _fill(thing: Any, value_of: Callable[[Node], Any]) -> Any:
    kind = type(thing)
    if kind is Node:
        return value_of(thing)
    return kind([_fill(part, value_of) for part in thing]) if kind in (list, tuple) else thing


def recorded(argument: Any) -> Any:
    """What an argument was when the program ran. It may be a node, or a list that holds some."""
    return _fill(argument, lambda node: node.value)


@dataclass(eq=False)
class Moment:
    """One run of a statement that gave a value."""

    site: Site  # its expression is the one that gave the value
    node: Node
    time: int  # the length of the tape by then
    scope: dict[str, Any] | None  # the variables, with nodes for arrays; kept for the first runs

    @property
    def target(self) -> str | None:
        """What the statement stores its value in."""
        match self.site.statement:
            case ast.AugAssign(target=target) as statement if statement is self.site.expression:
                return ast.unparse(target)
            case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target):
                if isinstance(target, ast.Tuple):
                    parts = getattr(self.site.statement.value, "elts", [])
                    pairs = zip(target.elts, parts)
                    target = next((t for t, part in pairs if part is self.site.expression), None)
                elif self.site.expression is not self.site.statement.value:
                    return None
                return target and ast.unparse(target)
        return None


@dataclass(eq=False)
class Tape:
    """What one run of a program did, in order."""

    nodes: list[Node] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    # Truth values and indices that Python acted on. The tape holds only while they stay the same.
    decisions: list[Node] = field(default_factory=list)
    # Arrays that went into something that cannot be followed.
    escapes: list[Node] = field(default_factory=list)
    on_node: Callable[[Node], None] | None = None

    def add(
        self,
        value: Any,
        function: Any = None,
        arguments: tuple[Any, ...] = (),
        keywords: dict[str, Any] | None = None,
        site: Site | None = None,
    ) -> Node:
        """Append a node."""
        node = Node(len(self.nodes), value, function, arguments, keywords or {}, site)
        self.nodes.append(node)
        if self.on_node:
            self.on_node(node)
        return node

    def cut(self, length: int) -> None:
        """Forget all that came after the first `length` nodes."""
        del self.nodes[length:]
        self.moments = [moment for moment in self.moments if moment.time <= length]

    def descendants(self, starts: Iterable[Node], smooth: bool = False) -> set[Node]:
        """`starts`, and all that depends on them. `smooth` follows floats only."""
        found = set(starts)
        for node in self.nodes[min((n.index for n in found), default=len(self.nodes)) :]:
            if not found.isdisjoint(node.inputs) and (not smooth or node.is_float):
                found.add(node)
        return found


def ancestors(ends: Iterable[Node], within: Collection[Node] | None = None) -> set[Node]:
    """`ends`, and all that they were computed from, along paths that stay `within`."""
    found, stack = set(), list(ends)
    while stack:
        node = stack.pop()
        if node not in found and (within is None or node in within):
            found.add(node)
            stack += node.inputs
    return found


def in_order(nodes: Iterable[Node]) -> list[Node]:
    """Sort nodes as they were computed."""
    return sorted(nodes, key=lambda node: node.index)


class Whole(int):
    """An integer that is an object of its own, so that `bias = 0` can be followed as a weight."""


def is_followed(thing: Any) -> bool:
    """Whether the tape keeps track of `thing`: an array of numbers, or a float."""
    if isinstance(thing, np.ndarray):
        return thing.dtype.kind in "fbiu"
    return isinstance(thing, float | np.floating | Whole)
