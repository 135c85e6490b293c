"""The kinds of number that a tensor can hold, and how Python data becomes an array of them."""

from itertools import chain
from types import NoneType, SimpleNamespace
from typing import Any

import numpy as np

from .arrays import Array
from .errors import DTypeError, ShapeError
from .surface import Surface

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
    if isinstance(data, list | tuple):
        data, dtype = _read_lists(data, dtype)
    try:
        array = np.array(data, None if dtype is None else as_dtype(dtype), order="C")
    except ValueError as error:
        if "inhomogeneous" not in str(error):
            raise
        raise ShapeError("the rows of this data differ in length. Pad them to one size.") from None
    if dtype is None:
        is_python = array.dtype.kind == "f" and not hasattr(data, "dtype")
        array = array.astype(_default.dtype if is_python else as_dtype(array.dtype), copy=False)
    return array if array.ndim else array[()]  # a NumPy scalar is much quicker than a 0-d array


def _read_lists(data: Any, dtype: Any) -> tuple[Any, Any]:
    """Nested lists as PyTorch reads them, and `dtype`, or else that of their widest float."""
    entries = data
    while entries and all(isinstance(row, list | tuple) for row in entries):
        entries = list(chain.from_iterable(entries))
    types = set(map(type, entries))
    if types & {str, NoneType}:
        raise DTypeError("a tensor cannot hold text or None. Convert it to numbers first.")
    typed = [] if types <= {bool, int, float} else [x for x in entries if hasattr(x, "dtype")]
    if dtype is None:
        floats = {x.dtype for x in typed if x.dtype.kind == "f"}
        dtype = max(floats | {_default.dtype} if float in types else floats, default=None)
    if {x.array.size for x in typed if isinstance(x, Surface)} == {1}:
        data = _as_numbers(data)
    return data, dtype


def _as_numbers(data: Any) -> Any:
    """In a list, a tensor of one entry counts as a number, whatever its shape."""
    if isinstance(data, list | tuple):
        return [_as_numbers(x) for x in data]
    return np.array(data).reshape(()) if isinstance(data, Surface) else data
