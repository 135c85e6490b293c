"""PyTorch's way to add an op: a class with a `forward` and a `backward`, both on Tensors.

The forward runs unrecorded. One node then stands for the whole call: its inputs are the call's
arguments, the result, and the saved tensors, and its rule is the class's `backward`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

from ..engine import Op, Tensor
from ..inplace.views import lend, twin
from ..support.arrays import Array
from ..support.errors import GradientError
from ..support.modes import Recording, mode
from .creation import zeros
from .functions.cat_split import cat


class FunctionCtx:
    """What a Function's forward leaves for its backward. Set any attribute on it."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self.saved_tensors: tuple[Any, ...] = ()
        self._constant: list[Tensor] = []

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for the backward, where they are `ctx.saved_tensors`."""
        if not all(x is None or isinstance(x, Tensor) for x in tensors):
            raise GradientError("save_for_backward takes tensors. Keep others as ctx.name = value.")
        self.saved_tensors = tensors

    def mark_non_differentiable(self, *outputs: Tensor) -> None:
        """Say that no gradient flows back through these outputs."""
        self._constant += outputs


class Function:
    """Subclass this with static `forward(ctx, ...)` and `backward(ctx, upstream)`; call `apply`.

    >>> class Square(cg.autograd.Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         ctx.save_for_backward(x)
    ...         return x * x
    ...     @staticmethod
    ...     def backward(ctx, upstream):
    ...         (x,) = ctx.saved_tensors
    ...         return upstream * 2 * x
    >>> x = cg.tensor(3.0, requires_grad=True)
    >>> Square.apply(x).backward()
    >>> x.grad
    tensor(6.)
    """

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Compute the output, or a tuple of outputs."""
        raise NotImplementedError("a Function needs a static method forward(ctx, ...).")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        """If a subclass defines this, it fills in `ctx`, and `forward` takes no `ctx`."""

    @staticmethod
    def backward(ctx: Any, *upstream: Any) -> Any:
        """Given a gradient for each output, return one (or None) for each argument of forward."""
        raise NotImplementedError("a Function needs a static method backward(ctx, upstream).")

    def __call__(self, *args: Any) -> None:
        raise GradientError(f"a Function is not called. Write {type(self).__name__}.apply(...).")

    @classmethod
    def apply(cls, *args: Any) -> Any:
        """Run the forward, and record the call."""
        ctx = FunctionCtx(tuple(isinstance(x, Tensor) and x.requires_grad for x in args))
        with Recording(False):
            if cls.setup_context is Function.setup_context:
                result = cls.forward(ctx, *args)
            else:
                result = cls.forward(*args)
                cls.setup_context(ctx, args, result)
        if not (mode.recording and any(ctx.needs_input_grad)):
            return result
        outputs = list(result) if isinstance(result, tuple) else [result]
        if not any(isinstance(x, Tensor) for x in outputs):
            raise GradientError(f"{cls.__name__}.forward must return tensors. Use tensor(...).")
        call = _Call(cls, ctx, args, outputs)
        outputs = call.record(args, outputs)
        return tuple(outputs) if isinstance(result, tuple) else outputs[0]


class _Call:
    """One call of a Function. It holds no tensor: the node does, and frees the large ones."""

    def __init__(self, cls: Any, ctx: FunctionCtx, args: Sequence[Any], outputs: list[Any]) -> None:
        self.cls, self.ctx, self.count = cls, ctx, len(args)
        self.kinds = [(x.shape, x.dtype) if isinstance(x, Tensor) else None for x in outputs]
        self.flowing = [  # the outputs that have a gradient
            i
            for i, x in enumerate(outputs)
            if isinstance(x, Tensor) and x.dtype.kind == "f" and _find(x, ctx._constant) is None
        ]
        self.saved_need = [x is not None and x.requires_grad for x in ctx.saved_tensors]
        # A saved output is taken from the node's output, so that second derivatives see it.
        self.saved_outputs = [
            _find(x, [outputs[i] for i in self.flowing]) if _find(x, args) is None else None
            for x in ctx.saved_tensors
        ]

    def record(self, args: Sequence[Any], outputs: list[Any]) -> list[Any]:
        """The outputs again, now as results of the call's node."""
        saved = [
            x if at is None else None for x, at in zip(self.ctx.saved_tensors, self.saved_outputs)
        ]
        self.ctx.saved_tensors, self.ctx._constant = (), []
        if not self.flowing:
            return outputs
        flowing = [twin(lend(outputs[i])) for i in self.flowing]
        # A node has one output, so several travel as one vector.
        packed = flowing[0] if len(flowing) == 1 else cat([x.reshape(-1) for x in flowing])
        op = _op_for(self.cls.__name__, self.count, bool(saved))
        inputs = [x if isinstance(x, Tensor) else None for x in args]
        for i, x in zip(self.flowing, self.unpack(op(*inputs, packed, *saved, call=self))):
            outputs[i] = x
        return outputs

    def unpack(self, packed: Tensor) -> list[Tensor]:
        """The outputs that have a gradient, or their gradients, from the node's one array."""
        if len(self.flowing) == 1:
            return [packed]
        kinds: list[Any] = [self.kinds[i] for i in self.flowing]
        ends = list(accumulate(math.prod(shape) for shape, _ in kinds))
        spans = zip([0, *ends], ends, kinds)
        return [packed[a:b].view(shape).to(dtype) for a, b, (shape, dtype) in spans]

    def backward(self, upstream: Array, saved: Sequence[Array], out: Array) -> list[Array]:
        """Run the class's backward. On arrays, as on Tensors, it sees Tensors."""
        results = self.unpack(_own(out)) if saved else []
        given = dict(zip(self.flowing, self.unpack(_own(upstream))))
        gradients = [
            given[i] if i in given else kind and zeros(kind[0], dtype=kind[1])
            for i, kind in enumerate(self.kinds)
        ]
        self.ctx.saved_tensors = tuple(
            _own(x) if at is None else results[at] for x, at in zip(saved, self.saved_outputs)
        )
        for x, need in zip(self.ctx.saved_tensors, self.saved_need):
            if need:  # a backward may ask `weight.requires_grad`
                x.requires_grad_()
        try:
            shares = self.cls.backward(self.ctx, *gradients)
        finally:
            self.ctx.saved_tensors = ()
        shares = list(shares) if isinstance(shares, tuple | list) else [shares]
        if len(shares) < self.count or any(x is not None for x in shares[self.count :]):
            raise GradientError(
                f"{self.cls.__name__}.backward returned {len(shares)} gradients, but forward took "
                f"{self.count} arguments. Return one for each, in order, with None where there is "
                "no gradient."
            )
        shares = shares[: self.count] + [None] * (1 + len(saved))  # the node's other inputs
        if isinstance(upstream, Tensor):
            return shares
        return [lend(x) if isinstance(x, Tensor) else x for x in shares]


@cache
def _op_for(name: str, count: int, saves: bool) -> Op:
    """The op for a Function with `count` arguments. Its forward hands on the finished result."""

    def forward(*values: Array, call: _Call) -> Array:
        return values[count]

    forward.__name__ = name
    op = Op(forward, promote=None)
    op.places["saved"] = slice(count + 1, -1)
    op.shown_inputs = count
    if saves:
        op.gradients(lambda upstream, saved, out, call: call.backward(upstream, saved, out))
    else:
        op.gradients(lambda upstream, call: call.backward(upstream, (), None))
    return op


def _own(value: Array) -> Any:
    """A Tensor of its own for the user's backward, which may write it in place."""
    return None if value is None else twin(value)


def _find(wanted: object, among: Sequence[object]) -> int | None:
    return next((i for i, x in enumerate(among) if x is wanted), None)
