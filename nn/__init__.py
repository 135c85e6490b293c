"""Neural networks: modules, layers and losses, under PyTorch's names."""

from . import functional, init
from .containers import ModuleDict, ModuleList, ParameterDict, ParameterList, Sequential
from .layers.activations import (
    ELU,
    GELU,
    GLU,
    SELU,
    Hardsigmoid,
    Hardswish,
    Hardtanh,
    Identity,
    LeakyReLU,
    LogSigmoid,
    LogSoftmax,
    Mish,
    PReLU,
    ReLU,
    ReLU6,
    Sigmoid,
    SiLU,
    Softmax,
    Softplus,
    Softsign,
    Tanh,
)
from .layers.linear import MLP, Linear, Perceptron
from .module import Module
from .parameter import Buffer, Parameter

# fmt: off
__all__ = [
    "Buffer", "ELU", "GELU", "GLU", "Hardsigmoid", "Hardswish", "Hardtanh", "Identity", "LeakyReLU",
    "Linear", "LogSigmoid", "LogSoftmax", "MLP", "Mish", "Module", "ModuleDict", "ModuleList",
    "PReLU", "Parameter", "ParameterDict", "ParameterList", "Perceptron", "ReLU", "ReLU6", "SELU",
    "Sequential", "SiLU", "Sigmoid", "Softmax", "Softplus", "Softsign", "Tanh", "functional",
    "init",
]
# fmt: on
