"""When an op fails, going forward or back, say why in the user's own names and numbers."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NoReturn

import numpy as np

from .arrays import Array, shape_of
from .broadcasting import broadcast_axes
from .errors import ChalkgradError, DTypeError, GradientError, ShapeError
from .provenance import Named, named


def explain_failure(
    op: Any, inputs: Sequence[Any], options: dict[str, Any], error: Exception
) -> Exception:
    """The error to raise in place of NumPy's."""
    if isinstance(error, ChalkgradError):
        return error
    if isinstance(error, TypeError | OverflowError):
        return _wrong_dtype(op, inputs, error)
    fallbacks = [*op.inputs, *(f"tensor {i}" for i in range(len(inputs)))]
    operands = [named(x, fallback) for x, fallback in zip(inputs, fallbacks)]
    message = op.complain(*operands, **options) if op.complain else None
    if message is None and "broadcast" in str(error):
        message = broadcast_complaint(op.name, operands)
    if message:
        return ShapeError(message)
    error.add_note(f"This happened in {op.name} of {', '.join(map(str, operands))}.")
    return error


def _wrong_dtype(op: Any, inputs: Sequence[Any], error: Exception) -> Exception:
    """Booleans and small integers cannot hold every result."""
    dtype: Any = next((x.dtype for x in inputs if hasattr(x, "dtype")), np.dtype(float))
    if dtype.kind == "b" and "boolean" in str(error):
        return DTypeError(
            f"cannot take {op.name} of booleans. To invert a mask, write ~mask; for a difference, "
            "a & ~b or a ^ b. To compute with 0 and 1, call .float() first."
        )
    if dtype.kind in "iu" and isinstance(error, OverflowError):
        return DTypeError(
            f"{op.name} got a number that does not fit in {dtype}, which runs from "
            f"{np.iinfo(dtype).min} to {np.iinfo(dtype).max}. Call .float() on the tensor first."
        )
    return error


def check_share(share: Array, value: Array, node: Any) -> Array:
    """What a rule gave for an input, as an array, if it can be the gradient of that `value`."""
    if share is None:
        raise GradientError(f"a gradient rule of {node.op.name} gave None. Is `return` missing?")
    if not hasattr(share, "shape"):
        share = np.asarray(share)
    if broadcast_axes(value.shape, share.shape) is None:
        raise GradientError(
            f"{node.op.name} gave a gradient of shape {share.shape} for an input of shape "
            f"{value.shape}. A gradient has its input's shape: is a transpose missing?"
        )
    return share


def second_pass(upstream: Array, node: Any) -> NoReturn:
    """The rule of a node whose values an earlier backward pass has let go of."""
    raise GradientError(
        f"a backward pass has already gone through this {node.op.name} of shape "
        f"{shape_of(node.values[-1])}. If a value is carried over from an earlier step, such as a "
        "hidden state, .detach() it. To go back twice on purpose, pass retain_graph=True the first "
        "time."
    )


def broadcast_complaint(action: str, operands: Sequence[Named]) -> str | None:
    """Name two operands that do not broadcast, and guess the mend."""
    for i, a in enumerate(operands):
        for b in operands[i + 1 :]:
            if clash := _clash(a.shape, b.shape):
                return (
                    f"cannot {_VERBS.get(action, f'take {action} of')} {a} and {b}: matched from "
                    f"the right, the sizes {clash[0]} and {clash[1]} differ, and neither is 1.\n"
                    + _mend(action, a, b)
                )
    return None


_VERBS = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide"}


def _clash(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, int] | None:
    pairs = zip_longest(reversed(a), reversed(b), fillvalue=1)
    return next(((m, n) for m, n in pairs if m != n and 1 not in (m, n)), None)


def _mend(action: str, a: Named, b: Named) -> str:
    short, long = sorted((a, b), key=lambda operand: len(operand.shape))
    if action == "mul" and len(a.shape) == len(b.shape) == 2 and a.shape[1] == b.shape[0]:
        return f"* works entry by entry. For the matrix product, write {a.name} @ {b.name}."
    if len(short.shape) < len(long.shape) and not _clash((*short.shape, 1), long.shape):
        return f"Did you mean {short.name}.unsqueeze(-1), or keepdim=True where it was made?"
    if len(b.shape) == 2 and not _clash(a.shape, b.shape[::-1]):
        return f"Did you mean {b.name}.T?"
    return "Reshape or slice one of them, so that each pair of sizes is equal or has a 1."
