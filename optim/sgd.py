"""Stochastic gradient descent, with momentum and weight decay."""

from typing import Any

from ..autograd import Array
from .groups import Group, with_hints
from .optimizer import Optimizer, Params, State
from .terms import descend, with_weight_decay


class SGD(Optimizer):
    """Step against the gradient g or, with momentum, against a running sum v of the gradients.

        v = momentum * v + (1 - dampening) * g        (at first, v = g)
        w = w - lr * v                                (Nesterov: w - lr * (g + momentum * v))

    >>> w = cg.tensor(1.0, requires_grad=True)
    >>> optimizer = cg.optim.SGD([w], lr=0.25)
    >>> (w**2).backward()
    >>> optimizer.step()
    >>> w.item()
    0.5
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        **hints: Any,
    ) -> None:
        settings = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
        }
        super().__init__(params, settings | with_hints(hints, "fused"))

    def update(self, weight: Array, gradient: Array, state: State, group: Group) -> Array:
        direction = gradient = with_weight_decay(gradient, weight, group)
        if momentum := float(group["momentum"]):
            if state.get("momentum_buffer") is None:
                velocity = gradient
            else:
                velocity = momentum * state["momentum_buffer"]
                dampening = float(group["dampening"])
                velocity += (1 - dampening) * gradient if dampening else gradient
            state["momentum_buffer"] = velocity
            direction = gradient + momentum * velocity if group["nesterov"] else velocity
        return descend(weight, float(group["lr"]), direction)
