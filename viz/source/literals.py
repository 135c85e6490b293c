"""Numbers, options and constant arrays as Python source."""

import math
from typing import Any

import numpy as np


class Unwritable(Exception):
    """Something has no spelling in plain NumPy."""


def literal(value: Any) -> str:
    """An expression that gives `value` again, exactly."""
    match value:
        case np.ndarray() | np.generic():
            return array_literal(value)
        case np.dtype():
            return "np.bool_" if value.kind == "b" else f"np.{value.name}"
        case float() if not math.isfinite(value):
            return "np.nan" if math.isnan(value) else "np.inf" if value > 0 else "-np.inf"
        case slice():
            return f"slice({', '.join(map(literal, (value.start, value.stop, value.step)))})"
    if type(value) in (tuple, list):
        items = ", ".join(map(literal, value))
        return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
    if type(value) is dict:
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if value is ...:
        return "..."
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    raise Unwritable(f"a {type(value).__name__} cannot be written as source")


def can_write(options: dict[str, Any]) -> bool:
    """Whether each of an op's options has a literal."""
    try:
        literal(list(options.values()))
    except Unwritable:
        return False
    return True


def array_literal(array: Any) -> str:
    """An expression for a constant array: its pattern if it has one, else its entries."""
    if not array.ndim:
        return f"{literal(array.dtype)}({literal(_entries(array))})"
    return pattern(array) or f"np.array({literal(_entries(array))}{_dtype(array, 'float64 int64')})"


def pattern(array: np.ndarray) -> str | None:
    """A call such as `np.zeros(3)` that makes the array, if there is one."""
    shape = literal(array.shape[0] if array.ndim == 1 else array.shape)
    dtype = _dtype(array, "float64")
    if not array.any():
        return f"np.zeros({shape}{dtype})"
    if array.size > 1 and (array == array.flat[0]).all():
        fill = _entries(array.flat[0])
        return (
            f"np.ones({shape}{dtype})" if fill == 1 else f"np.full({shape}, {literal(fill)}{dtype})"
        )
    if array.dtype != bool and np.array_equal(array.ravel(), np.arange(array.size)):
        count = f"np.arange({array.size}{_dtype(array, 'int64')})"
        return count if array.ndim == 1 else f"{count}.reshape{array.shape}"
    if array.shape == (len(array),) * 2 and np.array_equal(array, np.eye(len(array), dtype=bool)):
        return f"np.eye({len(array)}{dtype})"
    return None


def _entries(array: Any) -> Any:
    """Nested lists. Each float has the fewest digits that give it back: 0.1, not 0.10000000149."""
    array = np.asarray(array)
    return (array.astype(str).astype(float) if array.dtype.kind == "f" else array).tolist()


def _dtype(array: np.ndarray, implied: str) -> str:
    return "" if array.dtype.name in implied.split() else f", dtype={literal(array.dtype)}"
