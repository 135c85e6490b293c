"""An image is a tensor (..., C, H, W) or, before `ToTensor`, an array (H, W) or (H, W, C)."""

from typing import Any

import numpy as np

from ...autograd import DTypeError, ShapeError, Tensor, tensor


def channels_first(image: Any) -> np.ndarray:
    """An array, or a PIL image, as an array (C, H, W)."""
    pixels = np.asarray(image)
    if pixels.ndim not in (2, 3):
        raise ShapeError(f"a transform takes one image, (H, W) or (H, W, C), not {pixels.shape}.")
    return np.atleast_3d(pixels).transpose(2, 0, 1)


class ImageTransform:
    """A transform that is written for tensors, and takes an array too."""

    def forward(self, image: Tensor) -> Tensor:
        """The changed image."""
        raise NotImplementedError

    def __call__(self, image: Any) -> Any:
        if isinstance(image, Tensor):
            if image.ndim < 2:
                raise ShapeError(f"an image has a height and a width, unlike {image.shape}.")
            return self.forward(image)
        if getattr(image, "mode", None) == "P":  # blending those would give other colours
            raise DTypeError('this image holds places in a palette. Call .convert("RGB") first.')
        pixels = self.forward(tensor(channels_first(image))).numpy()
        return pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0)
