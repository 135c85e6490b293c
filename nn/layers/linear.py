"""Fully connected layers: one layer, one neuron, and a stack of layers."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ...autograd import InputError, Tensor
from .. import init
from ..containers import Sequential
from ..functional.linear import linear
from ..module import Module
from ..parameter import Parameter, blank
from .activations import activation_named


class Linear(Module):
    """`x @ weight.T + bias`, where `weight` has shape (out_features, in_features)."""

    bias: Parameter

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.weight = blank(out_features, in_features, device=device, dtype=dtype)
        self.register_parameter("bias", blank(out_features, dtype=dtype) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new weights."""
        init.default_(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        """From (..., in_features) to (..., out_features)."""
        return linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        """The sizes."""
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"


class Perceptron(Linear):
    """One neuron: a weighted sum of its inputs, plus a bias, through an activation.

    >>> nn.Perceptron(2, activation="sigmoid")(cg.zeros(4, 2)).shape
    (4, 1)
    """

    def __init__(self, in_features: int, activation: str = "sigmoid", bias: bool = True) -> None:
        super().__init__(in_features, 1, bias)
        self.activation = activation_named(activation)

    def forward(self, input: Tensor) -> Tensor:
        """From (..., in_features) to (..., 1)."""
        return self.activation(super().forward(input))


class MLP(Sequential):
    """A multi-layer perceptron: linear layers with an activation between them, none at the end.

    `sizes` lists the number of inputs, then the width of each layer.

    >>> nn.MLP([2, 4, 1], activation="tanh")
    MLP(
      (0): Linear(in_features=2, out_features=4, bias=True)
      (1): Tanh()
      (2): Linear(in_features=4, out_features=1, bias=True)
    )
    """

    def __init__(self, sizes: Sequence[int], activation: str = "tanh", bias: bool = True) -> None:
        if not isinstance(sizes, Sequence) or len(sizes) < 2 or not isinstance(activation, str):
            raise InputError(
                "MLP takes one list of sizes, from the inputs to the outputs, and an activation's "
                'name: MLP([2, 4, 1], activation="tanh").'
            )
        layers: list[Module] = []
        for inputs, outputs in pairwise(sizes):
            layers += [Linear(inputs, outputs, bias), activation_named(activation)]
        super().__init__(*layers[:-1])
