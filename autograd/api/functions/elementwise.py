"""PyTorch's spellings of the ops that work entry by entry."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine import Op, Tensor, wrap
from ...ops import arithmetic, choices, elementary, logic
from ...support.dtypes import bool_
from ...support.errors import DTypeError, InputError, ShapeError
from ...support.promotion import common_dtype
from ...support.provenance import named


def unary(op: Op) -> Callable[[Tensor], Tensor]:
    """The function that users call for an op with one input."""

    def function(input: Tensor) -> Tensor:
        return op.apply((input,), {}) if isinstance(input, Tensor) else op(input)

    function.__name__ = function.__qualname__ = op.name
    function.__doc__ = op.__doc__
    return function


_NUMBERS = (bool, int, float)


def _first_operand(input: Any, other: Any) -> Any:
    """`input`, made a tensor if both are plain numbers, so that the result is a tensor too."""
    if type(input) in _NUMBERS and type(other) in _NUMBERS:
        return wrap(common_dtype([input, other]).type(input))
    return input


def _binary(op: Op) -> Callable[[Tensor, Any], Tensor]:
    def function(input: Tensor, other: Any) -> Tensor:
        return op(_first_operand(input, other), other)

    function.__name__ = function.__qualname__ = op.name
    function.__doc__ = op.__doc__
    return function


neg = unary(arithmetic.neg)
floor = unary(arithmetic.floor)
ceil = unary(arithmetic.ceil)
trunc = unary(arithmetic.trunc)
abs = unary(elementary.abs_)
exp = unary(elementary.exp)
expm1 = unary(elementary.expm1)
log = unary(elementary.log)
log1p = unary(elementary.log1p)
log2 = unary(elementary.log2)
log10 = unary(elementary.log10)
sqrt = unary(elementary.sqrt)
sin = unary(elementary.sin)
cos = unary(elementary.cos)
tan = unary(elementary.tan)
asin = unary(elementary.asin)
acos = unary(elementary.acos)
atan = unary(elementary.atan)
sinh = unary(elementary.sinh)
cosh = unary(elementary.cosh)
tanh = unary(elementary.tanh)
sigmoid = unary(elementary.sigmoid)
erf = unary(elementary.erf)
relu = unary(choices.relu)
isnan = unary(logic.isnan)
isinf = unary(logic.isinf)
isfinite = unary(logic.isfinite)
bitwise_not = unary(logic.bitwise_not)

mul = multiply = _binary(arithmetic.mul)
remainder = _binary(arithmetic.remainder)
floor_divide = _binary(arithmetic.floor_divide)
maximum = _binary(choices.maximum)
minimum = _binary(choices.minimum)
atan2 = _binary(elementary.atan2)
eq = _binary(logic.eq)
ne = _binary(logic.ne)
lt = _binary(logic.lt)
le = _binary(logic.le)
gt = _binary(logic.gt)
ge = _binary(logic.ge)
bitwise_and = _binary(logic.bitwise_and)
bitwise_or = _binary(logic.bitwise_or)
bitwise_xor = _binary(logic.bitwise_xor)


def add(input: Tensor, other: Any, *, alpha: float = 1) -> Tensor:
    """input + alpha * other."""
    return _first_operand(input, other) + (other if alpha == 1 else alpha * other)


def sub(input: Tensor, other: Any, *, alpha: float = 1) -> Tensor:
    """input - alpha * other."""
    return _first_operand(input, other) - (other if alpha == 1 else alpha * other)


def div(input: Tensor, other: Any, *, rounding_mode: str | None = None) -> Tensor:
    """input / other, rounded down for "floor" or towards zero for "trunc"."""
    input = _first_operand(input, other)
    if rounding_mode is None:
        return input / other
    if rounding_mode == "floor":
        return input // other
    if rounding_mode == "trunc":
        if any(np.asarray(getattr(x, "array", x)).dtype.kind == "f" for x in (input, other)):
            return trunc(input / other)
        floored = input // other  # integers stay exact, which a float quotient would not
        return floored + ((floored < 0) & (input % other != 0))
    raise InputError(f'rounding_mode must be None, "floor" or "trunc", not {rounding_mode!r}.')


def pow(input: Any, exponent: Any) -> Tensor:
    """Each entry to the power `exponent`."""
    return _first_operand(input, exponent) ** exponent


def sign(input: Tensor) -> Tensor:
    """-1, 0 or 1, as each entry is negative, zero or positive."""
    return input.clone() if getattr(input, "dtype", None) == bool_ else arithmetic.sign(input)


def square(input: Tensor) -> Tensor:
    """Each entry squared."""
    return input**2


def reciprocal(input: Tensor) -> Tensor:
    """1 / input."""
    return 1 / input


def rsqrt(input: Tensor) -> Tensor:
    """1 / sqrt(input)."""
    return 1 / sqrt(input)


def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    """Each entry rounded to the nearest, a half to the even side."""
    return arithmetic.round_(input, decimals=decimals)


def lerp(input: Tensor, end: Tensor, weight: Any) -> Tensor:
    """The point that lies the fraction `weight` of the way from `input` to `end`."""
    return input + weight * (end - input)


def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    """input + value * tensor1 * tensor2."""
    return input + value * tensor1 * tensor2


def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    """input + value * tensor1 / tensor2."""
    return input + value * tensor1 / tensor2


def clamp(input: Tensor, min: Any = None, max: Any = None) -> Tensor:
    """Each entry pulled into [min, max]. An entry that lies on a bound keeps its gradient."""
    if min is None and max is None:
        raise InputError("clamp needs a min, a max, or both.")
    return choices.clamp(_first_operand(input, max if min is None else min), min, max)


def clamp_min(input: Tensor, min: Any) -> Tensor:
    """Each entry, raised to at least `min`."""
    return clamp(input, min, None)


def clamp_max(input: Tensor, max: Any) -> Tensor:
    """Each entry, lowered to at most `max`."""
    return clamp(input, None, max)


def where(condition: Tensor, input: Any = None, other: Any = None) -> Any:
    """`input` where the condition holds, else `other`. With a condition alone: its positions."""
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    return choices.where(_as_mask(condition), _first_operand(input, other), other)


def keep_where(input: Tensor, condition: Tensor, other: Any) -> Tensor:
    """This tensor's entries where the condition holds, else those of `other`."""
    return where(condition, input, other)


def masked_fill(input: Tensor, mask: Tensor, value: Any) -> Tensor:
    """The tensor with `value` wherever the mask is true."""
    if getattr(value, "ndim", 0):
        raise ShapeError(f"masked_fill takes one value, not {named(value, 'many')}. Use where().")
    value = value.to(input.dtype) if hasattr(value, "to") else input.dtype.type(value).item()
    return choices.where(_as_mask(mask), value, input)


def _as_mask(mask: Any) -> Any:
    if getattr(mask, "dtype", bool_) != bool_:
        raise DTypeError(f"a mask must be boolean, not {mask.dtype}. Compare it, as in mask != 0.")
    return mask


def nan_to_num(
    input: Tensor, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """The tensor with finite numbers in place of NaN and the infinities."""
    if input.dtype.kind != "f":
        return input.clone()
    largest = float(np.finfo(input.dtype).max)
    result = masked_fill(input, isnan(input), nan)
    result = masked_fill(result, input == np.inf, largest if posinf is None else posinf)
    return masked_fill(result, input == -np.inf, -largest if neginf is None else neginf)


def logical_not(input: Tensor) -> Tensor:
    """True where an entry is zero or false."""
    return input == 0


def logical_and(input: Tensor, other: Tensor) -> Tensor:
    """True where both entries are true or not zero."""
    return (_first_operand(input, other) != 0) & (other != 0)


def logical_or(input: Tensor, other: Tensor) -> Tensor:
    """True where either entry is true or not zero."""
    return (_first_operand(input, other) != 0) | (other != 0)


def logical_xor(input: Tensor, other: Tensor) -> Tensor:
    """True where just one of the entries is true or not zero."""
    return (_first_operand(input, other) != 0) ^ (other != 0)


def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """True where `abs(input - other) <= atol + rtol * abs(other)`."""
    if rtol < 0 or atol < 0:
        raise InputError(f"tolerances cannot be negative, but got {rtol=} and {atol=}.")
    input = _first_operand(input, other)
    return logic.isclose(input, other, rtol=rtol, atol=atol, equal_nan=equal_nan)


def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds for every entry."""
    return bool(isclose(input, other, rtol, atol, equal_nan).all())


def equal(input: Tensor, other: Tensor) -> bool:
    """Whether two tensors have the same shape and the same entries."""
    return input.shape == other.shape and bool((input == other).all())


clip, divide, subtract, negative = clamp, div, sub, neg
