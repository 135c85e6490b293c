"""The weights that a model starts with."""

from typing import Any

from ...autograd import InputError
from .. import init
from ..layers.convolution import Conv2d
from ..module import Module


def he_initialize(model: Module) -> None:
    """Draw each convolution's filters so that gradients keep their size through it and a ReLU."""
    for layer in model.modules():
        if isinstance(layer, Conv2d):
            init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
            if layer.bias is not None:
                init.zeros_(layer.bias)


def refuse_download(weights: Any, pretrained: bool) -> None:
    """torchvision's arguments for fetching weights get an error that says how to load them."""
    if weights is not None or pretrained:
        raise InputError(
            "the models here start with random weights, and download none. Fetch a safetensors "
            "file of trained ones, then call model.load_state_dict(chalkgrad.load(path))."
        )
