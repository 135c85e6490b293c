"""Leave out what a person would not write, such as `x ** 1` or `W.T.T`. No result changes."""

from typing import Any

import numpy as np

from ...autograd.ops import arithmetic, reductions, shapes
from .program import Value

_ARITHMETIC = (arithmetic.add, arithmetic.sub, arithmetic.mul, arithmetic.div)


def simplify(step: Value) -> Value:
    """Tidy `step` in place. If an earlier value is the same and `step` has no name, return that."""
    if step.op in _ARITHMETIC:
        a, b = step.operands
        a = _as_numpy_would(a, b, step)
        step.operands = a, _as_numpy_would(b, a, step)
    elif step.op is reductions.sum_ and isinstance(axes := step.options["axis"], tuple):
        everything = len(axes) == len(step.operands[0].shape)
        step.options["axis"] = None if everything else axes[0] if len(axes) == 1 else axes
    elif step.op is shapes.reshape:
        _merge_reshape(step)
    same = _unchanged(step)
    if same is None:
        return step
    step.op, step.operands, step.options = shapes.detach, (same,), {}  # which reads as `y = x`
    return step if step.name else same


def _made_by(value: Any, op: Any) -> bool:
    return isinstance(value, Value) and value.op is op and not value.name


def _as_numpy_would(operand: Any, other: Any, step: Value) -> Any:
    """Beside an array of floats, NumPy itself widens a mask, and broadcasts a smaller array."""
    if not isinstance(other, Value) or other.example.dtype.kind != "f":
        return operand
    if _made_by(operand, shapes.cast) and other.example.dtype == operand.example.dtype:
        before = operand.operands[0]
        widens = np.can_cast(before.example.dtype, other.example.dtype)
        return before if widens else operand
    if _made_by(operand, shapes.expand) and other.shape == step.shape:
        return operand.operands[0]
    return operand


def _merge_reshape(step: Value) -> None:
    (before,) = step.operands
    if _made_by(before, shapes.reshape):
        step.operands = before.operands
    elif _made_by(before, reductions.sum_):
        shape = before.operands[0].shape
        summed = reductions.listed(before.options["axis"], len(shape))
        if step.shape == tuple(1 if axis in summed else n for axis, n in enumerate(shape)):
            step.op, step.operands = before.op, before.operands
            step.options = before.options | {"keepdims": True}


def _unchanged(step: Value) -> Value | None:
    """The earlier value that the step only hands on, if there is one."""
    op, operands = step.op, step.operands
    if op in (shapes.clone, shapes.detach):
        return operands[0]
    if op in (shapes.reshape, shapes.expand) and operands[0].shape == step.shape:
        return operands[0]
    if op in (shapes.transpose, arithmetic.neg) and _made_by(operands[0], op):
        return operands[0].operands[0]
    if op is arithmetic.mul and operands[0] == 1:
        operands = operands[::-1]
    if op in (arithmetic.mul, arithmetic.div, arithmetic.pow_) and operands[1] == 1:
        return operands[0]
    return None
