"""What happens when a NumPy function is given a Tensor: our op runs, or no gradient is at stake."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .. import ops
from ..engine import Tensor, wrap
from ..support.arrays import Array
from ..support.declaration import NUMPY_OPS
from ..support.dtypes import as_dtype
from ..support.promotion import is_operand
from .functions import cat_split, conversion, elementwise, products, reductions, shapes


def call_numpy(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run `function(*args, **kwargs)`, where some of the arguments are Tensors."""
    protocol = "__array_ufunc__" if isinstance(function, np.ufunc) else "__array_function__"
    if _has_another_answer(args, protocol):
        return NotImplemented  # NumPy then asks the other argument
    adapter = _ADAPTERS.get(function)
    if adapter and _accepts(adapter, len(args), tuple(kwargs)):
        result = adapter(*args, **kwargs)
        if result is not NotImplemented:
            return result
    elif (op := NUMPY_OPS.get(function)) and len(args) >= (count := len(op.inputs)):
        options = dict(zip(_parameters(function, count, len(args)), args[count:]), **kwargs)
        if all(name in op.options for name in options):
            return op(*args[:count], **options)
    return on_arrays(function, f"np.{function.__name__}", args, kwargs)


def _has_another_answer(value: Any, protocol: str) -> bool:
    """Whether this is, or holds, another library's array that answers NumPy's calls itself."""
    if type(value) in (list, tuple):
        return any(_has_another_answer(item, protocol) for item in value)
    if isinstance(value, np.ndarray):
        return getattr(type(value), protocol) is not getattr(np.ndarray, protocol)
    return hasattr(type(value), protocol) and not is_operand(value)


@cache
def _accepts(adapter: Callable[..., Any], count: int, keywords: tuple[str, ...]) -> bool:
    try:
        inspect.signature(adapter).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


@cache
def _parameters(function: Any, start: int, stop: int) -> list[str]:
    """NumPy's names for some of a function's positional parameters."""
    return list(inspect.signature(function).parameters)[start:stop] if stop > start else []


def on_arrays(function: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Leave a call to NumPy, on copies of the Tensors. That fails if one needs a gradient."""

    def unwrap(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(unwrap, value))
        if not isinstance(value, Tensor):
            return value
        copy = value._export(name)
        copy.flags.writeable = False  # so that np.copyto or `out=` fails, and is not lost
        return copy

    return function(*unwrap(args), **{key: unwrap(value) for key, value in kwargs.items()})


def _pad(array: Array, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Array:
    if mode != "constant" or np.ndim(constant_values):
        return NotImplemented
    widths = np.broadcast_to(pad_width, (array.ndim, 2)).tolist()
    return ops.shapes.pad(array, widths=tuple(map(tuple, widths)), value=constant_values)


def _clip(a: Array, a_min: Any = None, a_max: Any = None) -> Array:
    return elementwise.clamp(a, a_min, a_max)


def _dot(a: Array, b: Array) -> Array:
    ranks = np.ndim(a), np.ndim(b)
    return a * b if 0 in ranks else products.matmul(a, b) if ranks[1] < 3 else NotImplemented


def _filled(a: Array, value: float, dtype: Any) -> Array:
    return wrap(np.full(a.shape, value, a.dtype if dtype is None else as_dtype(dtype)))


def _flat(a: Array, axis: int | None) -> tuple[Array, int]:
    return (a.reshape(-1), 0) if axis is None else (a, axis)


# NumPy functions whose parameters are not those of one op. The others name their op's `numpy=`.
_ADAPTERS: dict[Any, Callable[..., Any]] = {
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a: a.numel(),
    np.zeros_like: lambda a, dtype=None: _filled(a, 0, dtype),
    np.ones_like: lambda a, dtype=None: _filled(a, 1, dtype),
    np.astype: lambda x, dtype: conversion.to(x, np.dtype(dtype), copy=True),
    np.copy: lambda a: conversion.clone(a),
    np.square: lambda x: x**2,
    np.reciprocal: lambda x: 1 / x,
    np.positive: lambda x: conversion.clone(x),
    np.logical_not: lambda x: elementwise.logical_not(x),
    np.logical_and: lambda a, b: elementwise.logical_and(a, b),
    np.logical_or: lambda a, b: elementwise.logical_or(a, b),
    np.clip: _clip,
    np.matmul: lambda a, b: products.matmul(a, b),
    np.dot: _dot,
    np.outer: lambda a, b: ops.products.outer(np.ravel(a), np.ravel(b)),
    np.einsum: lambda equation, *operands, optimize=None: products.einsum(equation, *operands),
    np.trace: lambda a: products.trace(a),
    np.amax: lambda a, axis=None, *, keepdims=False: reductions.amax(a, axis, keepdims),
    np.amin: lambda a, axis=None, *, keepdims=False: reductions.amin(a, axis, keepdims),
    np.prod: lambda a, axis=None, *, keepdims=False: reductions.prod(a, axis, keepdims),
    np.cumsum: lambda a, axis=None: reductions.cumsum(*_flat(a, axis)),
    np.cumprod: lambda a, axis=None: reductions.cumprod(*_flat(a, axis)),
    np.sort: lambda a, axis=-1: reductions.sort(*_flat(a, axis)).values,
    np.linalg.norm: lambda x, *, axis=None, keepdims=False: reductions.norm(x, 2, axis, keepdims),
    np.reshape: lambda a, shape: shapes.reshape(a, shape),
    np.ravel: lambda a: shapes.ravel(a),
    np.transpose: lambda a, axes=None: a.T if axes is None else shapes.permute(a, axes),
    np.swapaxes: lambda a, axis1, axis2: shapes.transpose(a, axis1, axis2),
    np.moveaxis: lambda a, source, destination: shapes.movedim(a, source, destination),
    np.squeeze: lambda a, axis=None: shapes.squeeze(a, axis),
    np.expand_dims: lambda a, axis: a.view(np.expand_dims(np.empty(a.shape, bool), axis).shape),
    np.tile: lambda A, reps: shapes.tile(A, reps),
    np.diag: lambda v, k=0: shapes.diag(v, k),
    np.pad: _pad,
    np.concatenate: lambda arrays, axis=0: cat_split.cat(arrays, axis),
    np.stack: lambda arrays, axis=0: cat_split.stack(arrays, axis),
    np.hstack: lambda tup: cat_split.hstack(tup),
    np.vstack: lambda tup: cat_split.vstack(tup),
}
