"""Every op, with its gradient rules. Each file has the ops of one kind."""

from . import (
    activations,
    arithmetic,
    choices,
    elementary,
    extremes,
    gather,
    images,
    linear,
    logic,
    losses,
    matrices,
    products,
    recurrent,
    reductions,
    shapes,
    softmax,
)

__all__ = [
    "activations",
    "arithmetic",
    "choices",
    "elementary",
    "extremes",
    "gather",
    "images",
    "linear",
    "logic",
    "losses",
    "matrices",
    "products",
    "recurrent",
    "reductions",
    "shapes",
    "softmax",
]
