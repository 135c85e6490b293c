"""GELU: each entry times the chance that a standard normal draw lies below it."""

import math
from typing import Any

import numpy as np

from ...autograd.declaration import op
from ...autograd.errors import InputError
from ...autograd.graph import Array
from ...autograd.ops.elementary import erf
from ...autograd.tensor import Tensor


@op("gelu({a})", promote="float", fused=True)
def gaussian_linear(a: Array) -> Array:
    """Each entry times the normal distribution function at that entry."""
    return a * _distribution(a)


@gaussian_linear.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream * (_distribution(a) + a * _density(a))


def _distribution(a: Array) -> Array:
    return (1 + erf(a / math.sqrt(2))) / 2


def _density(a: Array) -> Array:
    return np.exp(a * a * -0.5) / math.sqrt(2 * math.pi)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """A smooth ReLU, usual in transformers. `approximate="tanh"` gives GPT-2's formula for it."""
    if approximate == "none":
        return gaussian_linear(input)
    if approximate == "tanh":
        return (
            input * (input * (1.5957691216057308 + 0.07135481627260025 * input * input)).sigmoid()
        )
    raise InputError(f"approximate is 'none' or 'tanh', not {approximate!r}.")
