"""How a module knows its parameters, buffers and children: it watches what is assigned to it.

Each member is an ordinary attribute, so `self.weight` costs no more than any other lookup. It is
also entered in a table for its kind, which keeps the order that `parameters()` and others follow.
"""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from ..autograd import DTypeError, InputError, Tensor
from .parameter import Buffer, Parameter

Kind: TypeAlias = Literal["parameter", "buffer", "module"]


class Members:
    """The part of `Module` that keeps the tables."""

    _tables: dict[Kind, dict[str, Any]]

    def __init__(self) -> None:
        self._tables = {"parameter": {}, "buffer": {}, "module": {}}
        self._unsaved: set[str] = set()  # the buffers that `state_dict` leaves out

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """The same as assigning `param` to the attribute `name`. None reserves the name."""
        self._register("parameter", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add a tensor that is not trained, such as a running mean. `persistent` saves it."""
        self._register("buffer", name, tensor)
        self._unsaved = self._unsaved - {name} if persistent else self._unsaved | {name}

    def add_module(self, name: str, module: Members | None) -> None:
        """The same as assigning `module` to the attribute `name`."""
        self._register("module", name, module)

    register_module = add_module

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, Parameter):
            self._store("parameter", name, value)
        elif isinstance(value, Members):
            self._store("module", name, value)
        elif isinstance(value, Buffer):
            self.register_buffer(name, value, value.persistent)
        elif kind := self._kind_of(name):
            self._register(kind, name, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        for table in self._tables.values():
            table.pop(name, None)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        tables = {kind: dict(table) for kind, table in self._tables.items()}
        vars(twin).update(vars(self), _tables=tables)
        return twin

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def _kind_of(self, name: str) -> Kind | None:
        for kind, table in vars(self).get("_tables", {}).items():
            if name in table:
                return kind
        return None

    def _register(self, kind: Kind, name: str, value: Any) -> None:
        if not isinstance(name, str) or not name or "." in name:
            raise InputError(f"a {kind}'s name must be a string without dots, not {name!r}.")
        if hasattr(self, name) and self._kind_of(name) != kind:
            raise InputError(f"{type(self).__name__} already has an attribute {name!r}.")
        wanted, mend = _REQUIREMENTS[kind]
        if value is not None and not isinstance(value, wanted):
            raise DTypeError(f"the {kind} {name!r} cannot be a {type(value).__name__}. {mend}")
        self._store(kind, name, value)

    def _store(self, kind: Kind, name: str, value: Any) -> None:
        if "_tables" not in vars(self):
            raise AttributeError(
                f"cannot assign the {kind} {name!r} yet. Begin {type(self).__name__}.__init__ "
                "with super().__init__()."
            )
        if (before := self._kind_of(name)) and before != kind:
            del self._tables[before][name]
        self._tables[kind][name] = vars(self)[name] = value

    # Programs reach for PyTorch's own tables often enough, though their names are private.
    _parameters = property(lambda self: Table(self, "parameter"))
    _buffers = property(lambda self: Table(self, "buffer"))
    _modules = property(lambda self: Table(self, "module"))


_REQUIREMENTS: dict[Kind, tuple[type, str]] = {
    "parameter": (
        Parameter,
        "Wrap the tensor in nn.Parameter(...), or change the values with .copy_() under no_grad().",
    ),
    "buffer": (Tensor, "Wrap the data in tensor(...) first."),
    "module": (
        Members,
        "Pass a layer with its parentheses, nn.ReLU() and not nn.ReLU, and a list as *layers.",
    ),
}


class Table(MutableMapping[str, Any]):
    """One of a module's tables as a dict. Writing to it changes the attribute too."""

    def __init__(self, owner: Members, kind: Kind) -> None:
        self.owner, self.entries = owner, owner._tables[kind]
        self.kind: Kind = kind

    def __getitem__(self, name: str) -> Any:
        return self.entries[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.owner._store(self.kind, name, value)

    def __delitem__(self, name: str) -> None:
        del self.entries[name], vars(self.owner)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return repr(self.entries)
