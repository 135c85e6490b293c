"""Steps with numbers and no formula: ops that we lack, and the user's `autograd.Function`s.

Such a step is the stretch of PyTorch's graph between its results and the tensors that we know. Its
rule computes nothing. It hands on the shares that PyTorch was seen to send out of that stretch.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import torch

from ..autograd import Array, GradientError, Node, Op, Tensor, mode, wrap
from .passes import running_pass
from .shadows import Edge, filed_under
from .tensors import to_array


class Observed:
    """The shares of one step, by input, in the backward pass that is being shown."""

    def __init__(self) -> None:
        self.shares: dict[int, Array] | None = None

    def listen(self, stretch: Sequence[Any], positions: dict[Edge, int]) -> None:
        """Have each grad_fn of the stretch report what it sends to the step's inputs."""
        for grad_fn in stretch:
            targets = [positions.get(edge) for edge in grad_fn.next_functions]
            grad_fn.register_hook(partial(self._note, targets))

    def _note(self, targets: list[int | None], sent: Sequence[torch.Tensor | None], _: Any) -> None:
        shares = running_pass().shares[self]
        for position, share in zip(targets, sent):
            if position is not None and share is not None:
                shares[position] = shares.get(position, 0) + to_array(share)


def stretch_behind(results: Sequence[Any]) -> tuple[list[Any], list[Edge]]:
    """The grad_fns from `results` back to the known tensors, and the edges to those tensors."""
    stretch, ends = list(dict.fromkeys(results)), {}
    seen = set(stretch)
    for grad_fn in stretch:  # the list grows as we go
        for parent, number in grad_fn.next_functions:
            if parent is None or parent in seen:
                continue
            if hasattr(parent, "variable") or number in filed_under(parent):
                ends[parent, number] = None
            else:
                seen.add(parent)
                stretch.append(parent)
    return stretch, list(ends)


def opaque_step(
    name: str, inputs: Sequence[Tensor], value: Array, observed: Observed | None
) -> Tensor:
    """The step's result. Without `observed`, no gradient goes through it."""
    op = _op_for(name, len(inputs))
    plan = observed and op.plan(tuple(x.requires_grad for x in inputs))
    values = (*[x.array for x in inputs], value)
    node = Node(op, tuple(x.node for x in inputs), values, {"observed": observed}, plan)
    if mode.trace:
        mode.trace.nodes.append(node)
    return wrap(value, node)


def observed_at(node: Node) -> Observed | None:
    """The node's shares, if it is a step of this kind."""
    return node.options.get("observed") if node.op else None


@cache
def _op_for(name: str, count: int) -> Op:
    def forward(*inputs: Array, observed: Observed) -> Array:
        raise GradientError(f"only PyTorch can compute {name}: chalkgrad has no formula for it.")

    def rule(upstream: Array, observed: Observed) -> list[Array]:
        # With a Tensor, someone wants a formula, or a second derivative.
        if isinstance(upstream, Tensor) or observed.shares is None:
            return forward(observed=observed)
        return [observed.shares.get(position) for position in range(count)]

    forward.__name__ = name
    op = Op(forward, promote=None)
    op.shown_inputs = count
    op.gradients(rule)
    return op
