"""Follow a NaN or an infinity back to the op where it began."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...autograd import Array, Node, Recording, Tensor, Trace, dense, walk
from ...autograd.ops.choices import where


@dataclass(frozen=True)
class Fault:
    """The first `array` that was not finite, and the op concerned."""

    node: Node
    phase: Literal["forward", "backward"]
    array: Array
    position: int | None = None  # the input that already held it, or whose gradient it is
    upstream: Array = None
    masked_by: Node | None = None  # a `where` that hid it from the result, but not from a gradient
    harmless: bool = False

    @property
    def place(self) -> tuple[int, ...]:
        """The index of the first NaN or, failing that, of the first infinity."""
        bad = np.isnan(self.array) if np.isnan(self.array).any() else np.isinf(self.array)
        return tuple(map(int, np.unravel_index(np.argmax(bad), np.shape(bad))))


def is_finite(value: Array) -> bool:
    """Whether a value holds no NaN and no infinity. Anything but floats never does."""
    floats = isinstance(value, float | np.floating | np.ndarray)
    return not floats or bool(np.isfinite(value).all())


def first_fault(trace: Trace, results: list[Tensor]) -> tuple[Fault | None, bool]:
    """The first fault that does harm, else the first of all; and whether gradients were checked."""
    passes = [{node: getattr(x, "array", x) for node, x in s.items()} for s in trace.roots]
    started = {node for seeds in passes for node in seeds}
    for x in results:
        if x.requires_grad and x.node not in started:
            passes.append({x.node: np.ones_like(x.array)[()]})
    for seeds in passes:
        if fault := _origin(seeds) or _backward_fault(seeds):
            return fault, True
    # A function may also return a plain number, or nothing: then its last op is the result.
    ends = [x.node for x in results] or trace.nodes[-1:]
    fault = _origin(ends)
    if not fault and (maker := next(filter(_made_it, trace.nodes), None)):
        fault = Fault(maker, "forward", maker.values[-1], harmless=bool(results or passes))
    return fault, bool(passes)


def _has_nan(value: Array) -> bool:
    return not is_finite(value) and bool(np.isnan(value).any())


def _made_it(node: Node) -> bool:
    """Whether the op's result is worse than its inputs. An infinite option is on purpose."""
    *inputs, out = node.values
    if is_finite(out):
        return False
    given = [*inputs, *node.options.values()]
    return all(map(is_finite, given)) or _has_nan(out) and not any(map(_has_nan, given))


def _origin(ends: Iterable[Node | None]) -> Fault | None:
    """Go back from `ends` along the values that are not finite, and see where they start."""
    found: set[Node] = set()
    waiting = list(ends)
    while waiting:
        node = waiting.pop()
        if node and node.op and node not in found and not is_finite(node.values[-1]):
            found.add(node)
            waiting += node.parents
    given = None  # an infinity that no op made counts only if nothing worse follows
    for node in sorted(found, key=lambda node: -node.order):
        if _made_it(node):
            return Fault(node, "forward", node.values[-1])
        for position, (parent, value) in enumerate(zip(node.parents, node.values)):
            if parent not in found and not is_finite(value):
                fault = Fault(node, "forward", np.asarray(value), position)
                if _has_nan(value) or parent and parent.requires_grad:
                    return fault
                given = given or fault
    return given


def _backward_fault(seeds: dict[Node, Array]) -> Fault | None:
    masks: dict[Node | None, Node] = {}  # for each node, the `where` that its gradient came through
    sender: dict[Node | None, tuple[Node, int, Array]] = {}
    with Recording(False):
        for node, upstream, shares in walk(seeds):
            if not is_finite(upstream) and node in sender:  # the shares' sum, or a hook
                user, position, before = sender[node]
                return Fault(user, "backward", upstream, position, before)
            for position, share in shares.items():
                share = dense(share)
                if not is_finite(share):
                    fault = _origin([node, *node.parents])
                    fault = fault or Fault(node, "backward", share, position, upstream)
                    blocked = _has_nan(share) and not np.all(upstream)
                    return replace(fault, masked_by=masks.get(node) if blocked else None)
                sender[node.parents[position]] = node, position, upstream
                if node.op is where or node in masks:
                    masks[node.parents[position]] = masks.get(node, node)
    return None
