"""Arithmetic, entry by entry. The engine undoes broadcasting, so no rule here thinks of it.

`add` to `div` show the whole pattern. The ops after them add only edge cases.
"""

import numpy as np

from ..engine import op
from ..support.arrays import Array
from ..support.errors import InputError


@op("{a} + {b}", numpy=np.add)
def add(a: Array, b: Array) -> Array:
    """The sum of two tensors."""
    return a + b


@add.gradient("a")
@add.gradient("b")
def _(upstream: Array) -> Array:
    return upstream


@op("{a} - {b}", numpy=np.subtract)
def sub(a: Array, b: Array) -> Array:
    """The difference of two tensors."""
    return a - b


@sub.gradient("a")
def _(upstream: Array) -> Array:
    return upstream


@sub.gradient("b")
def _(upstream: Array) -> Array:
    return -upstream


@op("-{a}", numpy=np.negative)
def neg(a: Array) -> Array:
    """Each entry with its sign turned."""
    return -a


@neg.gradient("a")
def _(upstream: Array) -> Array:
    return -upstream


@op("{a} * {b}", numpy=np.multiply)
def mul(a: Array, b: Array) -> Array:
    """The product of two tensors, entry by entry."""
    return a * b


@mul.gradient("a")
def _(upstream: Array, b: Array) -> Array:
    return upstream * b


@mul.gradient("b")
def _(upstream: Array, a: Array) -> Array:
    return upstream * a


@op("{a} / {b}", numpy=np.divide, promote="float")
def div(a: Array, b: Array) -> Array:
    """The quotient of two tensors."""
    return a / b


@div.gradient("a")
def _(upstream: Array, b: Array) -> Array:
    return upstream / b


@div.gradient("b")
def _(upstream: Array, a: Array, b: Array) -> Array:
    return upstream * -(a / b / b)  # b**2 would overflow long before the gradient does


@op("{a} ** {b}", numpy=np.power)
def pow_(a: Array, b: Array) -> Array:
    """Each entry of `a` to the power `b`."""
    if type(b) is float and abs(b) == 0.5:  # as in PyTorch: -inf has no root, though it has powers
        return np.sqrt(a) if b > 0 else 1 / np.sqrt(a)
    try:
        return a**b
    except ValueError:
        if np.result_type(a, b).kind == "f" or np.all(b >= 0):
            raise
        raise InputError("an integer has no negative powers. Call .float() on it first.") from None


@pow_.gradient("a")
def _(upstream: Array, a: Array, b: Array) -> Array:
    # a**0 is flat, but at a = 0 the formula b * a**(b - 1) would give 0 * inf.
    if type(b) in (int, float):
        if b == 0:
            return np.zeros_like(upstream)
        return upstream * (b * (a if b == 2 else pow_(a, b - 1)))
    return upstream * (b * a ** (b - ((a != 0) | (b != 0))))


@pow_.gradient("b")
def _(upstream: Array, a: Array, out: Array) -> Array:
    # 0**b is flat too, but log(0) is not finite.
    base = a + (a == 0)
    return upstream * (out * (float(np.log(base)) if type(a) in (int, float) else np.log(base)))


@op("{a} % {b}", numpy=np.remainder)
def remainder(a: Array, b: Array) -> Array:
    """What is left of `a` after division by `b`, with the sign of `b`."""
    _check_divisor(a, b)
    return a % b


@remainder.gradient("a")
def _(upstream: Array) -> Array:
    return upstream


@remainder.gradient("b")
def _(upstream: Array, a: Array, b: Array) -> Array:
    return upstream * -(a // b)


@op("{a} // {b}", numpy=np.floor_divide)
def floor_divide(a: Array, b: Array) -> Array:
    """The quotient, rounded down."""
    _check_divisor(a, b)
    return a // b


def _check_divisor(a: Array, b: Array) -> None:
    """Integers have no infinity, and NumPy would answer 0."""
    if np.result_type(a, b).kind != "f" and np.size(a) and not np.all(b):
        raise InputError("cannot divide an integer by zero. For inf or NaN, call .float() first.")


@op("floor({a})", numpy=np.floor)
def floor(a: Array) -> Array:
    """Each entry rounded down."""
    return np.floor(a)


@op("ceil({a})", numpy=np.ceil)
def ceil(a: Array) -> Array:
    """Each entry rounded up."""
    return np.ceil(a)


@op("trunc({a})", numpy=np.trunc)
def trunc(a: Array) -> Array:
    """Each entry rounded towards zero."""
    return np.trunc(a)


@op("round({a})", numpy=np.round)
def round_(a: Array, *, decimals: int = 0) -> Array:
    """Each entry rounded to the nearest, a half to the even side."""
    return np.round(a, decimals).copy()  # NumPy would hand an array of integers back


@op("sign({a})", numpy=np.sign)
def sign(a: Array) -> Array:
    """-1, 0 or 1, as each entry is negative, zero or positive. A NaN gives 0."""
    return np.subtract(a > 0, a < 0, dtype=np.result_type(a))


@floor_divide.gradient("a")
@floor_divide.gradient("b")
@floor.gradient("a")
@ceil.gradient("a")
@trunc.gradient("a")
@round_.gradient("a")
@sign.gradient("a")
def _(upstream: Array) -> Array:
    return np.zeros_like(upstream)  # a staircase is flat between its steps
