"""What PyTorch computed in one of its backward passes."""

from collections import defaultdict
from typing import Any
from weakref import WeakValueDictionary

import torch

from ..autograd import Array, Node
from .tensors import to_array


class Pass:
    """The gradients of one pass, in the order in which they were computed. The first is its seed.

    Attributes:
        shares: for each step that has no formula, what it sent to each input.
        hooked: the nodes whose gradients went through a hook of the user's.
        is_ours: whether we ran it, and not the user.
        epsilon: the relative rounding error of the coarsest dtype in it.
    """

    def __init__(self, is_ours: bool = False) -> None:
        self.gradients: dict[Node, Array] = {}
        self.shares: dict[Any, dict[int, Array]] = defaultdict(dict)
        self.hooked: set[Node] = set()
        self.is_ours, self.epsilon = is_ours, 0.0

    def note(self, node: Node, gradient: torch.Tensor, hooked: bool) -> None:
        """Keep a copy of a node's whole gradient."""
        self.gradients[node] = to_array(gradient)[()]
        self.epsilon = max(self.epsilon, torch.finfo(gradient.dtype).eps)
        if hooked:
            self.hooked.add(node)

    @property
    def seeds(self) -> dict[Node, Array]:
        """Where the pass started, and with what gradient."""
        return dict([next(iter(self.gradients.items()))])

    @property
    def reached_leaves(self) -> bool:
        """True of a `backward()`. What `torch.autograd.grad` returns, only its caller sees."""
        return any(node.op is None for node in self.gradients)


_running: WeakValueDictionary[int, Pass] = WeakValueDictionary()


def running_pass(new: Pass | None = None) -> Pass:
    """The pass from which a hook is being called. If it is the first to ask, that is `new`."""
    return _running.setdefault(torch._C._current_graph_task_id(), new or Pass())
