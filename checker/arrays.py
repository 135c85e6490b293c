"""The checker's edge: it computes on NumPy arrays, whichever kind of array the code works on."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..autograd import Tensor, wrap
from ..pytorch import loaded_torch
from .subject import Array


def is_torch(thing: Any) -> bool:
    """Whether `thing` is a tensor of PyTorch's. Nothing can be, unless the user has imported it."""
    return isinstance(thing, getattr(loaded_torch(), "Tensor", ()))


def is_tensor(thing: Any) -> bool:
    """Whether `thing` is a tensor, of ours or of PyTorch's."""
    return isinstance(thing, Tensor) or is_torch(thing)


def is_array(thing: Any) -> bool:
    """Whether `thing` is a NumPy array or a tensor."""
    return isinstance(thing, Array) or is_tensor(thing)


def is_numeric(thing: Any) -> bool:
    """Whether `thing` is a real number, or an array of them."""
    if isinstance(thing, Array | np.generic):
        return thing.dtype.kind in "iuf"
    return is_array(thing) or (isinstance(thing, int | float) and not isinstance(thing, bool))


def is_float_array(thing: Any) -> bool:
    """Whether `thing` can have a gradient without being asked for one."""
    if is_torch(thing):
        return thing.is_floating_point() or thing.is_complex()  # which `plain` refuses by name
    return is_array(thing) and thing.dtype.kind == "f"


def plain(thing: Any) -> Any:
    """A tensor's numbers as a NumPy array. Anything else stays as it is."""
    if is_torch(thing):
        from ..bridge import to_array

        return to_array(thing)
    return thing.array if isinstance(thing, Tensor) else thing


def tensor_maker(tensor: Any) -> Callable[[Any], Any]:
    """A function that copies an array into a tensor of the same library as `tensor`."""
    make = loaded_torch().from_numpy if is_torch(tensor) else wrap
    return lambda array: make(np.array(array, order="C"))


def like(original: Any, array: Array, promote: bool = True, track: bool = True) -> Any:
    """Hand `array` to code that expects something like `original`.

    A tensor of PyTorch's stays in float64 if `promote`, and requires a gradient only if `track`.
    """
    if is_torch(original):
        from ..bridge.checking import stand_in

        return stand_in(original, array, promote).requires_grad_(track and original.requires_grad)
    if isinstance(original, Tensor):
        return wrap(array).requires_grad_(track and original.requires_grad)
    if isinstance(original, np.matrix):
        return array.view(np.matrix)
    if isinstance(original, Array):
        return array
    return array.item() if array.dtype.kind == "i" else array[()]
