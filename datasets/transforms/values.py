"""Transforms that change an image's values, and those that join other transforms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...autograd import DTypeError, InputError, ShapeError, Tensor, tensor, wrap
from ..examples import as_floats
from .images import ImageTransform, channels_first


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
        pixels = channels_first(image)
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


@dataclass
class Grayscale(ImageTransform):
    """The brightness of each pixel, in one channel or in three equal ones."""

    num_output_channels: int = 1

    def forward(self, image: Tensor) -> Tensor:
        if image.ndim < 3 or image.shape[-3] not in (1, 3):
            raise ShapeError(f"Grayscale takes 1 or 3 channels, not an image {image.shape}.")
        if image.shape[-3] == 3:
            red, green, blue = image.split(1, -3)
            if image.is_floating_point():
                image = 0.2989 * red + 0.587 * green + 0.114 * blue
            else:  # the same in whole numbers, as Pillow does it
                total = 19595 * red.long() + 38470 * green.long() + 7471 * blue.long()
                image = ((total + 2**15) // 2**16).to(image.dtype)
        return image.repeat_interleave(self.num_output_channels, -3)
