"""Adam's forerunners. Each divides the gradient by a measure of how large it has been."""

from typing import Any

import numpy as np

from ..autograd import Array, InputError
from .groups import Group, with_hints
from .optimizer import Optimizer, Params, State
from .terms import (
    count_step,
    descend,
    descend_scaled,
    running_mean,
    running_mean_square,
    with_weight_decay,
)


class Adagrad(Optimizer):
    """Divide by the size of all gradients so far, so that the steps shrink.

    s = s + g ** 2
    w = w - lr / (1 + (t - 1) * lr_decay) * g / (sqrt(s) + eps)
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        *,
        maximize: bool = False,
        **hints: Any,
    ) -> None:
        if not initial_accumulator_value >= 0:
            raise InputError("initial_accumulator_value is a sum of squares: make it 0 or more.")
        settings = {
            "lr": lr,
            "lr_decay": lr_decay,
            "eps": eps,
            "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "maximize": maximize,
        }
        super().__init__(params, settings | with_hints(hints, "fused"))

    def update(self, weight: Array, gradient: Array, state: State, group: Group) -> Array:
        gradient = with_weight_decay(gradient, weight, group)
        lr = float(group["lr"] / (1 + (count_step(state) - 1) * group["lr_decay"]))
        total = gradient * gradient
        total += state.get("sum", float(group["initial_accumulator_value"]))
        state["sum"] = total
        return descend_scaled(weight, lr, gradient, total, float(group["eps"]))


class RMSprop(Optimizer):
    """Divide by the size of the recent gradients: their root mean square.

        v = alpha * v + (1 - alpha) * g ** 2
        w = w - lr * g / (sqrt(v) + eps)

    `centered` takes the squared mean gradient off v. `momentum` keeps a running sum of the steps.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        *,
        maximize: bool = False,
        **hints: Any,
    ) -> None:
        settings = {
            "lr": lr,
            "momentum": momentum,
            "alpha": alpha,
            "eps": eps,
            "centered": centered,
            "weight_decay": weight_decay,
            "maximize": maximize,
        }
        super().__init__(params, settings | with_hints(hints, "capturable"))

    def update(self, weight: Array, gradient: Array, state: State, group: Group) -> Array:
        lr, eps = float(group["lr"]), float(group["eps"])
        alpha, momentum = float(group["alpha"]), float(group["momentum"])
        gradient = with_weight_decay(gradient, weight, group)
        count_step(state)
        v = state["square_avg"] = running_mean_square(state.get("square_avg", 0), gradient, alpha)
        if group["centered"]:
            mean = state["grad_avg"] = running_mean(state.get("grad_avg", 0), gradient, alpha)
            v = v - mean * mean
        if not momentum:
            return descend_scaled(weight, lr, gradient, v, eps)
        velocity = momentum * state.get("momentum_buffer", 0) + gradient / (np.sqrt(v) + eps)
        state["momentum_buffer"] = velocity
        return descend(weight, lr, velocity)


class Adadelta(Optimizer):
    """RMSprop, times the size of the recent steps, so that a step has the units of the weight.

    v = rho * v + (1 - rho) * g ** 2
    d = sqrt((u + eps) / (v + eps)) * g
    u = rho * u + (1 - rho) * d ** 2
    w = w - lr * d
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        *,
        maximize: bool = False,
        **hints: Any,
    ) -> None:
        settings = {
            "lr": lr,
            "rho": rho,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
        }
        super().__init__(params, settings | with_hints(hints, "capturable"))

    def update(self, weight: Array, gradient: Array, state: State, group: Group) -> Array:
        rho, eps = float(group["rho"]), float(group["eps"])
        gradient = with_weight_decay(gradient, weight, group)
        count_step(state)
        v = state["square_avg"] = running_mean_square(state.get("square_avg", 0), gradient, rho)
        u = state.get("acc_delta", 0)
        delta = np.sqrt((u + eps) / (v + eps))
        delta *= gradient
        state["acc_delta"] = running_mean_square(u, delta, rho)
        return descend(weight, float(group["lr"]), delta)
