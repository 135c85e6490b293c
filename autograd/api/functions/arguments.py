"""Reading PyTorch's ways to give a shape or a dimension."""

from collections.abc import Callable
from functools import wraps
from operator import index
from typing import Any, TypeVar

import numpy as np

from ...support.arrays import Array, Size
from ...support.dtypes import as_array
from ...support.errors import ShapeError

F = TypeVar("F", bound=Callable[..., Any])


def as_shape(sizes: tuple[Any, ...], keyword: Any = None) -> tuple[int, ...]:
    """Sizes given one by one, as one sequence, or by keyword."""
    if keyword is not None:
        sizes = (keyword,)
    if len(sizes) == 1 and type(sizes[0]) is not int:
        is_sequence = isinstance(sizes[0], (tuple, list)) or getattr(sizes[0], "ndim", 0)
        sizes = tuple(sizes[0]) if is_sequence else sizes
    try:
        return tuple(map(index, sizes))
    except TypeError:
        raise ShapeError(
            f"sizes must be whole numbers, not {tuple(sizes)}. Divide with // instead of /."
        ) from None


def sizes_or_data(arguments: tuple[Any, ...], dtype: Any) -> Array:
    """The array that `Tensor(2, 3)` or `Tensor([2, 3])` stands for: zeros, or those values."""
    if len(arguments) == 1 and not isinstance(arguments[0], int | np.integer | Size):
        return as_array(arguments[0], dtype)
    return np.zeros(as_shape(arguments) if arguments else 0, dtype)


def as_axis(dim: int, ndim: int) -> int:
    """A dimension counted from 0. As in PyTorch, a scalar counts as having one."""
    if type(dim) is int and -ndim <= dim < ndim:
        return dim % ndim
    size = ndim or 1
    if not -size <= index(dim) < size:
        raise IndexError(
            f"dim {dim} is out of range for a tensor with {ndim} dimensions: choose from "
            f"{-size} to {size - 1}."
        )
    return index(dim) % size


def as_axes(dim: Any, ndim: int) -> int | tuple[int, ...] | None:
    """One dimension or several, for a reduction. None stands for all."""
    if dim is None:
        return None
    if isinstance(dim, (tuple, list)):
        axes = tuple([as_axis(d, ndim) for d in dim]) or None
    else:
        axes = as_axis(dim, ndim)
    return axes if ndim else None


def numpy_spelling(function: F) -> F:
    """Accept `axis` for `dim` and `keepdims` for `keepdim`, as PyTorch does."""

    def spelled(*args: Any, **kwargs: Any) -> Any:
        if not kwargs:
            return function(*args)
        if "axis" in kwargs and "dim" not in kwargs:
            kwargs["dim"] = kwargs.pop("axis")
        if "keepdims" in kwargs and "keepdim" not in kwargs:
            kwargs["keepdim"] = kwargs.pop("keepdims")
        return function(*args, **kwargs)

    return wraps(function)(spelled)  # pyright: ignore[reportReturnType]
