"""One step of gradient descent, tried out: the user's tensors keep their values."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..autograd import Array, InputError, Node, history
from ..pytorch import loaded_torch
from ..reaching import reachable
from .either import OURS, known_node
from .numbers import norm
from .running import loss_of, run, sparing


@dataclass
class Descent:
    """What one step with the learning rate `lr` does to the parameters and to the loss."""

    lr: float
    gradients: dict[Node, Array]  # of each parameter
    updated: dict[Node, Array]  # each parameter's new value
    next_loss: Array
    next_values: dict[Node, Array]  # of each op, if the same ops ran again

    @property
    def steepness(self) -> float:
        """The sum of the squares of all the gradients. Times −lr, it predicts the loss's change."""
        size = norm([norm(gradient) for gradient in self.gradients.values()])
        return size * size


def check_rate(lr: Any, fn: Any) -> None:
    """Refuse an update that cannot be made."""
    if not isinstance(lr, Real) or isinstance(lr, bool) or not 0 <= float(lr) < math.inf:
        raise InputError(f"lr must be a number, 0 or more, such as 0.5, but it is {lr!r}.")
    if not callable(fn):  # the graph alone does not say which way an `if` would go next time
        raise InputError(
            "after the update the loss is computed again, so lr needs the function that computes "
            "it, and not its result. Pass that and its inputs, as in (loss_fn, x, y, lr=0.5)."
        )


def descend(
    fn: Callable[..., Any],
    inputs: Sequence[Any],
    gradients: Mapping[Node, Array],
    nodes: Sequence[Node],
    lr: float,
) -> Descent:
    """Move each leaf that has a gradient, run `fn` again, and put everything back."""
    gradients = {node: gradients[node] for node in nodes if not node.op and node in gradients}
    updated: dict[Node, Array] = {}
    with sparing(fn, inputs):
        for library in filter(None, (OURS, loaded_torch())):
            for tensor in reachable({"": [fn, inputs]}, library.Tensor).values():
                node = tensor.requires_grad and tensor.is_leaf and known_node(tensor)
                if node in gradients and node not in updated:
                    before = tensor.detach().numpy()
                    updated[node] = np.asarray(before - float(lr) * gradients[node], before.dtype)
                    tensor.data.copy_(library.tensor(updated[node]))
        if len(updated) < len(gradients):
            raise InputError(
                "the update cannot reach one of the tensors that have a gradient. Make it outside "
                "the function, and pass it as an input."
            )
        loss = loss_of(run(fn, *inputs).results)
        next_loss = np.array(loss.array).reshape(())
    old, new = ([x for x in graph if x.op] for graph in (nodes, history(loss.node)))
    same = [x.op for x in old] == [x.op for x in new]
    next_values = {before: after.values[-1] for before, after in zip(old, new) if same}
    updated = {node: updated[node][()] for node in gradients}
    return Descent(float(lr), gradients, updated, next_loss, next_values)
