"""The backward pass: the chain rule, applied node by node.

A node's gradient is complete only when every node that used it has sent its share. Whatever used
a node was made after it, so visiting the newest node first is a topological order.

The four numbered steps in `walk` are the whole algorithm. Read them, then `run_rules` and `fit`.
A first reading can take `wrap`, `targets` and `short_cut` to be None, and skip the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from typing import Any

import numpy as np

from .graph import Node
from .handle import Handle
from .ops.indexing import Patch, put
from .ops.reductions import sum_
from .ops.shapes import cast
from .patchwork import Patchwork, is_unwatched, through_write
from .plans import Plan, plans_towards
from .support.arrays import ARRAY_TYPES, Array
from .support.errors import GradientError
from .support.mistakes import second_pass
from .support.modes import mode

Wrap = Callable[..., Any]  # makes a Tensor of an array and a node


def walk(
    seeds: dict[Node, Array],
    *,
    release: bool,
    wrap: Wrap | None = None,
    targets: set[Node] | None = None,
    short_cut: Callable[..., None] | None = None,
) -> Iterator[tuple[Node, Array]]:
    """Yield each node with its complete gradient, then send that on to the node's parents.

    Args:
        seeds: the gradient that each root starts with.
        release: let go of each node's large arrays on the way.
        wrap: if given, the rules run on Tensors, so the backward pass is itself recorded.
        targets: if given, go only where it takes to reach these nodes.
        short_cut: may deal with the next nodes itself, and so spare them this loop.
    """
    plans = None if targets is None else plans_towards(targets, list(seeds))
    # 1. Keep, for each node, the sum of the shares of gradient that it has been sent so far.
    pending = dict(seeds)
    heap = sorted([(node.order, node) for node in pending if node.op])
    while heap:
        # 2. Take the newest node that is waiting. All its shares have arrived.
        node = heappop(heap)[1]
        plan = node.plan if plans is None else plans.get(node)
        if plan and node.spent:
            raise second_pass(node)

        if node.op is put and plan and not wrap and is_unwatched(node, targets):
            shares = through_write(node, plan, pending.pop(node), fit)  # step 3, quicker for writes
        else:
            # 3. Turn its gradient into a share for each input: upstream times local.
            upstream = _complete(node, pending.pop(node))
            yield node, upstream
            shares = contributions(node, plan, upstream, wrap) if plan else {}

        # 4. Send each share to the node that made that input.
        for position, share in shares.items():
            parent: Any = node.parents[position]
            if parent in pending:  # a fork: the shares add up
                pending[parent] = pending[parent] + share
            else:
                pending[parent] = share
                if parent.op:  # a leaf has nowhere to send its gradient, and waits until the end
                    heappush(heap, (parent.order, parent))
        if plan and release:
            node.release()
        if short_cut:
            short_cut(heap, pending, release)

    while pending:  # only leaves are left
        node, gradient = pending.popitem()
        yield node, _complete(node, gradient)


def _complete(node: Node, gradient: Array) -> Array:
    """A node's gradient once every share has arrived, as its hooks leave it."""
    if type(gradient) is Patchwork:
        gradient = gradient.total()
    if node.hooks:
        for hook in list(node.hooks.values()):
            gradient = hook(gradient)
    return gradient


def contributions(
    node: Node, plan: Plan, upstream: Array, wrap: Wrap | None = None
) -> dict[int, Array]:
    """By each input's position, its share of the gradient, in that input's shape and dtype."""
    shares = run_rules(node, plan, upstream, wrap)
    for position, share in shares.items():
        like = node.values[position]
        if type(share) is Patch:  # the gradient of a slice
            shares[position] = Patchwork(like, share)
        elif wrap and not isinstance(share, Handle):  # a gradient that depends on nothing
            shares[position] = wrap(fit(np.asarray(share), like, node))
        elif getattr(share, "shape", None) != like.shape or share.dtype is not like.dtype:
            shares[position] = fit(share, like, node)
    return shares


def run_rules(
    node: Node, plan: Plan, upstream: Array, wrap: Wrap | None = None
) -> dict[int, Array]:
    """Upstream gradient times local gradient, for each input that needs it."""
    values = _as_tensors(node, wrap) if wrap else node.values
    shares = {}
    cache = None if wrap else node.backward
    if callable(node.backward) and not wrap:  # a kernel's own backward
        together = node.backward(upstream, plan.needs)
    elif node.op.joint_rule:  # one rule for all the inputs
        together = node.op.joint_rule(upstream, values, node.options, plan.needs, cache)
    else:  # the usual case: a rule for each input
        for position, rule in plan.rules:
            shares[position] = rule(upstream, values, node.options, plan.needs, cache)
        return shares
    if len(together) != len(plan.needs):
        raise GradientError(f"{node.op.name} must give one gradient, or None, for each input.")
    for position in plan.wanted:
        if together[position] is not None:
            shares[position] = together[position]
    return shares


def fit(gradient: Array, like: Array, node: Node) -> Array:
    """Give a gradient the shape and dtype of `like`. An entry that was broadcast gets the sum."""
    if gradient is None:
        raise GradientError(f"a gradient rule of {node.op.name} gave None. Is `return` missing?")
    if not hasattr(gradient, "shape"):
        gradient = np.asarray(gradient)
    if gradient.shape != like.shape:
        axes = broadcast_axes(like.shape, gradient.shape)
        if axes is None:
            raise GradientError(
                f"{node.op.name} gave a gradient of shape {gradient.shape} for an input of shape "
                f"{like.shape}. A gradient has its input's shape: is a transpose missing?"
            )
        gradient = sum_(gradient, axis=axes) if axes else gradient
        if gradient.shape != like.shape:
            gradient = gradient.reshape(like.shape)
    return gradient if gradient.dtype == like.dtype else cast(gradient, dtype=like.dtype)


def broadcast_axes(shape: tuple[int, ...], stretched: tuple[int, ...]) -> tuple[int, ...] | None:
    """The axes along which `shape` was repeated to fill `stretched`; None if it cannot have."""
    added = len(stretched) - len(shape)  # negative if a rule left out leading axes of size 1
    if any(size != 1 for size in shape[: max(-added, 0)]):
        return None
    sizes = (1,) * added + shape[max(-added, 0) :]
    axes = tuple(axis for axis, size in enumerate(sizes) if axis < added or size != stretched[axis])
    return axes if all(sizes[axis] == 1 for axis in axes) else None


def _as_tensors(node: Node, wrap: Wrap) -> tuple[Array, ...]:
    """A node's values, each joined to the node that made it."""
    assert node.plan
    linked = [need or mode.trace for need in node.plan.needs]
    makers = [parent if link else None for parent, link in zip(node.parents, linked)]
    return tuple(
        wrap(value, maker) if isinstance(value, ARRAY_TYPES) else value
        for value, maker in zip(node.values, [*makers, node])
    )
