"""Differentiating a fused op through the steps that its forward is made of."""

from inspect import Parameter, Signature
from typing import Any

from .api.backward import grad
from .engine import Op, wrap
from .engine import Tensor as Handle
from .ops.shapes import clone
from .support.arrays import Array
from .support.modes import Recording


def differentiate_by_steps(op: Op) -> None:
    """Give a fused op a gradient rule without writing one: run its forward on Tensors, and walk.

    That is right to every order but slow, so it suits an op whose kernel does the everyday work.
    """

    def rule(upstream: Array, *inputs: Array, needs: tuple[bool, ...], **options: Any) -> list[Any]:
        recorded = isinstance(upstream, Handle)
        inputs = (*inputs[:-1], *inputs[-1]) if op.rest else inputs
        with Recording(True):
            starts = [_start(x, need) for x, need in zip(inputs, needs)]
            out = op.forward(*starts, **options)
        wanted = [x for x, need in zip(starts, needs) if need]
        shares = grad(out, wanted, [upstream], create_graph=recorded, materialize_grads=True)
        supply = iter(shares if recorded else [share.array for share in shares])
        return [next(supply) if need else None for need in needs]

    # A rule's parameters say what it reads: here, everything that the forward takes.
    names = ["upstream", *op.inputs, *([op.rest] if op.rest else []), *op.options, "needs"]
    rule.__signature__ = Signature(  # pyright: ignore[reportFunctionMemberAccess]
        [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    )
    op.gradients(rule)


def _start(value: Array, need: bool) -> Array:
    """A node of its own for each input, so that the walk stops there even if inputs are related."""
    if isinstance(value, Handle):
        return clone(value) if need else value
    return wrap(value).requires_grad_(need) if hasattr(value, "size") else value
