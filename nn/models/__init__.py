"""The networks of the lectures, from LeNet to ResNet, with random weights.

Where torchvision has the model, the parameters have its names, so weights saved from it load.
"""

from ...import_paths import stands_for_pytorch
from .inception import GoogLeNet, googlenet
from .plain import VGG, AlexNet, LeNet5, alexnet, lenet5, vgg16
from .resnet import CifarResNet, ResNet, resnet18, resnet20, resnet34, resnet50

__all__ = [
    "VGG",
    "AlexNet",
    "CifarResNet",
    "GoogLeNet",
    "LeNet5",
    "ResNet",
    "alexnet",
    "googlenet",
    "lenet5",
    "resnet18",
    "resnet20",
    "resnet34",
    "resnet50",
    "vgg16",
]

stands_for_pytorch(__name__)
