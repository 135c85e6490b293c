"""GoogLeNet: a network that is wide as well as deep, and has almost no fully connected part."""

from typing import Any

from ...autograd import InputError, Tensor
from .. import init
from ..blocks import ConvUnit, InceptionBlock
from ..layers.convolution import Conv2d
from ..layers.dropout import Dropout
from ..layers.linear import Linear
from ..layers.pooling import AdaptiveAvgPool2d, MaxPool2d
from ..module import Module
from .weights import refuse_download


class GoogLeNet(Module):
    """Szegedy and others, 2014, for images (N, 3, 224, 224); without the auxiliary heads."""

    def __init__(self, num_classes: int = 1000, *, dropout: float = 0.2) -> None:
        super().__init__()
        self.conv1 = ConvUnit(3, 64, 7, stride=2)
        self.maxpool1 = MaxPool2d(3, stride=2, ceil_mode=True)
        self.conv2 = ConvUnit(64, 64, 1)
        self.conv3 = ConvUnit(64, 192, 3)
        self.maxpool2 = MaxPool2d(3, stride=2, ceil_mode=True)
        self.inception3a = InceptionBlock(192, 64, 96, 128, 16, 32, 32)
        self.inception3b = InceptionBlock(256, 128, 128, 192, 32, 96, 64)
        self.maxpool3 = MaxPool2d(3, stride=2, ceil_mode=True)
        self.inception4a = InceptionBlock(480, 192, 96, 208, 16, 48, 64)
        self.inception4b = InceptionBlock(512, 160, 112, 224, 24, 64, 64)
        self.inception4c = InceptionBlock(512, 128, 128, 256, 24, 64, 64)
        self.inception4d = InceptionBlock(512, 112, 144, 288, 32, 64, 64)
        self.inception4e = InceptionBlock(528, 256, 160, 320, 32, 128, 128)
        self.maxpool4 = MaxPool2d(2, stride=2, ceil_mode=True)
        self.inception5a = InceptionBlock(832, 256, 160, 320, 32, 128, 128)
        self.inception5b = InceptionBlock(832, 384, 192, 384, 48, 128, 128)
        self.avgpool = AdaptiveAvgPool2d((1, 1))
        self.dropout = Dropout(dropout)
        self.fc = Linear(1024, num_classes)
        for layer in self.modules():
            if isinstance(layer, Conv2d | Linear):
                init.normal_(layer.weight, std=0.01)

    def forward(self, x: Tensor) -> Tensor:
        x = self.maxpool1(self.conv1(x))
        x = self.maxpool2(self.conv3(self.conv2(x)))
        x = self.maxpool3(self.inception3b(self.inception3a(x)))
        x = self.inception4c(self.inception4b(self.inception4a(x)))
        x = self.maxpool4(self.inception4e(self.inception4d(x)))
        x = self.inception5b(self.inception5a(x))
        return self.fc(self.dropout(self.avgpool(x).flatten(1)))


def googlenet(
    *, weights: None = None, pretrained: bool = False, aux_logits: bool = False, **settings: Any
) -> GoogLeNet:
    """GoogLeNet: 6,624,904 parameters. The settings are `num_classes` and `dropout`."""
    refuse_download(weights, pretrained)
    if aux_logits:
        raise InputError("this GoogLeNet has no auxiliary heads: leave out aux_logits.")
    return GoogLeNet(**settings)
