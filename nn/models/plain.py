"""Networks that are one chain: convolutions and pools find features, then an MLP classifies."""

from collections.abc import Sequence
from typing import Any

from ...autograd import Tensor
from .. import init
from ..containers import Sequential
from ..layers.activations import ReLU
from ..layers.convolution import Conv2d
from ..layers.dropout import Dropout
from ..layers.linear import Linear
from ..layers.pooling import AdaptiveAvgPool2d, MaxPool2d
from ..module import Module
from .weights import he_initialize, refuse_download


class LeNet5(Module):
    """LeCun and others, 1998, for images (N, 1, 28, 28); here with ReLU and max pooling."""

    def __init__(self, num_classes: int = 10) -> None:
        super().__init__()
        self.features = Sequential(
            *(Conv2d(1, 6, 5, padding=2), ReLU(), MaxPool2d(2)),  # to (6, 14, 14)
            *(Conv2d(6, 16, 5), ReLU(), MaxPool2d(2)),  # to (16, 5, 5)
        )
        self.classifier = Sequential(
            Linear(16 * 5 * 5, 120), ReLU(), Linear(120, 84), ReLU(), Linear(84, num_classes)
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(self.features(x).flatten(1))


class AlexNet(Module):
    """Krizhevsky and others, 2012, for images (N, 3, 224, 224); with torchvision's widths."""

    def __init__(self, num_classes: int = 1000, dropout: float = 0.5) -> None:
        super().__init__()
        self.features = Sequential(
            *(Conv2d(3, 64, 11, stride=4, padding=2), ReLU(), MaxPool2d(3, stride=2)),
            *(Conv2d(64, 192, 5, padding=2), ReLU(), MaxPool2d(3, stride=2)),
            *(Conv2d(192, 384, 3, padding=1), ReLU()),
            *(Conv2d(384, 256, 3, padding=1), ReLU()),
            *(Conv2d(256, 256, 3, padding=1), ReLU(), MaxPool2d(3, stride=2)),
        )
        self.avgpool = AdaptiveAvgPool2d((6, 6))
        self.classifier = Sequential(
            *(Dropout(dropout), Linear(256 * 6 * 6, 4096), ReLU()),
            *(Dropout(dropout), Linear(4096, 4096), ReLU()),
            Linear(4096, num_classes),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(self.avgpool(self.features(x)).flatten(1))


class VGG(Module):
    """Simonyan and Zisserman, 2014, for images (N, 3, 224, 224): nothing but 3x3 convolutions.

    Args:
        depths: how many convolutions stand before each of the five pools.
    """

    def __init__(
        self, depths: Sequence[int], num_classes: int = 1000, dropout: float = 0.5
    ) -> None:
        super().__init__()
        layers, channels = [], 3
        for depth, width in zip(depths, (64, 128, 256, 512, 512), strict=True):
            for _ in range(depth):
                layers += [Conv2d(channels, width, 3, padding=1), ReLU()]
                channels = width
            layers.append(MaxPool2d(2))
        self.features = Sequential(*layers)
        self.avgpool = AdaptiveAvgPool2d((7, 7))
        self.classifier = Sequential(
            *(Linear(channels * 7 * 7, 4096), ReLU(), Dropout(dropout)),
            *(Linear(4096, 4096), ReLU(), Dropout(dropout)),
            Linear(4096, num_classes),
        )
        he_initialize(self)
        for layer in self.classifier:
            if isinstance(layer, Linear) and layer.bias is not None:
                init.normal_(layer.weight, std=0.01)
                init.zeros_(layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(self.avgpool(self.features(x)).flatten(1))


def lenet5(num_classes: int = 10) -> LeNet5:
    """LeNet-5: 61,706 parameters.

    >>> nn.models.lenet5()(cg.randn(4, 1, 28, 28)).shape
    (4, 10)
    """
    return LeNet5(num_classes)


def alexnet(*, weights: None = None, pretrained: bool = False, **settings: Any) -> AlexNet:
    """AlexNet: 61,100,840 parameters. The settings are `num_classes` and `dropout`."""
    refuse_download(weights, pretrained)
    return AlexNet(**settings)


def vgg16(*, weights: None = None, pretrained: bool = False, **settings: Any) -> VGG:
    """VGG-16: 138,357,544 parameters. The settings are `num_classes` and `dropout`."""
    refuse_download(weights, pretrained)
    return VGG((2, 2, 3, 3, 3), **settings)
