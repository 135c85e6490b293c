"""Transforms that move pixels: resizing, cropping, padding, flipping and turning."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ...autograd import InputError, ShapeError, Tensor, functions, rng, tensor
from .images import ImageTransform


@dataclass
class Resize(ImageTransform):
    """Scale to (height, width) or, given one number, until the shorter side has that length."""

    size: Any
    _: KW_ONLY
    antialias: bool = True

    def forward(self, image: Tensor) -> Tensor:
        size, old = _pair(self.size), image.shape[-2:]
        if np.size(self.size) == 1:
            size = [size[0] * side // min(old) for side in old]
        return _resized(image, size, self.antialias)


@dataclass
class Pad(ImageTransform):
    """Add a border: one width, (left and right, top and bottom), or (left, top, right, bottom)."""

    padding: Any
    fill: float = 0
    padding_mode: str = "constant"

    def forward(self, image: Tensor) -> Tensor:
        if np.size(self.padding) not in (1, 2, 4) or np.ndim(self.fill):
            raise InputError("padding is one, two or four numbers, and fill is one number.")
        left, top, right, bottom = np.resize(self.padding, 4).tolist()
        if self.padding_mode == "constant":
            return functions.pad(image, (left, right, top, bottom), value=self.fill)
        if self.padding_mode not in ("edge", "reflect", "symmetric"):
            raise InputError(
                f"padding_mode is constant, edge, reflect or symmetric, not {self.padding_mode!r}."
            )
        mode: Any = self.padding_mode
        rows = np.pad(np.arange(image.shape[-2]), (top, bottom), mode)
        columns = np.pad(np.arange(image.shape[-1]), (left, right), mode)
        return image[..., rows[:, None], columns]


@dataclass
class CenterCrop(ImageTransform):
    """Cut out the middle. An image that is too small gets a black border first."""

    size: Any

    def forward(self, image: Tensor) -> Tensor:
        size = _pair(self.size)
        rows, columns = (max(new - old, 0) for new, old in zip(size, image.shape[-2:]))
        image = Pad((columns // 2, rows // 2, (columns + 1) // 2, (rows + 1) // 2))(image)
        return _cropped(
            image, [round((old - new) / 2) for new, old in zip(size, image.shape[-2:])], size
        )


@dataclass
class RandomCrop(ImageTransform):
    """Pad as `Pad` does, and cut out a piece at a random place."""

    size: Any
    padding: Any = None
    pad_if_needed: bool = False
    fill: float = 0
    padding_mode: str = "constant"

    def forward(self, image: Tensor) -> Tensor:
        size = _pair(self.size)
        if self.padding is not None:
            image = Pad(self.padding, self.fill, self.padding_mode)(image)
        rows, columns = (max(new - old, 0) for new, old in zip(size, image.shape[-2:]))
        if rows or columns:
            if not self.pad_if_needed:
                raise ShapeError(
                    f"cannot crop {size} out of {image.shape[-2:]}. Resize it first, or pass "
                    f"pad_if_needed=True."
                )
            image = Pad((columns, rows), self.fill, self.padding_mode)(image)
        return _cropped_anywhere(image, size)


@dataclass
class RandomResizedCrop(ImageTransform):
    """Cut out a random piece and resize it. `scale` bounds its part of the area, and `ratio` its
    width over its height."""

    size: Any
    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)
    _: KW_ONLY
    antialias: bool = True

    def forward(self, image: Tensor) -> Tensor:
        return _resized(self._piece(image), _pair(self.size), self.antialias)

    def _piece(self, image: Tensor) -> Tensor:
        (height, width), source = image.shape[-2:], rng.source()
        for _ in range(10):
            area = height * width * source.uniform(*self.scale)
            ratio = math.exp(source.uniform(*np.log(self.ratio)))
            rows, columns = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < rows <= height and 0 < columns <= width:
                return _cropped_anywhere(image, (rows, columns))
        # No draw has fitted: take the largest piece that has an allowed ratio.
        size = min(height, round(width / self.ratio[0])), min(width, round(height * self.ratio[1]))
        return _cropped(image, ((height - size[0]) // 2, (width - size[1]) // 2), size)


@dataclass
class RandomHorizontalFlip(ImageTransform):
    """Swap left and right, with the probability `p`."""

    p: float = 0.5

    def forward(self, image: Tensor) -> Tensor:
        return image.flip(-1) if rng.source().random() < self.p else image


@dataclass
class RandomVerticalFlip(ImageTransform):
    """Swap top and bottom, with the probability `p`."""

    p: float = 0.5

    def forward(self, image: Tensor) -> Tensor:
        return image.flip(-2) if rng.source().random() < self.p else image


@dataclass
class RandomRotation(ImageTransform):
    """Turn to the left by a random angle, within (least, most) degrees or within ±degrees."""

    degrees: Any
    _: KW_ONLY
    fill: float = 0

    def forward(self, image: Tensor) -> Tensor:
        bounds = self.degrees if np.ndim(self.degrees) else (-self.degrees, self.degrees)
        angle, (height, width) = math.radians(rng.source().uniform(*bounds)), image.shape[-2:]
        # Each new pixel is the nearest old one. A product of complex numbers turns the places.
        y, x = np.indices((height, width))
        centre = complex(width - 1, height - 1) / 2
        places = np.round((x + 1j * y - centre) * np.exp(1j * angle) + centre)
        rows, columns = places.imag.clip(-1, height), places.real.clip(-1, width)
        return Pad(1, self.fill)(image)[..., rows.astype(int) + 1, columns.astype(int) + 1]


def _pair(size: Any) -> list[int]:
    if np.size(size) not in (1, 2) or np.asarray(size).dtype.kind not in "iu" or np.min(size) < 1:
        raise InputError(f"a size is a whole number above 0, or (height, width), not {size!r}.")
    return np.resize(size, 2).tolist()


def _cropped(image: Tensor, corner: Any, size: Any) -> Tensor:
    return image.narrow(-2, corner[0], size[0]).narrow(-1, corner[1], size[1])


def _cropped_anywhere(image: Tensor, size: Any) -> Tensor:
    corner = rng.source().integers(np.subtract(image.shape[-2:], size), endpoint=True)
    return _cropped(image, corner.tolist(), size)


def _resized(image: Tensor, size: Any, antialias: bool) -> Tensor:
    """One matrix blends the rows, and another the columns."""
    rows, columns = (_blending(old, new, antialias) for old, new in zip(image.shape[-2:], size))
    if image.is_floating_point():
        return tensor(rows, image.dtype) @ image @ tensor(columns.T, image.dtype)
    # For the very bytes that Pillow gives: weights of 22 bits, and rounding after each product.
    rows, columns = (np.round(weights * 2**22) / 2**22 for weights in (rows, columns))
    pixels = np.floor(image.array @ columns.T + 0.5)
    return tensor(np.floor(rows @ pixels + 0.5), image.dtype)


@lru_cache(16)
def _blending(old: int, new: int, antialias: bool) -> np.ndarray:
    """How much each old pixel counts in each new one: less, the further away it is."""
    reach = max(old / new, 1) if antialias else 1
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    weights = np.maximum(1 - abs(np.arange(old) - centres) / reach, 0)
    return weights / weights.sum(1, keepdims=True)
