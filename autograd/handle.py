"""The inside of a Tensor: a changeable handle on an array, and on the node that made it.

The engine knows Tensors only through this class. `tensor.py` adds all that users call.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .graph import Node, leaf
from .support.arrays import Array
from .support.errors import GradientError
from .support.modes import mode
from .support.provenance import named, user_frame

if TYPE_CHECKING:
    from .api.tensor import Tensor
    from .declaration import Op
    from .inplace.views import Alias


class Size(tuple[int, ...]):
    """A tensor's shape. It is a tuple, but `Tensor(x.shape)` must not take it for data."""

    __slots__ = ()

    def numel(self) -> int:
        """The number of entries in a tensor of this shape."""
        return math.prod(self)


class Handle:
    """An array, its node, and (only once it is viewed or written) the data that it shares."""

    __slots__ = ("_array", "_node", "_alias", "__weakref__")

    _array: Array
    _node: Node | None
    _alias: Alias | None

    @staticmethod
    def _wrap(array: Array, node: Node | None = None) -> Tensor:
        """A new Tensor around `array`, which nothing may write again."""
        raise NotImplementedError

    def _apply(self, op: Op, inputs: Sequence[Any], options: dict[str, Any], /) -> Tensor:
        """Run and record an op that has this tensor among its inputs."""
        raise NotImplementedError

    @property
    def array(self) -> Array:
        """The value itself, for the library's own code. Never write it, and never keep it."""
        if (alias := self._alias) and alias.version != alias.storage.version:
            alias.refresh(self)
        return self._array

    @property
    def node(self) -> Node:
        """This tensor's place in the graph. A tensor that no recorded op made is a leaf."""
        if (alias := self._alias) and alias.version != alias.storage.version:
            alias.refresh(self)
        if self._node is None:
            self._node = leaf()
        return self._node

    @property
    def requires_grad(self) -> bool:
        """Whether a gradient will flow back to this tensor."""
        if (alias := self._alias) and alias.version != alias.storage.version:
            alias.refresh(self)
        return self._node is not None and self._node.requires_grad

    @property
    def shape(self) -> Size:
        """The size along each dimension."""
        return Size(self._array.shape)

    @property
    def ndim(self) -> int:
        """The number of dimensions, which is 0 for a scalar."""
        return self._array.ndim

    @property
    def dtype(self) -> Any:
        """The kind of number that the tensor holds, as a NumPy dtype."""
        return self._array.dtype

    def _read(self) -> Array:
        """The value, for code that takes it out of the graph's sight. A trace notes that."""
        if mode.trace:
            mode.trace.reads.append(self._mark())
        return self.array

    def _export(self, taker: str) -> np.ndarray:
        """A copy for NumPy, through which no gradient could flow back."""
        if mode.recording and self.requires_grad:
            name = named(self, "x").name
            raise GradientError(
                f"{taker} would cut {name} off from its gradient. If you only want the numbers, "
                f"use {name}.detach(). To keep the gradient, use chalkgrad's functions."
            )
        return np.array(self._read(), order="C")

    def _mark(self) -> Node:
        """An entry for a trace, which ties this tensor to the line that the user is running."""
        return Node(None, (self.node,), (), {}, None, user_frame())
