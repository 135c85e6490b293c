"""NumPy's ways to write into an array, as functions that give a new array instead."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..subject import Array

WRITE_TO_FIRST = {"fill", "sort", "shuffle", "put", "copyto", "place", "putmask", "fill_diagonal"}
WRITE_TO_FIRST |= {"put_along_axis", "at"}


def assign(old: Array, index: Any, value: Any) -> Array:
    """`old` after `old[index] = value`."""
    new = np.array(old, float if old.dtype.kind == "f" else None)
    new[index] = value
    return new


def scatter(shape: tuple[int, ...], index: Any, values: Any) -> Array:
    """Zeros, with `values` added at `index`."""
    total = np.zeros(shape)
    np.add.at(total, index, values)
    return total


def written_by(function: Any, given: tuple[Any, ...], named: Mapping[str, Any]) -> tuple[Any, Any]:
    """The array that a call writes into, or None; and a function that gives its new contents."""
    if named.get("out") is not None:
        return named["out"], function
    if isinstance(function, np.ufunc) and len(given) > function.nin:
        return given[function.nin], function
    if function is np.clip and len(given) == 4:
        return given[3], functools.wraps(np.clip)(lambda x, low, high, _: np.clip(x, low, high))
    name = getattr(function, "__name__", "")
    if name not in WRITE_TO_FIRST or function is np.sort or not given:
        return None, function
    if name == "at" and getattr(function, "__self__", None) in (np.add, np.subtract):
        return given[0], scatter

    def on_a_copy(old: Array, *others: Any, **keywords: Any) -> Array:
        function(new := np.array(old), *others, **keywords)
        return new

    return given[0], on_a_copy
