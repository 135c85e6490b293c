"""The values that a graph holds: arrays, plain numbers, and stand-ins for large arrays."""

import math
from typing import Any, TypeAlias

from numpy import generic, ndarray

Array: TypeAlias = Any  # a NumPy array or scalar. In an op or a rule it may also be a Tensor.
ARRAY_TYPES = ndarray, generic
Shape: TypeAlias = tuple[int, ...]
Axes: TypeAlias = int | tuple[int, ...] | None

SMALL = 1024  # arrays of up to this many entries stay in the graph, to be drawn and explained


class Size(tuple[int, ...]):
    """A tensor's shape. It is a tuple, but `Tensor(x.shape)` must not take it for data."""

    __slots__ = ()

    def numel(self) -> int:
        """The number of entries in a tensor of this shape."""
        return math.prod(self)


class Outline:
    """What a graph remembers of a large array that it does not keep."""

    __slots__ = ("shape", "dtype", "size")

    def __init__(self, array: Array) -> None:
        self.shape, self.dtype, self.size = array.shape, array.dtype, array.size

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape)


class Deferred:
    """A share of a gradient that puts off its arithmetic until all the shares have arrived.

    A subclass defines `+`. The gradients of slices are of this kind: see inplace/patches.py.
    """

    __slots__ = ()
    __array_ufunc__ = None  # arrays and Tensors then leave `share + deferred` to __radd__

    def finish(self, node: Any) -> Array:
        """The gradient of `node`, now that it is complete."""
        raise NotImplementedError


def shape_of(value: Array) -> Shape:
    """The shape of an array, of its outline, or of a plain number."""
    return getattr(value, "shape", ())
