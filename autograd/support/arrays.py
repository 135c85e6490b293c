"""The values that a graph holds: arrays, plain numbers, and the outlines of large arrays."""

from typing import Any, TypeAlias

from numpy import generic, ndarray

Array: TypeAlias = Any  # a NumPy array or scalar. In an op or a rule it may also be a Tensor.
ARRAY_TYPES = ndarray, generic
Shape: TypeAlias = tuple[int, ...]
Axes: TypeAlias = int | tuple[int, ...] | None

SMALL = 1024  # arrays of up to this many entries stay in the graph, to be drawn and explained


class Outline:
    """What a graph remembers of a large array that it does not keep."""

    __slots__ = ("shape", "dtype", "ndim", "size")

    def __init__(self, array: Array) -> None:
        self.shape, self.dtype = array.shape, array.dtype
        self.ndim, self.size = array.ndim, array.size


def shape_of(value: Array) -> tuple[int, ...]:
    """The shape of an array, of its outline, or of a plain number."""
    return getattr(value, "shape", ())


def keep_if_small(value: Array) -> Array:
    """A small value itself, or the outline of a large one."""
    if type(value) is not ndarray:
        return value
    if value.size > SMALL:
        return Outline(value)
    return value if value.base is None else value.copy()  # a small view may pin a large base
