"""What a Tensor has besides the engine's core: PyTorch's properties, and Python's protocols."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from ..engine import Node, Tensor, wrap
from ..graph import leaf
from ..inplace.storage import Alias, Storage, recall
from ..inplace.views import become, lend, share, share_with_numpy, twin
from ..inplace.writes import rebind
from ..ops.shapes import cast
from ..support.arrays import Array
from ..support.dtypes import get_default_dtype
from ..support.errors import DTypeError, GradientError, ShapeError
from ..support.modes import mode
from ..support.promotion import is_operand
from ..support.provenance import named, user_frame
from ..support.surface import Surface, extends
from .backward import backward
from .creation import fill_in
from .devices import CPU
from .functions import products
from .functions.arguments import as_axis
from .hooks import RemovableHandle, add_hook, retain_grad
from .methods import Methods
from .numpy_dispatch import call_numpy, on_arrays
from .printing import describe


class TensorMethods(Methods):
    """These become part of the engine's Tensor, at the end of this file."""

    _alias: Alias | None = None  # set once the tensor shares its data
    __getattr__ = recall

    def __init__(self: Any, *data: Any, device: Any = None) -> None:
        """PyTorch's older constructor: floats from a list or an array, or zeros of given sizes."""
        fill_in(self, data, get_default_dtype(), device)

    # Gradients

    def backward(
        self: Any,
        gradient: Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Any = None,
    ) -> None:
        """Add this tensor's gradient to the `.grad` of every leaf that it depends on.

        Args:
            gradient: the upstream gradient. It may be left out for a scalar.
            retain_graph: keep the graph whole, for another backward pass.
            create_graph: record the backward pass, so that the gradients can be differentiated.
            inputs: fill in the `.grad` of these tensors only.
        """
        backward(self, [gradient], retain_graph, create_graph, inputs=inputs)

    @property
    def grad(self) -> Any:
        """The gradient that backward passes have added up so far, or None.

        Leaves and small intermediates keep theirs; a large intermediate needs `retain_grad()`.
        """
        node = self.node
        if node.grad is not None and not isinstance(node.grad, Tensor):
            is_in_order = node.grad.flags.c_contiguous  # as PyTorch's is, whatever the rule gave
            node.grad = wrap(node.grad if is_in_order else np.ascontiguousarray(node.grad))
        return node.grad

    @grad.setter
    def grad(self, value: Tensor | None) -> None:
        if value is not None:
            if not isinstance(value, Tensor) or value.dtype != self.dtype:
                raise DTypeError(f"this .grad must be None or a tensor of {self.dtype}.")
            if value.shape != self.shape:
                raise ShapeError(f"{named(self, 'x')} cannot have a .grad of shape {value.shape}.")
        self.node.grad = value

    @grad.deleter
    def grad(self) -> None:
        self.node.grad = None

    @property
    def requires_grad(self) -> bool:
        """Whether a gradient will flow back to this tensor."""
        node = self._node
        return node is not None and node.requires_grad

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        self.requires_grad_(wanted)

    def requires_grad_(self: Any, requires_grad: bool = True) -> Tensor:
        """Start, or stop, collecting a gradient for this leaf."""
        if requires_grad and self.dtype.kind != "f":
            raise DTypeError(
                f"only floats can have a gradient, and this tensor holds {self.dtype}. Write 2.0 "
                "instead of 2, pass dtype=float32, or call .float() first."
            )
        if not self.is_leaf:
            if not requires_grad:
                raise GradientError("only a leaf can stop requiring a gradient. Use .detach().")
            return self
        if self._node is None or (self._node.op and requires_grad):  # an op: it was traced
            self._node = leaf(user_frame())
        self.node.requires_grad = bool(requires_grad)
        if requires_grad and self._alias:
            self._alias.base = None  # a view that becomes a leaf starts a history of its own
        return self

    @property
    def is_leaf(self) -> bool:
        """Whether a backward pass would stop here."""
        return not self.requires_grad or self.node.op is None

    @property
    def grad_fn(self) -> Node | None:
        """The node of the op that made this tensor, or None for a leaf."""
        return None if self.is_leaf else self.node

    def retain_grad(self: Any) -> None:
        """Keep this intermediate's gradient in `.grad`, however large it is."""
        retain_grad(self)

    def register_hook(self: Any, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Call `hook(gradient)` in each backward pass. A tensor that it returns is used instead."""
        return add_hook(self, hook)

    def detach_(self: Any) -> Tensor:
        """Forget how this tensor was made."""
        if self.requires_grad and self.is_leaf:  # it has no history, and keeps its .grad
            return self.requires_grad_(False)
        become(self, self.detach())
        return self

    @property
    def data(self: Any) -> Tensor:
        """The same data with no history. Writing to it changes this tensor, unrecorded."""
        return self.detach()

    @data.setter
    def data(self: Any, value: Tensor) -> None:
        if not isinstance(value, Tensor) or (self.requires_grad and value.dtype.kind != "f"):
            raise DTypeError(".data must be a tensor, and one of floats if it needs a gradient.")
        if mode.trace:
            mode.trace.hidden_writes.append(self._mark())
        share(self, value)

    @property
    def name(self) -> str | None:
        """What drawings call this tensor. Without one, they use its variable's name."""
        return self.node.name

    @name.setter
    def name(self, name: str | None) -> None:
        self.node.name = None if name is None else str(name)

    # Facts

    @property
    def ndim(self) -> int:
        """The number of dimensions, which is 0 for a scalar."""
        return self.array.ndim

    def size(self, dim: int | None = None) -> Any:
        """The shape, or the size of one dimension."""
        return self.shape if dim is None else self.shape[as_axis(dim, self.ndim)]

    def dim(self) -> int:
        """The number of dimensions."""
        return self.ndim

    def numel(self) -> int:
        """The number of entries."""
        return self.array.size

    def element_size(self) -> int:
        """The bytes that one entry takes."""
        return self.dtype.itemsize

    def is_floating_point(self) -> bool:
        """Whether the entries are floats."""
        return self.dtype.kind == "f"

    nelement, ndimension = numel, dim
    device = CPU
    is_cuda = False

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a scalar tensor has no length and no items. Use .item().")
        return self.shape[0]

    def __iter__(self: Any) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __reversed__(self: Any) -> Tensor:
        return self.flip(0)

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    # Leaving the graph

    def item(self) -> Any:
        """The only entry, as a Python number."""
        if self.array.size != 1:
            raise ShapeError(
                f"{named(self, 'this tensor')} is not one number. Reduce it with .sum(), .mean(), "
                ".any() or .all(), or list its entries with .tolist()."
            )
        return self._read().item()

    def tolist(self) -> Any:
        """The entries as nested lists of Python numbers."""
        return self._read().tolist()

    def numpy(self: Any, *, force: bool = False) -> np.ndarray:
        """A NumPy array that shares this tensor's memory. Detach first, or pass `force=True`."""
        tensor = self.detach() if force else self
        tensor._read(".numpy()")
        return share_with_numpy(tensor)

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = self._read("Turning it into a NumPy array")
        if copy or dtype is not None and dtype != array.dtype:
            return np.array(array, dtype, order="C")
        return share_with_numpy(self)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.dtype.kind == "f" or self.array.size != 1:
            raise TypeError("only a tensor of one integer can stand for an index or a count.")
        return int(self.item())

    def __repr__(self: Any) -> str:
        return describe(self)

    def __format__(self, spec: str) -> str:
        return format(self.array.item(), spec) if spec or not self.ndim else repr(self)

    # Operators and methods that are not plain functions of the tensor

    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> Tensor:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self.eq(other) if is_operand(other) else NotImplemented

    def __ne__(self, other: Any) -> Tensor:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self.ne(other) if is_operand(other) else NotImplemented

    def __pos__(self: Any) -> Tensor:
        return self

    def __rmatmul__(self: Any, other: Any) -> Tensor:
        return products.matmul(other, self)

    # NumPy's functions hand their work to our ops

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return call_numpy(function, args, kwargs)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        if method == "__call__":
            return call_numpy(ufunc, args, kwargs)
        return on_arrays(getattr(ufunc, method), f"np.{ufunc.__name__}.{method}", args, kwargs)

    # Copies keep the values and the gradient, and leave the graph behind

    def __getstate__(self: Any) -> dict[str, Any]:
        grad = None if self.grad is None else wrap(lend(self.grad))
        facts = {"requires_grad": self.requires_grad, "grad": grad, "name": self.name}
        self._read()  # a copy starts a new history, as a number read out would
        own = {name: value for name, value in vars(self).items() if name != "_alias"}
        return {"array": lend(self), **facts, **own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._node = None
        for attribute, value in state.items():
            setattr(self, attribute, value)

    def __copy__(self: Any) -> Tensor:
        copy = object.__new__(type(self))
        copy.__setstate__(self.__getstate__())
        share(copy, self)
        return copy

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Tensor:
        copy = memo[id(self)] = object.__new__(type(self))
        copy.__setstate__(deepcopy(self.__getstate__(), memo))
        if alias := self._alias:  # the copies of a view and of its base share their data too
            if id(alias.storage) not in memo:
                memo[id(alias.storage)] = Storage(alias.storage.lend(alias.storage.array))
            copy._alias = Alias(copy, memo[id(alias.storage)], alias.path)
        return copy

    # For the library's own code

    _lend: Any = lend
    _twin: Any = twin
    _rebind: Any = rebind

    def _cast(self, dtype: Any) -> Tensor:
        return cast(self, dtype=dtype)

    def _read(self, taker: str | None = None) -> Array:
        """The value, for code that takes it out of the graph's sight. A trace notes that.

        If a `taker` is named, it is refused where it would lose a gradient.
        """
        if taker and mode.recording and self.requires_grad:
            name = named(self, "x").name
            raise GradientError(
                f"{taker} would cut {name} off from its gradient. If you only want the numbers, "
                f"use {name}.detach(). To keep the gradient, use chalkgrad's functions."
            )
        if mode.trace:
            mode.trace.reads.append(self._mark())
        return self.array

    def _export(self, taker: str) -> np.ndarray:
        """A copy for NumPy, through which no gradient could flow back."""
        return np.array(self._read(taker), order="C")

    def _mark(self) -> Node:
        """An entry for a trace, which ties this tensor to the line that the user is running."""
        mark = leaf(user_frame())
        mark.parents = (self.node,)
        return mark


class NodeMethods:
    """What PyTorch's `grad_fn` has. These become part of the engine's Node."""

    @property
    def next_functions(self: Any) -> tuple[tuple[Node | None, int], ...]:
        """The parents that a gradient goes on to. Plain numbers come last, as in PyTorch."""
        parents = sorted(self.parents, key=lambda parent: parent is None)
        return tuple((node if node and node.requires_grad else None, 0) for node in parents)

    def __repr__(self: Any) -> str:
        return f"<{self.op.name.title().replace('_', '')}Backward>" if self.op else "<Leaf>"


extends(Node, NodeMethods)
extends(Surface, Methods)
extends(Surface, TensorMethods)
