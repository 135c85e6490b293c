"""Layers and losses as plain functions, which are handed their weights. Import it as `F`."""

from ...autograd.functions import pad
from .activations import (
    elu,
    glu,
    hardsigmoid,
    hardswish,
    hardtanh,
    leaky_relu,
    log_softmax,
    logsigmoid,
    mish,
    prelu,
    relu,
    relu6,
    selu,
    sigmoid,
    silu,
    softmax,
    softplus,
    softsign,
    tanh,
)
from .classification import cross_entropy, multi_margin_loss, nll_loss, one_hot
from .gelu import gelu
from .linear import linear

# fmt: off
__all__ = [
    "cross_entropy", "elu", "gelu", "glu", "hardsigmoid", "hardswish", "hardtanh", "leaky_relu",
    "linear", "log_softmax", "logsigmoid", "mish", "multi_margin_loss", "nll_loss", "one_hot",
    "pad", "prelu", "relu", "relu6", "selu", "sigmoid", "silu", "softmax", "softplus", "softsign",
    "tanh",
]
# fmt: on
