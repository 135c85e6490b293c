"""A forward and a backward pass as one straight line of steps, not yet written down."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ...autograd import Array, Index, op
from ...autograd.ops.shapes import expand, flip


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

    def borrowed(self) -> set[Value]:
        """The results that share their memory, or are read-only: the caller must get copies."""
        senders: dict[Value | None, list[Share]] = defaultdict(list)
        for step in self.backward:
            if isinstance(step, Share):
                senders[step.total].append(step)
        owners, borrowed = set(), set()
        for result in self.results.values():
            owner = result
            while owner.op is not expand:
                shares = senders[owner]
                if len(shares) == 1 and not shares[0].shaped_like:
                    owner = shares[0].part
                elif owner.op and (owner.op.view or owner.op is flip):
                    owner = owner.operands[0]
                else:
                    break
            if result.shape and (owner in owners or owner.op is expand or owner.role == "argument"):
                borrowed.add(result)
            owners.add(owner)
        return borrowed


@op(differentiable=False)
def ones_like(a: Array) -> Array:
    """The gradient of a loss with respect to itself."""
    return np.ones_like(a)


@op(differentiable=False)
def zeros_like(a: Array) -> Array:
    """The gradient of an argument that the loss does not depend on."""
    return np.zeros_like(a)
