"""Comparisons and logic. Their results are masks, through which no gradient flows."""

from functools import partial

import numpy as np

from ..engine import op
from ..support.arrays import Array
from .shapes import Axes

mask_op = partial(op, differentiable=False)


@mask_op("{a} == {b}", numpy=np.equal)
def eq(a: Array, b: Array) -> Array:
    """True where `a == b`."""
    return a == b


@mask_op("{a} != {b}", numpy=np.not_equal)
def ne(a: Array, b: Array) -> Array:
    """True where `a != b`."""
    return a != b


@mask_op("{a} < {b}", numpy=np.less)
def lt(a: Array, b: Array) -> Array:
    """True where `a < b`."""
    return a < b


@mask_op("{a} <= {b}", numpy=np.less_equal)
def le(a: Array, b: Array) -> Array:
    """True where `a <= b`."""
    return a <= b


@mask_op("{a} > {b}", numpy=np.greater)
def gt(a: Array, b: Array) -> Array:
    """True where `a > b`."""
    return a > b


@mask_op("{a} >= {b}", numpy=np.greater_equal)
def ge(a: Array, b: Array) -> Array:
    """True where `a >= b`."""
    return a >= b


@mask_op("{a} & {b}", numpy=np.bitwise_and)
def bitwise_and(a: Array, b: Array) -> Array:
    """True where both are true; for integers, bit by bit."""
    return a & b


@mask_op("{a} | {b}", numpy=np.bitwise_or)
def bitwise_or(a: Array, b: Array) -> Array:
    """True where either is true; for integers, bit by bit."""
    return a | b


@mask_op("{a} ^ {b}", numpy=np.bitwise_xor)
def bitwise_xor(a: Array, b: Array) -> Array:
    """True where just one is true; for integers, bit by bit."""
    return a ^ b


@mask_op("~{a}", numpy=np.invert)
def bitwise_not(a: Array) -> Array:
    """The opposite of a mask; for integers, bit by bit."""
    return ~a


@mask_op("isnan({a})", numpy=np.isnan)
def isnan(a: Array) -> Array:
    """True where an entry is not a number."""
    return np.isnan(a)


@mask_op("isinf({a})", numpy=np.isinf)
def isinf(a: Array) -> Array:
    """True where an entry is infinite."""
    return np.isinf(a)


@mask_op("isfinite({a})", numpy=np.isfinite)
def isfinite(a: Array) -> Array:
    """True where an entry is neither infinite nor NaN."""
    return np.isfinite(a)


@mask_op("all({a})", numpy=np.all)
def all_(a: Array, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether every entry is true."""
    return np.all(a, axis=axis, keepdims=keepdims)


@mask_op("any({a})", numpy=np.any)
def any_(a: Array, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether any entry is true."""
    return np.any(a, axis=axis, keepdims=keepdims)


@mask_op("isclose({a}, {b})", numpy=np.isclose)
def isclose(
    a: Array, b: Array, *, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    """True where two entries agree, to a relative plus an absolute tolerance."""
    return np.isclose(a, b, rtol, atol, equal_nan)
