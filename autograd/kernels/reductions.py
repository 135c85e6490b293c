"""The mean and the variance through `add_up`. NumPy's own do much of their work in Python.

Gains, by benchmarks/kernels.py: the mean 2.2 times, the variance 1.6.
"""

from ..ops.reductions import mean, var
from ..support.arrays import Array, Axes
from ..support.sums import add_up, count


@mean.kernel
def _mean(a: Array, *, axis: Axes = None, keepdims: bool = False) -> Array:
    if a.itemsize < 4 or not a.size:  # a float16 sum may overflow where its mean does not
        return mean.forward(a, axis=axis, keepdims=keepdims)
    total = add_up(a, axis=axis, keepdims=keepdims)
    return total / (a.size // total.size)


@var.kernel
def _(a: Array, *, axis: Axes = None, ddof: float = 0, keepdims: bool = False) -> Array:
    freedom = count(a.shape, axis) - ddof
    if a.itemsize < 4 or freedom <= 0 or not a.size:
        return var.forward(a, axis=axis, ddof=ddof, keepdims=keepdims)
    squares = a - _mean(a, axis=axis, keepdims=True)
    squares *= squares
    return add_up(squares, axis=axis, keepdims=keepdims) / freedom
