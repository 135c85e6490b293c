"""Residual networks (He and others, 2015): each block learns only a change to its input."""

from collections.abc import Sequence

from ...autograd import Tensor, functions
from ..blocks import BasicBlock, Bottleneck
from ..containers import Sequential
from ..layers.activations import ReLU
from ..layers.convolution import Conv2d
from ..layers.linear import Linear
from ..layers.normalization import BatchNorm2d
from ..layers.pooling import AdaptiveAvgPool2d, MaxPool2d
from ..module import Module
from .weights import he_initialize, refuse_download

Block = type[BasicBlock] | type[Bottleneck]


class ResNet(Module):
    """A ResNet for images (N, 3, 224, 224): four stages, with `layers` blocks in each."""

    def __init__(self, block: Block, layers: Sequence[int], num_classes: int = 1000) -> None:
        super().__init__()
        grow = block.expansion
        self.conv1 = Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = BatchNorm2d(64)
        self.relu = ReLU()
        self.maxpool = MaxPool2d(3, stride=2, padding=1)
        self.layer1 = _stage(block, layers[0], 64, 64, stride=1)
        self.layer2 = _stage(block, layers[1], 64 * grow, 128, stride=2)
        self.layer3 = _stage(block, layers[2], 128 * grow, 256, stride=2)
        self.layer4 = _stage(block, layers[3], 256 * grow, 512, stride=2)
        self.avgpool = AdaptiveAvgPool2d((1, 1))
        self.fc = Linear(512 * grow, num_classes)
        he_initialize(self)

    def forward(self, x: Tensor) -> Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(self.avgpool(x).flatten(1))


class CifarResNet(Module):
    """The paper's ResNet for images (N, 3, 32, 32): three stages, and `6 * blocks + 2` layers."""

    def __init__(self, blocks: int, num_classes: int = 10) -> None:
        super().__init__()
        self.conv1 = Conv2d(3, 16, 3, padding=1, bias=False)
        self.bn1 = BatchNorm2d(16)
        self.relu = ReLU()
        self.layer1 = _stage(BasicBlock, blocks, 16, 16, stride=1)
        self.layer2 = _stage(BasicBlock, blocks, 16, 32, stride=2, downsample=HalveAndWiden())
        self.layer3 = _stage(BasicBlock, blocks, 32, 64, stride=2, downsample=HalveAndWiden())
        self.avgpool = AdaptiveAvgPool2d((1, 1))
        self.fc = Linear(64, num_classes)
        he_initialize(self)

    def forward(self, x: Tensor) -> Tensor:
        x = self.relu(self.bn1(self.conv1(x)))
        x = self.layer3(self.layer2(self.layer1(x)))
        return self.fc(self.avgpool(x).flatten(1))


class HalveAndWiden(Module):
    """A shortcut without parameters: every other row and column, and as many channels of zeros
    again, half on each side."""

    def forward(self, x: Tensor) -> Tensor:
        extra = x.shape[1] // 2
        return functions.pad(x[:, :, ::2, ::2], (0, 0, 0, 0, extra, extra))


def _stage(
    block: Block,
    depth: int,
    inplanes: int,
    planes: int,
    stride: int,
    downsample: Module | None = None,
) -> Sequential:
    """Blocks in a row. Only the first changes the shape."""
    first = block(inplanes, planes, stride, downsample)
    return Sequential(first, *(block(planes * block.expansion, planes) for _ in range(depth - 1)))


def resnet20(num_classes: int = 10) -> CifarResNet:
    """ResNet-20, for CIFAR-10: 269,722 parameters."""
    return CifarResNet(3, num_classes)


def resnet18(*, weights: None = None, pretrained: bool = False, num_classes: int = 1000) -> ResNet:
    """ResNet-18: 11,689,512 parameters."""
    refuse_download(weights, pretrained)
    return ResNet(BasicBlock, (2, 2, 2, 2), num_classes)


def resnet34(*, weights: None = None, pretrained: bool = False, num_classes: int = 1000) -> ResNet:
    """ResNet-34: 21,797,672 parameters."""
    refuse_download(weights, pretrained)
    return ResNet(BasicBlock, (3, 4, 6, 3), num_classes)


def resnet50(*, weights: None = None, pretrained: bool = False, num_classes: int = 1000) -> ResNet:
    """ResNet-50: 25,557,032 parameters."""
    refuse_download(weights, pretrained)
    return ResNet(Bottleneck, (3, 4, 6, 3), num_classes)
