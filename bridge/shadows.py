"""Where the node that stands for a PyTorch tensor is kept.

A result's node is filed under PyTorch's own edge: its `grad_fn`, and which output of that it is.
An in-place op gives a tensor a new edge, and `detach` takes the edge away, so the right node is
always found. It also lives just as long as PyTorch's graph does. Nothing that is filed may refer
back to a `grad_fn`: Python could not free such a circle.
"""

import weakref
from typing import Any

import numpy as np
import torch
from torch.utils.weak import WeakIdKeyDictionary

from ..autograd import Array, Node, Tensor, wrap
from .passes import Pass, running_pass
from .tensors import is_plain, to_array

Edge = tuple[Any, int]

_KEY = "chalkgrad"
_edgeless = WeakIdKeyDictionary()  # the shadows of leaves and constants, by tensor


class Shadow:
    """Our node for one PyTorch tensor, as it was at one time."""

    def __init__(self, tensor: torch.Tensor, node: Node) -> None:
        self.node, self.tensor, self.version = node, weakref.ref(tensor), version(tensor)
        self.hooked = False  # whether the user was seen to put a hook on it
        self.last_pass: Pass | None = None
        self._value: Any = lambda: None

    def now(self, tensor: torch.Tensor) -> Tensor:
        """Our Tensor with the present value. A weight that is used often is kept only once."""
        value, known = to_array(tensor), self._value()
        if known is not None and known.dtype == value.dtype and np.array_equal(known, value):
            value = known
        self._value = weakref.ref(value)
        return wrap(value if value.ndim else value[()], self.node)

    def see(self, gradient: torch.Tensor | None, during: Pass) -> None:
        """Note the gradient that PyTorch has computed for this tensor."""
        if gradient is None:
            return
        hooked = self.hooked or bool(getattr(self.tensor(), "_backward_hooks", None))
        during.note(self.node, gradient, hooked)
        if self.node.op and not during.is_ours:
            self.last_pass = during


def version(tensor: torch.Tensor) -> int:
    """How often the tensor has been written."""
    return 0 if tensor.is_inference() else tensor._version


def edge_of(tensor: torch.Tensor) -> Edge:
    """The place in PyTorch's graph to which the gradient of a result goes."""
    return tensor.grad_fn, tensor.output_nr


def filed_under(grad_fn: Any) -> dict[int, Shadow]:
    """The shadows of a grad_fn's outputs, by number."""
    return grad_fn.metadata.setdefault(_KEY, {})


def find(tensor: torch.Tensor) -> Shadow | None:
    """The tensor's shadow, if it has one that still holds."""
    if tensor.grad_fn:
        return filed_under(tensor.grad_fn).get(tensor.output_nr)
    shadow = _edgeless.get(tensor)
    if shadow is None or shadow.node.requires_grad != tensor.requires_grad:
        return None
    # A parameter stays itself when it is updated. A constant that is written is a new one.
    return shadow if tensor.requires_grad or shadow.version == version(tensor) else None


def node_of(tensor: torch.Tensor) -> Node | None:
    """The node that stands for a tensor, if one does."""
    shadow = find(tensor) if is_plain(tensor) else None
    return shadow and shadow.node


def birthplace(tensor: torch.Tensor) -> Node | None:
    """A node that tells where the tensor was made, if that was before it had a gradient."""
    shadow = _edgeless.get(tensor)
    return shadow and shadow.node


def file(tensor: torch.Tensor, node: Node) -> Shadow:
    """Let `node` stand for the tensor from now on."""
    shadow = Shadow(tensor, node)
    if tensor.grad_fn:
        listen(edge_of(tensor), shadow)
    else:
        _edgeless[tensor] = shadow
    return shadow


def listen(edge: Edge, shadow: Shadow) -> None:
    """File the shadow under an edge, and show it each gradient that arrives there."""
    grad_fn, number = edge
    if filed_under(grad_fn).get(number) is not shadow:
        filed_under(grad_fn)[number] = shadow
        grad_fn.register_prehook(lambda gradients: shadow.see(gradients[number], running_pass()))


def value_of(tensor: torch.Tensor) -> Array:
    """The tensor's numbers as the engine holds them: an array or, with no dimensions, a scalar."""
    value = to_array(tensor)
    return value if value.ndim else value[()]
