"""The kinds of number that a tensor can hold, and how Python data becomes an array of them."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from .errors import DTypeError, ShapeError
from .graph import Array

float16, float32, float64 = np.dtype("float16"), np.dtype("float32"), np.dtype("float64")
uint8, int8, int16 = np.dtype("uint8"), np.dtype("int8"), np.dtype("int16")
int32, int64, bool_ = np.dtype("int32"), np.dtype("int64"), np.dtype("bool")

_SUPPORTED = {d: d for d in (float16, float32, float64, uint8, int8, int16, int32, int64, bool_)}
_default = SimpleNamespace(dtype=float32)


def get_default_dtype() -> np.dtype:
    """The dtype that Python floats become: float32, unless it was changed."""
    return _default.dtype


def set_default_dtype(d: Any) -> None:
    """Make new float tensors and layers float32 or float64 from now on."""
    if as_dtype(d) not in (float32, float64):
        raise DTypeError(f"the default dtype must be float32 or float64, not {d}.")
    _default.dtype = as_dtype(d)


def as_dtype(dtype: Any) -> np.dtype:
    """One of our dtypes, from any way that NumPy can spell it."""
    dtype = int64 if dtype is int else np.dtype(dtype).newbyteorder("=")
    if dtype not in _SUPPORTED:
        raise DTypeError(
            f"a tensor cannot hold {dtype} data. Convert it to floats, integers or booleans "
            "first, for example with .astype('float32')."
        )
    return _SUPPORTED[dtype]


def as_array(data: Any, dtype: Any = None) -> Array:
    """A private copy of `data`. Arrays keep their dtype; Python floats get the default one."""
    try:
        array = np.array(data, None if dtype is None else as_dtype(dtype), order="C")
    except ValueError as error:
        if "inhomogeneous" not in str(error):
            raise
        raise ShapeError("the rows of this data differ in length. Pad them to one size.") from None
    if dtype is None:
        first = data
        while isinstance(first, list | tuple) and first:
            first = first[0]
        if hasattr(first, "dtype") or array.dtype.kind not in "if":
            dtype = as_dtype(array.dtype)
        else:
            dtype = _default.dtype if array.dtype.kind == "f" else int64
        array = array.astype(dtype, copy=False)
    return array if array.ndim else array[()]  # a NumPy scalar is much quicker than a 0-d array
