"""Making tensors. `tensor` copies its data; `from_numpy` and `as_tensor` share an array's."""

import math
import warnings
from typing import Any, TypedDict, TypeGuard, Unpack

import numpy as np

from ..engine import Tensor, wrap
from ..graph import leaf
from ..inplace.views import around, share
from ..support.arrays import Array
from ..support.dtypes import (
    as_array,
    as_dtype,
    bool_,
    float32,
    float64,
    get_default_dtype,
    int32,
    int64,
    uint8,
)
from ..support.errors import GradientError, InputError
from ..support.modes import no_grad
from ..support.provenance import user_frame
from .devices import check_device
from .functions.arguments import as_shape, sizes_or_data
from .functions.inplace import store


class Settings(TypedDict, total=False):
    """The keywords that every constructor takes, besides `dtype`."""

    device: Any
    requires_grad: bool
    name: str | None
    pin_memory: bool
    out: Tensor | None


def finish(
    array: Array,
    *,
    device: Any = None,
    requires_grad: bool = False,
    name: str | None = None,
    pin_memory: bool = False,
    out: Tensor | None = None,
    **unknown: Any,
) -> Tensor:
    """A leaf around a fresh array. It notes the user's line, where its variable's name stands."""
    if unknown:
        raise TypeError(
            f"the keyword {next(iter(unknown))!r} is not supported here. Leave it out: a new "
            f"tensor takes dtype, {', '.join(Settings.__annotations__)}."
        )
    check_device(device)
    result = wrap(array if array.ndim else array[()], leaf(user_frame()))
    if out is not None:
        result = store(result, out)
    if name is not None:
        result.name = name
    return result.requires_grad_() if requires_grad else result


def chosen(dtype: Any, fallback: Any = None) -> np.dtype:
    """The dtype that was asked for; else the fallback; else the default float."""
    if dtype is None:
        return get_default_dtype() if fallback is None else fallback
    return as_dtype(dtype)


def tensor(data: Any, dtype: Any = None, **settings: Unpack[Settings]) -> Tensor:
    """A new leaf with a copy of `data`: a number, nested lists, an array or another tensor.

    Python floats become float32 and integers int64; an array keeps its dtype. Pass
    `requires_grad=True` to collect a gradient, and `name` to choose its label in drawings.

    >>> cg.tensor([[1.0, 2.0]], requires_grad=True)
    tensor([[1., 2.]], requires_grad=True)
    """
    try:
        array = as_array(data, dtype)
    except GradientError:
        warnings.warn(
            "tensor() copies the numbers and drops their gradients. To keep the gradients, use "
            "stack() or .clone(); to drop them on purpose, .detach() or .item() first.",
            stacklevel=2,
        )
        with no_grad():
            array = as_array(data, dtype)
    return finish(array, **settings)


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Tensor:
    """A tensor as it is, with its history; a tensor that shares an array's memory, if the dtype
    allows; or else what `tensor` would make."""
    if isinstance(data, Tensor):
        return data.to(dtype=dtype, device=device)
    if _can_share(data, dtype):
        check_device(device)
        return from_numpy(data)
    return tensor(data, dtype, device=device)


def from_numpy(ndarray: np.ndarray) -> Tensor:
    """A tensor that shares the array's memory: a write to either shows in both."""
    if not _can_share(ndarray, None):
        return tensor(ndarray)
    result = finish(ndarray)
    around(ndarray, result)
    return result


def fill_in(blank: Tensor, data: tuple[Any, ...], dtype: Any, device: Any) -> Tensor:
    """Finish `Tensor(...)` or `LongTensor(...)`. They share data that has the right dtype."""
    check_device(device)
    source = data[0] if len(data) == 1 else None
    blank._node = leaf(user_frame())
    if _can_share(source, dtype):
        around(source, blank)
    elif isinstance(source, Tensor) and source.dtype == dtype:
        source._read("Tensor(...)")
        share(blank, source)
    else:
        blank.array = sizes_or_data(data, dtype)
    return blank


def _can_share(data: Any, dtype: Any) -> TypeGuard[np.ndarray]:
    return isinstance(data, np.ndarray) and data.dtype == as_dtype(chosen(dtype, data.dtype))


def is_tensor(obj: object) -> bool:
    """Whether `obj` is a Tensor."""
    return isinstance(obj, Tensor)


def is_floating_point(input: Tensor) -> bool:
    """Whether the entries are floats."""
    return input.is_floating_point()


def numel(input: Tensor) -> int:
    """The number of entries."""
    return input.numel()


def full(size: Any, fill_value: Any, *, dtype: Any = None, **settings: Unpack[Settings]) -> Tensor:
    """A tensor with every entry `fill_value`."""
    return finish(np.full(as_shape((size,)), as_array(_number(fill_value), dtype)), **settings)


def zeros(*sizes: Any, size: Any = None, dtype: Any = None, **settings: Unpack[Settings]) -> Tensor:
    """A tensor of zeros: `zeros(2, 3)` or `zeros((2, 3))`."""
    return finish(np.zeros(as_shape(sizes, size), chosen(dtype)), **settings)


def ones(*sizes: Any, size: Any = None, dtype: Any = None, **settings: Unpack[Settings]) -> Tensor:
    """A tensor of ones."""
    return finish(np.ones(as_shape(sizes, size), chosen(dtype)), **settings)


def full_like(
    input: Tensor, fill_value: Any, *, dtype: Any = None, **settings: Unpack[Settings]
) -> Tensor:
    """A tensor of the shape and dtype of `input`, with every entry `fill_value`."""
    return full(input.shape, fill_value, dtype=chosen(dtype, input.dtype), **settings)


def zeros_like(input: Tensor, *, dtype: Any = None, **settings: Unpack[Settings]) -> Tensor:
    """Zeros of the shape and dtype of `input`."""
    return full_like(input, 0, dtype=dtype, **settings)


def ones_like(input: Tensor, *, dtype: Any = None, **settings: Unpack[Settings]) -> Tensor:
    """Ones of the shape and dtype of `input`."""
    return full_like(input, 1, dtype=dtype, **settings)


empty, empty_like = zeros, zeros_like  # zeros cost no more, and hold no surprise


def eye(n: int, m: int | None = None, *, dtype: Any = None, **settings: Unpack[Settings]) -> Tensor:
    """The identity matrix, with `n` rows and `m` columns."""
    return finish(np.eye(n, m, dtype=chosen(dtype)), **settings)


def arange(
    start: Any = 0,
    end: Any = None,
    step: Any = 1,
    *,
    dtype: Any = None,
    **settings: Unpack[Settings],
) -> Tensor:
    """Evenly spaced numbers from `start` up to, but without, `end`. `arange(n)` starts at 0."""
    given = (0, start, step) if end is None else (start, end, step)
    start, end, step = (_bound(number, dtype) for number in given)
    if step == 0 or (end - start) * step < 0:
        raise InputError(f"arange cannot get from {start} to {end} in steps of {step}.")
    whole = all(isinstance(number, int) for number in (start, end, step))
    values = start + step * np.arange(math.ceil((end - start) / step))
    return finish(values.astype(chosen(dtype, int64 if whole else None)), **settings)


def linspace(
    start: Any, end: Any, steps: int, *, dtype: Any = None, **settings: Unpack[Settings]
) -> Tensor:
    """`steps` evenly spaced numbers, from `start` to `end` inclusive."""
    values = np.linspace(_bound(start, dtype), _bound(end, dtype), steps)
    return finish(values.astype(chosen(dtype)), **settings)


def logspace(
    start: Any,
    end: Any,
    steps: int,
    base: float = 10.0,
    *,
    dtype: Any = None,
    **settings: Unpack[Settings],
) -> Tensor:
    """`steps` numbers from base**start to base**end, each a fixed multiple of the last."""
    values = np.logspace(_bound(start, dtype), _bound(end, dtype), steps, base=base)
    return finish(values.astype(chosen(dtype)), **settings)


def _bound(value: Any, dtype: Any) -> Any:
    """For a range of integers, PyTorch drops the bounds' fractions first."""
    return _number(value) if chosen(dtype).kind == "f" else int(_number(value))


def _number(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value._export("Using it as a plain number").item()
    return value.item() if isinstance(value, np.generic) else value


class TypedConstructor:
    """PyTorch's older way to name a dtype: `LongTensor([1, 2])`, `x.type(FloatTensor)`."""

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype = dtype  # NumPy takes anything with this attribute for a dtype

    def __call__(self, *data: Any, device: Any = None) -> Tensor:
        """A tensor from a list or an array, or zeros of given sizes."""
        return fill_in(wrap(None), data, self.dtype, device)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, Tensor) and value.dtype == self.dtype


FloatTensor, DoubleTensor = TypedConstructor(float32), TypedConstructor(float64)
LongTensor, IntTensor, ByteTensor, BoolTensor = map(TypedConstructor, (int64, int32, uint8, bool_))


class _AnyTensor(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor)


class Variable(metaclass=_AnyTensor):
    """PyTorch's older way to make a leaf: a tensor of the same data, with no history.

    As in PyTorch, `volatile` has no effect: use `no_grad()`.
    """

    def __new__(cls, data: Tensor, requires_grad: bool = False, volatile: bool = False) -> Tensor:
        if not isinstance(data, Tensor):
            raise InputError(f"Variable takes a tensor, not a {type(data).__name__}. Use tensor().")
        return data.detach().requires_grad_(requires_grad)
