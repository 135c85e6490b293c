"""Lists and dicts that a module can see into, and Sequential, a list that runs its layers."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import index as as_index
from typing import Any, Self

from ..autograd import Tensor
from .members import Kind
from .module import Module
from .parameter import Parameter


class Container(Module):
    """A module that only holds members of one kind."""

    _kind: Kind = "module"

    @property
    def _entries(self) -> dict[str, Any]:
        return self._tables[self._kind]

    def _put(self, name: str, value: Any) -> None:
        if self._kind == "parameter" and type(value) is Tensor:
            value = Parameter(value)
        self._register(self._kind, name, value)

    def __len__(self) -> int:
        return len(self._entries)

    def extra_repr(self) -> str:
        """A line for each parameter that is held directly."""
        held = self._own("parameter") if self._kind == "parameter" else []
        return "\n".join(f"({name}): Parameter of shape {p.shape}" for name, p in held)


class ListContainer(Container):
    """A container whose members are reached by position, and named "0", "1" and so on."""

    def __iter__(self) -> Iterator[Any]:
        return iter(self._entries.values())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._part(list(self._entries.items())[index])
        return self._entries[self._name_at(index)]

    def __setitem__(self, index: int, value: Any) -> None:
        self._put(self._name_at(index), value)

    def __delitem__(self, index: int | slice) -> None:
        values = list(self)
        del values[index]
        self._refill(values)

    def __iadd__(self, values: Iterable[Any]) -> Self:
        return self.extend(values)

    def __add__(self, values: Iterable[Any]) -> Self:
        return self._part([]).extend(self).extend(values)

    def append(self, value: Any) -> Self:
        """Add one at the end."""
        number = len(self)
        while str(number) in self._entries:  # a slice of a Sequential keeps its old numbers
            number += 1
        self._put(str(number), value)
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        """Add several at the end."""
        for value in list(values):
            self.append(value)
        return self

    def insert(self, index: int, value: Any) -> Self:
        """Add one before a position."""
        *values, value = self.append(value)  # appending checks it, before anything is taken apart
        values.insert(index, value)
        return self._refill(values)

    def pop(self, key: int | slice) -> Any:
        """Take out what stands at a position, and return it."""
        value = self[key]
        del self[key]
        return value

    def _name_at(self, index: int) -> str:
        if not -len(self) <= as_index(index) < len(self):
            raise IndexError(f"index {index} is out of range for {len(self)} entries.")
        return list(self._entries)[index]

    def _refill(self, values: list[Any]) -> Self:
        for name in list(self._entries):
            delattr(self, name)
        return self.extend(values)

    def _part(self, named: list[tuple[str, Any]]) -> Any:
        plain = ParameterList if self._kind == "parameter" else ModuleList
        return plain(value for _, value in named)


class DictContainer(Container):
    """A container whose members are reached by name."""

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def __getitem__(self, key: str) -> Any:
        return self._entries[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._put(key, value)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def keys(self) -> Iterable[str]:
        """The names."""
        return self._entries.keys()

    def values(self) -> Iterable[Any]:
        """The members."""
        return self._entries.values()

    def items(self) -> Iterable[tuple[str, Any]]:
        """Each name with its member."""
        return self._entries.items()

    def update(self, values: Any) -> None:
        """Add the entries of a dict, or of a list of pairs."""
        for key, value in dict(values).items():
            self[key] = value

    def pop(self, key: str) -> Any:
        """Take out a member, and return it."""
        value = self[key]
        delattr(self, key)
        return value

    def clear(self) -> None:
        """Take out every member."""
        for key in list(self):
            self.pop(key)


class Sequential(ListContainer):
    """Layers that run one after another. To name them, pass one OrderedDict.

    >>> nn.Sequential(nn.Linear(2, 4), nn.Tanh())
    Sequential(
      (0): Linear(in_features=2, out_features=4, bias=True)
      (1): Tanh()
    )
    """

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        if len(layers) == 1 and isinstance(layers[0], Mapping):
            for name, layer in layers[0].items():
                self.add_module(name, layer)
        else:
            self.extend(layers)

    def forward(self, input: Any) -> Any:
        """Hand each layer's output to the next."""
        for layer in self._tables["module"].values():
            input = layer(input)
        return input

    def _part(self, named: list[tuple[str, Any]]) -> Sequential:
        return Sequential(OrderedDict(named))


class ModuleList(ListContainer):
    """A list of layers that `parameters()` can see. Your own `forward` says how they run."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        self.extend(() if modules is None else modules)

    def _child_lines(self) -> list[str]:
        lines = []
        for text, run in groupby(enumerate(map(repr, self)), key=lambda pair: pair[1]):
            first, *others = (position for position, _ in run)
            label = f"({first}-{others[-1]}): {len(others) + 1} x" if others else f"({first}):"
            lines.append(f"{label} {text}")
        return lines


class ModuleDict(DictContainer):
    """A dict of layers that `parameters()` can see."""

    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        self.update(() if modules is None else modules)


class ParameterList(ListContainer):
    """A list of parameters that `parameters()` can see."""

    _kind = "parameter"

    def __init__(self, values: Iterable[Tensor] | None = None) -> None:
        super().__init__()
        self.extend(() if values is None else values)


class ParameterDict(DictContainer):
    """A dict of parameters that `parameters()` can see. As in PyTorch, a plain dict is sorted."""

    _kind = "parameter"

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self.update(() if parameters is None else parameters)

    def update(self, values: Any) -> None:
        """Add the entries of a dict, or of a list of pairs."""
        super().update(sorted(values.items()) if type(values) is dict else values)
