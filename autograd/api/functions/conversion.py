"""The same values in another dtype, in a copy, or without their history."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine import Tensor, wrap
from ...inplace.views import share, would_be_contiguous
from ...ops import shapes
from ...support.dtypes import as_array, as_dtype
from ...support.modes import mode
from ..devices import check_device, device
from .arguments import as_shape


def to(
    input: Tensor, *where: Any, copy: bool = False, non_blocking: bool = False, **named: Any
) -> Tensor:
    """The tensor in a given dtype, or in another tensor's. The only device is the CPU."""
    dtype = target_dtype(*where, **named)
    if dtype is None or dtype == input.dtype:
        return clone(input) if copy else input
    return (shapes.cast if dtype.kind == "f" else shapes.truncate)(input, dtype=dtype)


def target_dtype(*where: Any, dtype: Any = None, device: Any = None) -> Any:
    """The dtype that the arguments of `to` ask for, if any."""
    check_device(device)
    for place in where:
        if isinstance(place, _DEVICE_TYPES):
            check_device(place)
        elif place is not None:
            dtype = place.dtype if isinstance(place, Tensor) else place
    return None if dtype is None else as_dtype(dtype)


_DEVICE_TYPES = (str, int, device)


def type_(input: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    """The tensor in a given dtype. Without one, the name that PyTorch has for its type."""
    if dtype is None:
        return f"torch.{_TYPE_NAMES[input.dtype.name]}Tensor"
    return to(input, dtype)


_TYPE_NAMES = {
    **{"float16": "Half", "float32": "Float", "float64": "Double", "bool": "Bool"},
    **{"uint8": "Byte", "int8": "Char", "int16": "Short", "int32": "Int", "int64": "Long"},
}


def converter(dtype: Any) -> Callable[[Tensor], Tensor]:
    """A method such as `.float()`."""

    def convert(input: Tensor) -> Tensor:
        return to(input, dtype)

    convert.__doc__ = f"The tensor as {dtype}."
    return convert


def clone(input: Tensor) -> Tensor:
    """A copy that shares no data with the original. Gradients flow back through it."""
    return shapes.clone(input)


def detach(input: Tensor) -> Tensor:
    """The same data with no history: no gradient flows back through the result."""
    result = wrap(input.array, shapes.detach(input)._node if mode.trace else None)
    share(result, input)
    return result


def is_contiguous(input: Tensor) -> bool:
    """False for a view whose entries do not lie in order, such as a transpose."""
    return would_be_contiguous(input)


def contiguous(input: Tensor) -> Tensor:
    """The tensor itself if it is contiguous, else a copy. No op here needs it."""
    return input if would_be_contiguous(input) else clone(input)


def type_as(input: Tensor, other: Tensor) -> Tensor:
    """The tensor in the dtype of `other`."""
    return to(input, other.dtype)


def cpu(input: Tensor) -> Tensor:
    """The tensor itself, which is on the CPU already."""
    return input


def cuda(input: Tensor) -> Tensor:
    """Raise an error that says what to do instead: there is no GPU."""
    return to(input, "cuda")


def new_full(
    input: Tensor, size: Any, fill_value: Any, *, dtype: Any = None, **more: Any
) -> Tensor:
    """A new tensor, by default of this one's dtype, with every entry `fill_value`."""
    return new_tensor(input, np.full(as_shape((size,)), fill_value), dtype=dtype, **more)


def new_zeros(input: Tensor, *sizes: Any, size: Any = None, **more: Any) -> Tensor:
    """Zeros, by default of this tensor's dtype."""
    return new_full(input, as_shape(sizes, size), 0, **more)


def new_ones(input: Tensor, *sizes: Any, size: Any = None, **more: Any) -> Tensor:
    """Ones, by default of this tensor's dtype."""
    return new_full(input, as_shape(sizes, size), 1, **more)


def new_tensor(
    input: Tensor, data: Any, *, dtype: Any = None, device: Any = None, requires_grad: bool = False
) -> Tensor:
    """A copy of `data`, by default in this tensor's dtype."""
    check_device(device)
    array = as_array(data, input.dtype if dtype is None else dtype)
    return wrap(array).requires_grad_(requires_grad)
