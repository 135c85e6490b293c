"""Functions of one number, applied to each entry. Each rule is upstream times the derivative."""

import math

import numpy as np

from ..engine import op
from ..support.arrays import Array
from .arithmetic import sign
from .reductions import nonzero


@op("exp({a})", numpy=np.exp, promote="float")
def exp(a: Array) -> Array:
    """e to the power of each entry."""
    return np.exp(a)


@exp.gradient("a")
def _(upstream: Array, out: Array) -> Array:
    return upstream * out


@op("exp({a}) - 1", numpy=np.expm1, promote="float")
def expm1(a: Array) -> Array:
    """exp(a) - 1, exact even for tiny entries."""
    return np.expm1(a)


@expm1.gradient("a")
def _(upstream: Array, out: Array) -> Array:
    return upstream * (out + 1)


@op("log({a})", numpy=np.log, promote="float")
def log(a: Array) -> Array:
    """The natural logarithm."""
    return np.log(a)


@log.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream / a


@op("log(1 + {a})", numpy=np.log1p, promote="float")
def log1p(a: Array) -> Array:
    """log(1 + a), exact even for tiny entries."""
    return np.log1p(a)


@log1p.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream / (1 + a)


@op("log2({a})", numpy=np.log2, promote="float")
def log2(a: Array) -> Array:
    """The logarithm to base 2."""
    return np.log2(a)


@log2.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream / (a * math.log(2))


@op("log10({a})", numpy=np.log10, promote="float")
def log10(a: Array) -> Array:
    """The logarithm to base 10."""
    return np.log10(a)


@log10.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream / (a * math.log(10))


@op("sqrt({a})", numpy=np.sqrt, promote="float")
def sqrt(a: Array) -> Array:
    """The square root."""
    return np.sqrt(a)


@sqrt.gradient("a")
def _(upstream: Array, out: Array) -> Array:
    return upstream / (2 * out)


@op("abs({a})", numpy=np.abs)
def abs_(a: Array) -> Array:
    """The absolute value. Its gradient at 0 is 0."""
    return np.abs(a)


@abs_.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * sign(a)


@op("sin({a})", numpy=np.sin, promote="float")
def sin(a: Array) -> Array:
    """The sine, of angles in radians."""
    return np.sin(a)


@sin.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * np.cos(a)


@op("cos({a})", numpy=np.cos, promote="float")
def cos(a: Array) -> Array:
    """The cosine, of angles in radians."""
    return np.cos(a)


@cos.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * -np.sin(a)


@op("tan({a})", numpy=np.tan, promote="float")
def tan(a: Array) -> Array:
    """The tangent, of angles in radians."""
    return np.tan(a)


@tan.gradient("a")
def _(upstream: Array, out: Array) -> Array:
    return upstream * (1 + out**2)


@op("asin({a})", numpy=np.arcsin, promote="float")
def asin(a: Array) -> Array:
    """The inverse of the sine."""
    return np.arcsin(a)


@asin.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream / np.sqrt(1 - a**2)


@op("acos({a})", numpy=np.arccos, promote="float")
def acos(a: Array) -> Array:
    """The inverse of the cosine."""
    return np.arccos(a)


@acos.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return -upstream / np.sqrt(1 - a**2)


@op("atan({a})", numpy=np.arctan, promote="float")
def atan(a: Array) -> Array:
    """The inverse of the tangent."""
    return np.arctan(a)


@atan.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream / (1 + a**2)


@op("atan2({a}, {b})", numpy=np.arctan2, promote="float")
def atan2(a: Array, b: Array) -> Array:
    """The angle of the point with height `a` and width `b`."""
    return np.arctan2(a, b)


@atan2.gradients
def _(upstream: Array, a: Array, b: Array) -> tuple[Array, Array]:
    scale = upstream / nonzero(a**2 + b**2)
    return scale * b, scale * -a


@op("sinh({a})", numpy=np.sinh, promote="float")
def sinh(a: Array) -> Array:
    """The hyperbolic sine."""
    return np.sinh(a)


@sinh.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * np.cosh(a)


@op("cosh({a})", numpy=np.cosh, promote="float")
def cosh(a: Array) -> Array:
    """The hyperbolic cosine."""
    return np.cosh(a)


@cosh.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * np.sinh(a)


@op("tanh({a})", numpy=np.tanh, promote="float")
def tanh(a: Array) -> Array:
    """The hyperbolic tangent, which squashes each entry into (-1, 1)."""
    return np.tanh(a)


@tanh.gradient("a")
def _(upstream: Array, out: Array) -> Array:
    return upstream * (1 - out**2)


@op("sigmoid({a})", promote="float", fused=True)
def sigmoid(a: Array) -> Array:
    """The logistic function, which squashes each entry into (0, 1)."""
    with np.errstate(over="ignore"):  # exp overflows to inf, and 1 / inf is the right answer
        return 1 / (1 + np.exp(-a))


@sigmoid.gradient("a")
def _(upstream: Array, out: Array) -> Array:
    return upstream * (out * (1 - out))


@op("erf({a})", promote="float")
def erf(a: Array) -> Array:
    """The Gauss error function."""
    return np.vectorize(math.erf, otypes=[a.dtype])(a)


@erf.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    with np.errstate(over="ignore"):  # a * a overflows to inf, and exp(-inf) is the right answer
        return upstream * (2 / math.sqrt(math.pi) * np.exp(-(a * a)))
