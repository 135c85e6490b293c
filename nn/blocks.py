"""The blocks that deep convolutional networks are stacked from, with torchvision's names."""

from ..autograd import Tensor, functions
from .containers import Sequential
from .layers.activations import ReLU
from .layers.convolution import Conv2d
from .layers.normalization import BatchNorm2d
from .layers.pooling import MaxPool2d
from .module import Module


class BasicBlock(Module):
    """ResNet's block: `relu(F(x) + x)`, where F is two 3x3 convolutions.

    The sum hands its gradient unchanged to x, so the gradient survives any number of blocks.

    Args:
        downsample: what the shortcut does to x, to give it the shape of F(x). By default it is
            a 1x1 convolution where the shapes differ, and nothing where they agree.

    >>> nn.BasicBlock(16, 32, stride=2)(cg.randn(4, 16, 8, 8)).shape
    (4, 32, 4, 4)
    """

    expansion = 1  # the output has `planes * expansion` channels

    def __init__(
        self, inplanes: int, planes: int, stride: int = 1, downsample: Module | None = None
    ) -> None:
        super().__init__()
        # A bias would be of no use: batch normalization subtracts it again.
        self.conv1 = Conv2d(inplanes, planes, 3, stride, padding=1, bias=False)
        self.bn1 = BatchNorm2d(planes)
        self.relu = ReLU()
        self.conv2 = Conv2d(planes, planes, 3, padding=1, bias=False)
        self.bn2 = BatchNorm2d(planes)
        self.downsample = _shortcut(inplanes, planes, stride) if downsample is None else downsample

    def forward(self, x: Tensor) -> Tensor:
        out = self.relu(self.bn1(self.conv1(x)))
        out = self.bn2(self.conv2(out))
        return self.relu(out + (x if self.downsample is None else self.downsample(x)))


class Bottleneck(Module):
    """The block of the deeper ResNets: a 1x1 convolution down to `planes` channels, a 3x3 there,
    where it is cheap, and a 1x1 up to four times as many. The shortcut is as in `BasicBlock`."""

    expansion = 4

    def __init__(
        self, inplanes: int, planes: int, stride: int = 1, downsample: Module | None = None
    ) -> None:
        super().__init__()
        wide = planes * self.expansion
        self.conv1 = Conv2d(inplanes, planes, 1, bias=False)
        self.bn1 = BatchNorm2d(planes)
        self.conv2 = Conv2d(planes, planes, 3, stride, padding=1, bias=False)
        self.bn2 = BatchNorm2d(planes)
        self.conv3 = Conv2d(planes, wide, 1, bias=False)
        self.bn3 = BatchNorm2d(wide)
        self.relu = ReLU()
        self.downsample = _shortcut(inplanes, wide, stride) if downsample is None else downsample

    def forward(self, x: Tensor) -> Tensor:
        out = self.relu(self.bn1(self.conv1(x)))
        out = self.relu(self.bn2(self.conv2(out)))
        out = self.bn3(self.conv3(out))
        return self.relu(out + (x if self.downsample is None else self.downsample(x)))


def _shortcut(inputs: int, outputs: int, stride: int) -> Module | None:
    if stride == 1 and inputs == outputs:
        return None
    return Sequential(Conv2d(inputs, outputs, 1, stride, bias=False), BatchNorm2d(outputs))


class ConvUnit(Module):
    """A convolution, batch normalization and ReLU. At stride 1 it keeps the image's size."""

    def __init__(self, in_channels: int, out_channels: int, size: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = Conv2d(in_channels, out_channels, size, stride, padding=size // 2, bias=False)
        self.bn = BatchNorm2d(out_channels, eps=0.001)

    def forward(self, x: Tensor) -> Tensor:
        return functions.relu(self.bn(self.conv(x)))


class InceptionBlock(Module):
    """GoogLeNet's block: four branches look at the same input, and their channels are joined.

    Each argument is a number of channels. Those that end in "red" belong to 1x1 convolutions that
    reduce the channels before a costly larger one.

    Args:
        large_size: the third branch's window. The paper's is 5; torchvision's model has 3, and
            so do its published weights.

    >>> nn.InceptionBlock(192, 64, 96, 128, 16, 32, 32)(cg.randn(2, 192, 4, 4)).shape
    (2, 256, 4, 4)
    """

    def __init__(
        self,
        in_channels: int,
        ch1x1: int,
        ch3x3red: int,
        ch3x3: int,
        ch5x5red: int,
        ch5x5: int,
        pool_proj: int,
        *,
        large_size: int = 3,
    ) -> None:
        super().__init__()
        self.branch1 = ConvUnit(in_channels, ch1x1, 1)
        self.branch2 = Sequential(ConvUnit(in_channels, ch3x3red, 1), ConvUnit(ch3x3red, ch3x3, 3))
        self.branch3 = Sequential(
            ConvUnit(in_channels, ch5x5red, 1), ConvUnit(ch5x5red, ch5x5, large_size)
        )
        self.branch4 = Sequential(
            MaxPool2d(3, stride=1, padding=1, ceil_mode=True), ConvUnit(in_channels, pool_proj, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        return functions.cat(
            [self.branch1(x), self.branch2(x), self.branch3(x), self.branch4(x)], dim=1
        )
