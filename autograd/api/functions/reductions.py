"""PyTorch's spellings of the ops that work along a dimension."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ...engine import Op, Tensor
from ...ops import choices, extremes, logic, reductions
from ...ops import gather as indexing
from ...ops import softmax as softmax_ops
from ...support.dtypes import int64
from ...support.errors import DTypeError, InputError, ShapeError
from ...support.provenance import named
from .arguments import as_axes, as_axis, numpy_spelling
from .cat_split import broadcast_tensors, stack


class Ranked(NamedTuple):
    """What `max`, `min`, `sort` and `topk` return: the entries, and where they were."""

    values: Tensor
    indices: Tensor


def _reduce(op: Op, input: Tensor, dim: Any, keepdim: bool, **options: Any) -> Tensor:
    options["axis"], options["keepdims"] = as_axes(dim, input.ndim), keepdim
    return op.apply((input,), options) if isinstance(input, Tensor) else op(input, **options)


def _along(op: Op, input: Tensor, dim: int, **options: Any) -> Tensor:
    """Run an op that needs exactly one axis, which a scalar lacks."""
    options["axis"] = as_axis(dim, ndim := input.ndim)
    if ndim:
        return op.apply((input,), options) if isinstance(input, Tensor) else op(input, **options)
    return op(input.reshape(1), **options).reshape(())


def _widened(input: Tensor, dtype: Any) -> Tensor:
    """Booleans and small integers are counted in int64."""
    if dtype is not None:
        return input.to(dtype)
    return input if input.dtype.kind == "f" else input.to(int64)


def _as_asked(result: Tensor, dtype: Any) -> Tensor:
    """NumPy widens small integers by itself, even where the caller has named a dtype."""
    return result if dtype is None else result.to(dtype)


def _floating(input: Tensor, action: str, dtype: Any = None) -> Tensor:
    input = input if dtype is None else input.to(dtype)
    if input.dtype.kind != "f":
        raise DTypeError(f"{action} needs floats, but got {input.dtype}. Call .float() first.")
    return input


@numpy_spelling
def sum(input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """The sum of all entries, or along the given dimensions."""
    return _as_asked(_reduce(reductions.sum_, _widened(input, dtype), dim, keepdim), dtype)


@numpy_spelling
def mean(input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """The average of all entries, or along the given dimensions."""
    return _reduce(reductions.mean, _floating(input, "mean", dtype), dim, keepdim)


@numpy_spelling
def prod(input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """The product of all entries, or along one dimension."""
    if dim is None:
        input, dim = input.reshape(-1), 0
    return _as_asked(_along(reductions.prod, _widened(input, dtype), dim, keepdims=keepdim), dtype)


def _spread(op: Op, input: Tensor, dim: Any, unbiased: Any, keepdim: bool, ddof: Any) -> Tensor:
    if isinstance(dim, bool):  # x.var(False) is the older x.var(unbiased=False)
        dim, unbiased = None, dim
    if unbiased is not None and ddof is not None:
        raise InputError(f"give {op.name} either unbiased or correction, not both.")
    if ddof is None:
        ddof = 1 if unbiased is None else int(unbiased)
    return _reduce(op, _floating(input, op.name), dim, keepdim, ddof=ddof)


@numpy_spelling
def var(
    input: Tensor,
    dim: Any = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The variance. It divides by N - 1, or by N with `correction=0`."""
    return _spread(reductions.var, input, dim, unbiased, keepdim, correction)


@numpy_spelling
def std(
    input: Tensor,
    dim: Any = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The standard deviation: the square root of `var`."""
    return _spread(reductions.std, input, dim, unbiased, keepdim, correction)


def var_mean(input: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
    """The variance and the mean. It takes the arguments of `var`."""
    variance = var(input, *args, **kwargs)
    return variance, _mean_beside(variance, input, *args, **kwargs)


def std_mean(input: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
    """The standard deviation and the mean. It takes the arguments of `std`."""
    deviation = std(input, *args, **kwargs)
    return deviation, _mean_beside(deviation, input, *args, **kwargs)


@numpy_spelling
def _mean_beside(spread: Tensor, input: Tensor, dim: Any = None, *_: Any, **__: Any) -> Tensor:
    return mean(input, None if isinstance(dim, bool) else dim).reshape(spread.shape)


@numpy_spelling
def norm(input: Tensor, p: Any = "fro", dim: Any = None, keepdim: bool = False) -> Tensor:
    """The p-norm of the entries; by default, the square root of the sum of their squares."""
    input, p = _floating(input, "norm"), 2 if p in ("fro", None) else p
    if isinstance(p, str):
        raise InputError(f'the norm p={p!r} is not supported. Give a number, or "fro".')
    if p == 0:
        return sum(input != 0, dim, keepdim, dtype=input.dtype)
    if math.isinf(p):
        return (amax if p > 0 else amin)(input.abs(), dim, keepdim)
    return _reduce(reductions.norm, input, dim, keepdim, p=p)


@numpy_spelling
def amax(input: Tensor, dim: Any = (), keepdim: bool = False) -> Tensor:
    """The largest entry along the given dimensions. Tied entries share the gradient."""
    return _reduce(extremes.amax, input, dim, keepdim)


@numpy_spelling
def amin(input: Tensor, dim: Any = (), keepdim: bool = False) -> Tensor:
    """The smallest entry along the given dimensions. Tied entries share the gradient."""
    return _reduce(extremes.amin, input, dim, keepdim)


@numpy_spelling
def max(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    """The largest entry; with a `dim`, (values, indices); with a second tensor, `maximum`."""
    if other is not None or isinstance(dim, Tensor):
        return choices.maximum(input, dim if other is None else other)
    if dim is None:
        return amax(input, keepdim=keepdim)
    values = _along(extremes.max_, input, dim, keepdims=keepdim)
    return Ranked(values, argmax(input, dim, keepdim))


@numpy_spelling
def min(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    """The smallest entry; with a `dim`, (values, indices); with a second tensor, `minimum`."""
    if other is not None or isinstance(dim, Tensor):
        return choices.minimum(input, dim if other is None else other)
    if dim is None:
        return amin(input, keepdim=keepdim)
    values = _along(extremes.min_, input, dim, keepdims=keepdim)
    return Ranked(values, argmin(input, dim, keepdim))


@numpy_spelling
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The position of the first largest entry, along a dimension or in the flattened tensor."""
    return _reduce(extremes.argmax, input, dim, keepdim)


@numpy_spelling
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The position of the first smallest entry, along a dimension or in the flattened tensor."""
    return _reduce(extremes.argmin, input, dim, keepdim)


@numpy_spelling
def all(input: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
    """Whether every entry is true."""
    return _reduce(logic.all_, input, dim, keepdim)


@numpy_spelling
def any(input: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
    """Whether any entry is true."""
    return _reduce(logic.any_, input, dim, keepdim)


def count_nonzero(input: Tensor, dim: Any = None) -> Tensor:
    """How many entries are not zero."""
    return sum(input != 0, dim)


@numpy_spelling
def argsort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    """The positions that would sort the entries. Tied entries always keep their order."""
    return _along(extremes.argsort, input, dim, descending=descending)


@numpy_spelling
def sort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Ranked:
    """The entries in order along a dimension, and where each came from."""
    order = argsort(input, dim, descending)
    return Ranked(indexing.gather(input, order, axis=dim) if input.ndim else input.clone(), order)


@numpy_spelling
def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Ranked:
    """The k largest (or smallest) entries along a dimension, in order, and where they were."""
    if not input.ndim and k in (0, 1):
        return sort(input, dim)
    if not input.ndim or not 0 <= k <= input.shape[as_axis(dim, input.ndim)]:
        raise ShapeError(f"cannot take the top {k} along dim {dim} of {named(input, 'a tensor')}.")
    if k and input.shape[dim] > 64:
        order = extremes.argtop(input, k=k, axis=dim, largest=largest)
    else:
        order = argsort(input, dim, descending=largest).narrow(dim, 0, k).clone()
    return Ranked(indexing.gather(input, order, axis=dim), order)


@numpy_spelling
def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The middle entry, or the lower of the two middle ones; with a `dim`, (values, indices)."""
    if dim is None:
        value = median(input.flatten(), 0).values
        if not input.requires_grad:
            return value
        return amax(input.masked_fill(input > value, -math.inf))  # ties share the gradient
    if not input.ndim:
        return sort(input, dim)
    # NaN sorts last, and wins: the median of data with a hole in it is unknown.
    middle = (input.size(dim) - 1) // 2
    place = choices.where(any(input != input, dim, keepdim=True), input.size(dim) - 1, middle)
    order = indexing.gather(argsort(input, dim), place, axis=dim)
    values = indexing.gather(input, order, axis=dim)
    return Ranked(values, order) if keepdim else Ranked(values.squeeze(dim), order.squeeze(dim))


@numpy_spelling
def cumsum(input: Tensor, dim: int, *, dtype: Any = None) -> Tensor:
    """The running sum along a dimension."""
    return _as_asked(_along(reductions.cumsum, _widened(input, dtype), dim), dtype)


@numpy_spelling
def cumprod(input: Tensor, dim: int, *, dtype: Any = None) -> Tensor:
    """The running product along a dimension."""
    return _as_asked(_along(reductions.cumprod, _widened(input, dtype), dim), dtype)


@numpy_spelling
def logsumexp(input: Tensor, dim: Any, keepdim: bool = False) -> Tensor:
    """log(sum(exp(input))) along the given dimensions, without overflow."""
    return _reduce(softmax_ops.logsumexp, input, dim, keepdim)


def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    """log(exp(input) + exp(other)), without overflow."""
    return logsumexp(stack(broadcast_tensors(input, other)), 0)


@numpy_spelling
def softmax(input: Tensor, dim: int, dtype: Any = None) -> Tensor:
    """Scores turned into probabilities, which sum to 1 along a dimension."""
    return _along(softmax_ops.softmax, input if dtype is None else input.to(dtype), dim)


@numpy_spelling
def log_softmax(input: Tensor, dim: int, dtype: Any = None) -> Tensor:
    """The logarithm of `softmax`, finite even where the probability rounds to 0."""
    return _along(softmax_ops.log_softmax, input if dtype is None else input.to(dtype), dim)
