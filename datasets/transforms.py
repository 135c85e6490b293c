"""The transforms from torchvision that a first MNIST program uses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..autograd import DTypeError, InputError, ShapeError, Tensor, tensor, wrap
from .examples import as_floats


@dataclass
class Compose:
    """Several transforms, one after the other."""

    transforms: Sequence[Callable[[Any], Any]]

    def __call__(self, image: Any) -> Any:
        for transform in self.transforms:
            image = transform(image)
        return image


@dataclass
class Lambda:
    """A function as a transform."""

    lambd: Callable[[Any], Any]

    def __call__(self, image: Any) -> Any:
        return self.lambd(image)


@dataclass
class ToTensor:
    """An image (H, W) or (H, W, C) as a tensor (C, H, W). Bytes become floats from 0 to 1."""

    def __call__(self, image: Any) -> Tensor:
        if isinstance(image, Tensor):
            raise DTypeError("this image is a tensor already. Leave ToTensor() out.")
        pixels = np.asarray(image)
        if pixels.ndim not in (2, 3):
            raise ShapeError(f"ToTensor takes one image, (H, W) or (H, W, C), not {pixels.shape}.")
        pixels = np.atleast_3d(pixels).transpose(2, 0, 1)
        return as_floats(pixels, largest=255) if pixels.dtype == np.uint8 else tensor(pixels)


class Normalize:
    """(image - mean) / std, with a mean and a standard deviation for each channel."""

    def __init__(self, mean: float | Sequence[float], std: float | Sequence[float]) -> None:
        self.mean, self.std = (np.reshape(values, (-1, 1, 1)) for values in (mean, std))
        if not self.std.all():
            raise InputError("Normalize divides by std, so it cannot be 0.")

    def __call__(self, image: Tensor) -> Tensor:
        if not (isinstance(image, Tensor) and image.is_floating_point()):
            raise DTypeError("Normalize takes a tensor of floats. Put ToTensor() before it.")
        channels = max(len(self.mean), len(self.std))
        if image.ndim < 3 or channels not in (1, image.shape[-3]):
            raise ShapeError(
                f"Normalize has numbers for images ({channels}, H, W), but got {image.shape}. "
                "Give it one mean and one std for each channel."
            )
        return (image - wrap(self.mean.astype(image.dtype))) / wrap(self.std.astype(image.dtype))
