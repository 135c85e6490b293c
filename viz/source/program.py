"""A forward and a backward pass as one straight line of steps, not yet written down."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ...autograd.declaration import Op, op
from ...autograd.graph import Array
from ...autograd.ops.indexing import Index


@dataclass(eq=False)
class Value:
    """One array of the program. A "total" is a gradient, which Shares add up to."""

    role: Literal["argument", "constant", "step", "total"]
    example: Array  # what it was when it was recorded
    op: Any = None
    operands: tuple[Any, ...] = ()  # Values and plain numbers
    options: dict[str, Any] = field(default_factory=dict)
    name: str | None = None  # the user's
    cause: Value | None = None  # in the backward pass: the forward step whose rule made it
    gradient_of: Value | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.example.shape

    @property
    def reads(self) -> list[Value]:
        return [x for x in self.operands if isinstance(x, Value)]


@dataclass(eq=False)
class Share:
    """`total += part`, or `total[index] += part`: what one forward step sends back to an input."""

    part: Value
    cause: Value | None
    index: Index | None = None
    arrays: tuple[Value, ...] = ()  # they stand in the index
    total: Value | None = None  # None if the part can stand for the whole gradient
    shaped_like: Value | None = None  # if set, the total starts as zeros of this one's shape

    @property
    def reads(self) -> list[Value]:
        return [self.part, *self.arrays, *([self.shaped_like] if self.shaped_like else [])]


@dataclass
class Program:
    """All that the source must say."""

    inputs: dict[str, Value]
    further: list[Value]  # the other arguments
    forward: list[Value]
    backward: list[Value | Share]
    results: dict[Value, Value]  # each argument's gradient
    out: Value  # what the function returned
    dout: Value | None  # its upstream gradient, an argument unless `out` is one number

    def prune(self) -> set[Value]:
        """Drop whatever no result needs, and return what is left."""
        live = {self.out, *self.results.values()}

        def matters(step: Value | Share) -> bool:
            return (step.total if isinstance(step, Share) else step) in live

        for step in reversed([*self.forward, *self.backward]):
            if matters(step):
                live.update(step.reads)
        self.forward = list(filter(matters, self.forward))
        self.backward = list(filter(matters, self.backward))
        self.further = [value for value in self.further if value in live or value in self.results]
        return live


def hands_on(op: Op) -> int | None:
    """For a call of an `autograd.Function`, the input that is its finished result."""
    return op.shown_inputs


@op(differentiable=False)
def ones_like(a: Array) -> Array:
    """The gradient of a loss with respect to itself."""
    return np.ones_like(a)


@op(differentiable=False)
def zeros_like(a: Array) -> Array:
    """The gradient of an argument that the loss does not depend on."""
    return np.zeros_like(a)
