"""Adam and AdamW: momentum, and a step size for each weight."""

import math
from typing import Any

import numpy as np

from ..autograd import Array
from .groups import Group, with_hints
from .optimizer import Optimizer, Params, State
from .terms import count_step, descend_scaled, running_mean, running_mean_square, with_weight_decay


class Adam(Optimizer):
    """Step against the mean gradient, divided by the gradient's typical size.

        m = beta1 * m + (1 - beta1) * g
        v = beta2 * v + (1 - beta2) * g ** 2
        w = w - lr * (m / (1 - beta1 ** t)) / (sqrt(v / (1 - beta2 ** t)) + eps)

    m and v start at 0, and the divisions by 1 - beta ** t make up for that in the early steps t.
    With `amsgrad`, the largest v so far stands in the last line.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        decoupled_weight_decay: bool = False,
        **hints: Any,
    ) -> None:
        settings = {
            "lr": lr,
            "betas": tuple(betas),
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, settings | with_hints(hints, "capturable", "fused"))

    def update(self, weight: Array, gradient: Array, state: State, group: Group) -> Array:
        lr, eps = float(group["lr"]), float(group["eps"])
        beta1, beta2 = map(float, group["betas"])
        if not group["decoupled_weight_decay"]:
            gradient = with_weight_decay(gradient, weight, group)
        elif group["weight_decay"]:
            weight = (1 - lr * float(group["weight_decay"])) * weight

        t = count_step(state)
        m = state["exp_avg"] = running_mean(state.get("exp_avg", 0), gradient, beta1)
        v = state["exp_avg_sq"] = running_mean_square(state.get("exp_avg_sq", 0), gradient, beta2)
        if group["amsgrad"]:
            v = state["max_exp_avg_sq"] = np.maximum(state.get("max_exp_avg_sq", 0), v)

        # The two corrections are plain numbers, so they go into lr and eps and not into the arrays.
        root = math.sqrt(1 - beta2**t)
        return descend_scaled(weight, lr * root / (1 - beta1**t), m, v, eps * root)


class AdamW(Adam):
    """Adam, with weight decay kept out of the gradient: w = (1 - lr * weight_decay) * w."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, amsgrad, decoupled_weight_decay=True, **options
        )
