"""A short cut for ops on float scalars. A first reading can skip it.

On one number, nearly all of an op's time is bookkeeping for views, casts and large arrays, none
of which can arise. These functions do what `record.apply` and the walk do, without that work.
"""

from __future__ import annotations

from collections.abc import Callable
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any

import numpy as np

from .declaration import Op
from .graph import Node, clock
from .handle import Handle
from .plans import Plan
from .support.arrays import Array
from .support.modes import mode
from .support.provenance import user_frame

if TYPE_CHECKING:
    from .api.tensor import Tensor

FLOATS = (np.float32, np.float64)


class ScalarNode(Node):
    """A node with one or two scalar inputs, which it holds without tuples.

    Python's collector keeps scanning every container in a large graph, in vain, since there are no
    cycles. With one container for each op instead of three, a step takes a quarter less time.
    """

    __slots__ = ("a", "b", "x", "y", "out")
    a: Any  # the inputs' nodes, then their values, then the result
    b: Any
    x: Array
    y: Array  # None if there is only one input
    out: Array
    options: Any = {}
    backward: Any = None

    @property
    def parents(self) -> Any:  # pyright: ignore[reportIncompatibleVariableOverride]
        """The node of each input."""
        return (self.a,) if self.y is None else (self.a, self.b)

    @property
    def values(self) -> Any:  # pyright: ignore[reportIncompatibleVariableOverride]
        """Each input's value, then the output's."""
        return (self.x, self.out) if self.y is None else (self.x, self.y, self.out)

    def release(self) -> None:
        """There is nothing large to let go of."""
        self.spent = bool(self.plan and self.plan.reads)


def record(op: Op, plan: Plan, a: Any, b: Any, x: Array, y: Array, out: Array) -> Node:
    """What `Node(...)` does, for scalars. As a function it is quicker than as `__init__`."""
    node, frame = object.__new__(ScalarNode), user_frame(3)
    node.op, node.plan, node.order = op, plan, next(clock)
    node.a, node.b = a, b
    node.x, node.y, node.out = x, y, out
    node.requires_grad, node.spent = True, False
    node.grad = node.hooks = node.name = None
    node.scope, node.code, node.offset = mode.scope, frame.f_code, frame.f_lasti
    return node


def unary(op: Op) -> Callable[[Tensor], Tensor]:
    """The function that users call for an op with one input."""
    plan = op.differentiable and op.plan((True,))

    def function(input: Tensor) -> Tensor:
        x = getattr(input, "_array", None)
        if type(x) in FLOATS and input._alias is None and mode.recording and not mode.trace:
            a = input._node
            if plan and a and a.requires_grad:
                out = op(x)
                return input._wrap(out, record(op, plan, a, None, x, None, out))
        return op(input) if x is None else input._apply(op, (input,), {})

    function.__name__ = function.__qualname__ = op.name
    function.__doc__ = op.__doc__
    return function


def operator(op: Op, reflected: bool = False) -> Callable[[Tensor, Any], Tensor]:
    """The method behind `a + b` and its kin; `reflected` for `2 + a`."""
    forward = op.forward
    # The plans for when both inputs need a gradient, or only one.
    both, first, second = map(op.plan, [(True, True), (True, False), (False, True)])

    def method(self: Tensor, other: Any) -> Tensor:
        x, a, kind = self._array, self._node, type(other)
        if type(x) in FLOATS and a and self._alias is None and mode.recording and not mode.trace:
            plan = y = b = None
            if kind is float or kind is int:
                y, plan = other, (second if reflected else first) if a.requires_grad else None
            elif isinstance(other, Handle) and other._alias is None and not reflected:
                y, b = other._array, other._node
                if b and type(y) is type(x):
                    if a.requires_grad:
                        plan = both if b.requires_grad else first
                    elif b.requires_grad:
                        plan = second
            if plan:
                if reflected:
                    x, y, a, b = y, x, b, a
                out = forward(x, y)
                return self._wrap(out, record(op, plan, a, b, x, y, out))
        if getattr(other, "__array_ufunc__", True) is None:  # NumPy's sign for "leave it to me"
            return NotImplemented
        return self._apply(op, (other, self) if reflected else (self, other), {})

    method.__name__ = op.name
    return method


def sweep_scalars(heap: list[tuple[int, Node]], pending: dict[Node, Any], release: bool) -> None:
    """Do what the walk and `backward` would, for as long as the next node was made here."""
    while heap:
        node: Any = heap[0][1]
        if type(node) is not ScalarNode or node.spent or node.hooks or node.grad is not None:
            return
        upstream = pending[node]
        if type(upstream) not in FLOATS:
            return
        heappop(heap)
        del pending[node]
        plan: Any = node.plan
        node.grad, values = upstream, (node.x, node.y, node.out)
        if release and plan.reads:
            node.spent = True
        for position, rule in plan.rules:
            reads, function = rule.reads, rule.function
            if not reads:  # spelled out, since a call with * takes twice as long
                share = function(upstream)
            elif len(reads) == 1:
                share = function(upstream, values[reads[0]])
            else:
                share = function(upstream, *rule.pick(values))
            parent = node.b if position else node.a
            if parent in pending:
                pending[parent] = pending[parent] + share
            else:
                pending[parent] = share
                if parent.op:
                    heappush(heap, (parent.order, parent))
