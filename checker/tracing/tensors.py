"""Following code that computes on tensors, ours or PyTorch's.

A tensor stands on the tape as the NumPy array that shares its memory, so its views are followed as
any array's are. A call on tensors stands there as a function of arrays.
"""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..arrays import is_tensor, is_torch, tensor_maker
from ..subject import Array
from .functions import Exchange
from .recorder import Recorder, method, unheard
from .source import Site


class TensorRecorder(Recorder):
    """A recorder for arrays and tensors alike."""

    def __init__(
        self,
        exchange: Exchange,
    ) -> None:
        super().__init__(exchange)
        self.memory.array_of = self._array_of
        self._storages: dict[Any, Array] = {}
        self._views: dict[Any, Array] = {}

    def operate(self, site: Site, function: Any, operands: tuple[Any, ...]) -> Any:
        """An operator."""
        if _first_tensor(operands) is None or isinstance(operands[0], list | tuple | dict):
            return super().operate(site, function, operands)
        return self._call(site, function, *operands)

    def item(self, site: Site, container: Any, index: Any) -> Any:
        """`container[index]`."""
        if is_tensor(container):
            return self._call(site, operator.getitem, container, index)
        return super().item(site, container, index)

    def store(self, site: Site, container: Any, index: Any, value: Any) -> None:
        """`container[index] = value`."""
        if is_tensor(container):
            self._write_tensor(site, assign, (container, index, value), {})
        else:
            super().store(site, container, index, value)

    def in_place(self, site: Site, function: Any, in_place: Any, old: Any, change: Any) -> Any:
        """`old += change`, and the like."""
        if is_tensor(old):
            return self._write_tensor(site, in_place, (old, change), {}, function)
        return super().in_place(site, function, in_place, old, change)

    def callee(self, site: Site, function: Any) -> Any:
        """What to call in place of `function`."""
        if is_tensor(owner := getattr(function, "__self__", None)):
            return functools.partial(self._call, site, method(function.__name__), owner)
        return super().callee(site, function)

    def _call(self, site: Site, function: Any, /, *given: Any, **named: Any) -> Any:
        if (tensor := _first_tensor((given, tuple(named.values())))) is None:
            return super()._call(site, function, *given, **named)
        name = getattr(function, "__name__", "")
        is_in_place = name.endswith("_") and name not in ("and_", "or_")  # as in `x.add_(y)`
        if is_in_place and given and is_tensor(given[0]):
            return self._write_tensor(site, function, given, named)
        result = unheard(function, *given, **named)
        if not name.endswith("_like"):  # only a shape
            given, named, arrays = _mapped(self._array_of, (given, named, result))
            self._record(site, _on_arrays(function, tensor), given, named, arrays)
        return result

    def _write_tensor(
        self,
        site: Site,
        write: Any,
        given: tuple[Any, ...],
        named: Mapping[str, Any],
        pure: Any = None,
    ) -> Any:
        target = given[0]
        arguments = self._argument(_mapped(self._array_of, given))
        keywords = {key: self._argument(self._array_of(x)) for key, x in named.items()}
        self.memory.before_write(self._array_of(target))
        result = unheard(write, *given, **named)
        new, function = self._array_of(target), _on_arrays(pure or write, target)
        self.memory.bind(new, self.tape.add(new, function, arguments, keywords, site))
        return result

    def _array_of(self, thing: Any) -> Any:
        """The array that shares a tensor's memory: always the same one. All else stays as it is."""
        if not is_torch(thing):
            return thing.array if is_tensor(thing) else thing
        try:
            storage = thing.untyped_storage()
            whole = storage.data_ptr(), storage.nbytes(), thing.dtype
            if whole not in self._storages:
                self._storages[whole] = thing.new_empty(0).set_(storage).numpy()
        except (TypeError, RuntimeError):  # it is on a GPU, or of a kind that NumPy lacks
            return thing
        flat = self._storages[whole]
        part = whole, thing.storage_offset(), thing.shape, thing.stride()
        if part not in self._views:
            strides = [stride * flat.itemsize for stride in thing.stride()]
            self._views[part] = as_strided(flat[thing.storage_offset() :], thing.shape, strides)
        return self._views[part]


def assign(tensor: Any, index: Any, value: Any) -> Any:
    """`tensor`, after `tensor[index] = value`."""
    tensor[index] = value
    return tensor


def _on_arrays(function: Any, tensor: Any) -> Callable[..., Any]:
    """`function` for arrays. It works on copies, so one that writes in place spoils nothing."""
    make = tensor_maker(tensor)

    def call(*given: Any, **named: Any) -> Any:
        given, named = _mapped(
            lambda x: make(x) if isinstance(x, np.ndarray) else x, (given, named)
        )
        return _mapped(
            lambda x: x.detach().numpy() if is_tensor(x) else x, function(*given, **named)
        )

    call.__name__ = getattr(function, "__name__", "")
    return call


def _mapped(function: Callable[[Any], Any], thing: Any) -> Any:
    if isinstance(thing, dict):
        return {key: _mapped(function, part) for key, part in thing.items()}
    if isinstance(thing, list | tuple):
        return (list if isinstance(thing, list) else tuple)(_mapped(function, x) for x in thing)
    return function(thing)


def _first_tensor(thing: Any) -> Any:
    if isinstance(thing, list | tuple):
        return next((x for x in map(_first_tensor, thing) if x is not None), None)
    return thing if is_tensor(thing) else None
