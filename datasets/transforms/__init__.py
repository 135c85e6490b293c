"""The transforms from torchvision that courses use, to prepare images and to vary them."""

from ...import_paths import stands_for_pytorch
from .geometry import (
    CenterCrop,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomRotation,
    RandomVerticalFlip,
    Resize,
)
from .values import Compose, Grayscale, Lambda, Normalize, ToTensor

# fmt: off
__all__ = [
    "CenterCrop", "Compose", "Grayscale", "Lambda", "Normalize", "Pad", "RandomCrop",
    "RandomHorizontalFlip", "RandomResizedCrop", "RandomRotation", "RandomVerticalFlip", "Resize",
    "ToTensor",
]
# fmt: on

stands_for_pytorch(__name__)
