"""The engine. Every gradient, of one number or of a ResNet, is computed by this file.

The forward pass runs an Op on Tensors, and records the run as a Node. The backward pass walks the
nodes from the newest to the oldest, and applies the chain rule at each. The ops are in `ops/`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import Any

import numpy as np

from .support.arrays import ARRAY_TYPES, Array, Deferred, Size
from .support.broadcasting import broadcast_axes
from .support.declaration import Declaration
from .support.memory import accumulate, note, release
from .support.mistakes import check_share, explain_failure
from .support.modes import mode
from .support.promotion import promote
from .support.rules import Plan
from .support.sums import add_up
from .support.surface import Surface

clock = count(0, -1)  # it counts down, so that a heap hands out the newest node first


class Tensor(Surface):
    """A scalar or an array, with the node that made it. Make one with `tensor`, `randn` and so on.

    >>> w = cg.tensor(3.0, requires_grad=True)
    >>> loss = (2 * w - 1) ** 2
    >>> loss.backward()
    >>> w.grad
    tensor(20.)
    """

    __slots__ = ("array", "_node", "__dict__", "__weakref__")
    array: Array
    _node: Node | None  # None until the tensor takes part in a graph

    @property
    def node(self) -> Node:
        """This tensor's place in the graph. A tensor that no recorded op made is a leaf."""
        if self._node is None:
            self._node = Node()
        return self._node

    @property
    def shape(self) -> Size:
        """The size along each dimension."""
        return Size(self.array.shape)

    @property
    def dtype(self) -> Any:
        """The kind of number that the tensor holds, as a NumPy dtype."""
        return self.array.dtype


def wrap(array: Array, node: Node | None = None) -> Tensor:
    """A Tensor around `array` itself. Nobody may write the array afterwards."""
    tensor = object.__new__(Tensor)
    tensor.array, tensor._node = array, node
    return tensor


class Node:
    """One run of an op. A leaf is a node with no op."""

    __slots__ = (
        *("op", "parents", "values", "options", "plan", "cache", "order"),
        *("requires_grad", "grad", "hooks", "name", "scope", "code", "offset"),
    )

    def __init__(
        self,
        op: Any = None,
        parents: tuple[Any, ...] = (),
        values: Any = (),
        options: Any = None,
        plan: Any = None,
        cache: Any = None,
    ) -> None:
        self.op = op
        self.parents = parents  # the node of each input; None for a plain number
        self.values = values  # each input's value, then the output's
        self.options = options  # the op's settings, such as an axis
        self.plan = plan  # the rules of the inputs that need a gradient; None if none does
        self.cache = cache  # what the forward worked out that the rules can use again
        self.order = next(clock)
        self.requires_grad = plan is not None
        self.grad: Array = None  # what backward passes have added up here
        self.hooks: Any = None  # the user's functions that look at the gradient, or change it
        self.name: str | None = None  # the rest says where the node came from, for drawings
        self.scope: Any = None  # the module that was running
        self.code: Any = None  # the user's function, and the place in its bytecode
        self.offset = 0


class Op(Declaration):
    """A forward function on arrays, and for each input a gradient rule. Declare one with `@op`."""

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        """On Tensors, compute and record. On plain arrays, only compute."""
        for x in inputs:
            if isinstance(x, Tensor):
                return self.apply(inputs, options)
        out = self.compute(*inputs, **options)
        return out[0] if type(out) is tuple else out

    def apply(self, inputs: Sequence[Any], options: dict[str, Any]) -> Tensor:
        """The forward pass."""
        # 1. Take each input's value and node. Note its kind, and whether it needs a gradient.
        values, parents, kinds = [], [], []
        for x in inputs:
            if isinstance(x, Tensor):
                value, parent = x.array, x._node
                kinds += value.dtype, parent and parent.requires_grad
            else:
                value, parent = x, None
                kinds += type(x), False
            values.append(value)
            parents.append(parent)
        plan = self.plans[tuple(kinds)]
        if plan.mixed and (promoted := promote(self, inputs, wrap)):  # such as integers and floats
            return self.apply(promoted, options)

        # 2. Compute. `compute` is the op's forward, or a kernel: the same, but quicker.
        try:
            out, cache = self.compute(*values, **options), None
        except (ValueError, IndexError, TypeError, OverflowError) as error:
            raise explain_failure(self, inputs, options, error) from None
        if type(out) is tuple:
            out, cache = out

        # 3. Record a node if a gradient will come back this way, or if `viz` is tracing every op.
        needed = plan.wanted and mode.recording
        if not needed and not mode.trace:
            return wrap(out)
        if plan.lacks_nodes:  # a constant gets a leaf, so that it can be drawn
            parents = [x.node if isinstance(x, Tensor) else None for x in inputs]
        values.append(out)
        node = Node(self, tuple(parents), values, options, plan if needed else None, cache)
        note(node, inputs)  # finds the user's line, and drops large arrays that no rule reads
        return wrap(out, node)


def op(formula: str | None = None, **traits: Any) -> Callable[[Callable[..., Array]], Op]:
    """Turn a forward function into an op. `formula` says how to write it, as in "{a} * {b}"."""
    return lambda forward: Op(forward, formula, **traits)


Shares = dict[int, Array]  # by each input's position, its share of the gradient


def chain_rule(node: Node, upstream: Array, plan: Plan | None = None) -> Shares:
    """Upstream gradient times local gradient, for each input that needs it: the op's own rules."""
    rules = plan or node.plan
    if type(upstream) is Tensor:
        node = on_tensors(node)
    if rules.joint_rule:  # one rule for all the inputs
        return rules.joint_rule(upstream, node)
    shares = {}
    for position, rule in rules.rules:
        shares[position] = rule(upstream, node)
    return shares


def walk(
    seeds: dict[Node, Array], step: Callable[[Node, Array], Shares] = chain_rule
) -> Iterator[tuple[Node, Array, Shares]]:
    """The backward pass. Yield each node, its whole gradient, and the shares that it has sent on.

    `seeds` is the gradient to start from, as in {loss.node: 1}. Whatever used a value was made
    after it, so going from the newest node to the oldest is a topological order.
    """
    pending = dict(seeds)  # for each node, the sum of the shares that it has been sent so far
    heap = sorted([(node.order, node) for node in pending if node.op])
    while pending:
        # 1. Take the newest node that is waiting. All its shares have arrived.
        if heap:
            node = heappop(heap)[1]
            upstream = pending.pop(node)
        else:  # only leaves are left
            node, upstream = pending.popitem()
        if isinstance(upstream, Deferred):
            upstream = upstream.finish(node)
        if node.hooks:
            for hook in list(node.hooks.values()):
                upstream = hook(upstream)

        # 2. Turn its gradient into a share for each input.
        shares = step(node, upstream) if node.plan else {}
        for position, share in shares.items():
            value, parent = node.values[position], node.parents[position]
            # 3. Give the share its input's shape: an entry that was broadcast gets the sum.
            alike = type(share) is type(upstream) and share.dtype is value.dtype
            if not alike or share.shape != value.shape:
                share = shares[position] = fit(share, value, node, upstream)
            # 4. Send it to the node that made the input. At a fork, the shares add up.
            if parent in pending:
                pending[parent] = pending[parent] + share
            else:
                pending[parent] = share
                if parent.op:
                    heappush(heap, (parent.order, parent))
        yield node, upstream, shares


def backward(seeds: dict[Node, Array], retain_graph: bool) -> None:
    """Walk, add each gradient to its node's `grad`, and free the large arrays on the way."""
    for node, gradient, _ in walk(seeds):
        accumulate(node, gradient)
        if node.plan and not retain_graph:
            release(node)


def fit(share: Array, value: Array, node: Node, upstream: Array) -> Array:
    """A share in the shape and dtype of its input's `value`."""
    if isinstance(share, Deferred):
        return share
    share = check_share(share, value, node)
    if share.shape != value.shape:
        if axes := broadcast_axes(value.shape, share.shape):
            share = add_up(share, axis=axes)
        if share.shape != value.shape:
            share = share.reshape(value.shape)
    if share.dtype != value.dtype:
        share = np.astype(share, value.dtype)
    is_constant = isinstance(upstream, Tensor) and not isinstance(share, Tensor)
    return wrap(share) if is_constant else share


def on_tensors(node: Node) -> Node:
    """The node with Tensors for values. Rules that run on those are recorded like any forward
    pass, so a gradient can be differentiated in turn: that gives second derivatives."""
    linked = [need or mode.trace for need in node.plan.needs]
    makers = [parent if link else None for parent, link in zip(node.parents, linked)]
    values = [
        wrap(value, maker) if isinstance(value, ARRAY_TYPES) else value
        for value, maker in zip(node.values, [*makers, node])
    ]
    return Node(node.op, node.parents, tuple(values), node.options, node.plan)
