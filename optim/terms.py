"""The terms that the update formulas share.

Each makes one new array and then works in it, with `*=` and `+=`. On a large layer that is
quicker than a new array for every operation. Settings go through `float`, since a NumPy float64
from a schedule would turn float32 weights into float64.
"""

import numpy as np

from ..autograd import Array, get_default_dtype
from .groups import Group
from .optimizer import State


def descend(weight: Array, rate: float, direction: Array) -> Array:
    """weight - rate * direction"""
    moved = -rate * direction
    moved += weight
    return moved


def descend_scaled(
    weight: Array, rate: float, direction: Array, square: Array, eps: float
) -> Array:
    """weight - rate * direction / (sqrt(square) + eps)"""
    moved = np.sqrt(square)
    moved += eps
    moved = np.divide(direction, moved, out=moved if moved.ndim else None)
    moved *= -rate
    moved += weight
    return moved


def with_weight_decay(gradient: Array, weight: Array, group: Group) -> Array:
    """gradient + weight_decay * weight: as if the loss included weight_decay / 2 * weight ** 2."""
    if not group["weight_decay"]:
        return gradient
    total = float(group["weight_decay"]) * weight
    total += gradient
    return total


def running_mean(mean: Array, value: Array, decay: float) -> Array:
    """decay * mean + (1 - decay) * value"""
    if decay < 0.5:  # to factor out a small number could overflow
        return decay * mean + (1 - decay) * value
    updated = value * ((1 - decay) / decay)  # decay is factored out, to spare a second array
    updated += mean
    updated *= decay
    return updated


def running_mean_square(mean: Array, value: Array, decay: float) -> Array:
    """decay * mean + (1 - decay) * value ** 2"""
    updated = np.square(value)
    if decay < 0.5:
        return running_mean(mean, updated, decay)
    updated *= (1 - decay) / decay  # the same, in the array that the square has made
    updated += mean
    updated *= decay
    return updated


def count_step(state: State) -> float:
    """Which of this parameter's steps this is, from 1. One that had no gradient falls behind."""
    step = float(state.get("step", 0)) + 1
    state["step"] = get_default_dtype().type(step)
    return step
