"""A batch of images as one picture, as torchvision's `utils` makes it."""

import io
import math
import os
from pathlib import Path
from typing import Any

from ..autograd import InputError, ShapeError, Tensor, functions, no_grad
from ..files import write_atomically


@no_grad()
def make_grid(
    tensor: Tensor | list[Tensor],
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
) -> Tensor:
    """Images (N, C, H, W) side by side, `nrow` in each row. Gray images get three channels.

    `normalize` stretches `value_range` to run from 0 to 1. By default that is the range of the
    batch or, with `scale_each`, of each image.

    >>> cg.utils.make_grid(cg.zeros(6, 1, 8, 8), nrow=3).shape
    (3, 22, 32)
    """
    images = tensor if isinstance(tensor, Tensor) else functions.stack(tensor)
    if not 2 <= images.ndim <= 4 or not images.numel() or nrow < 1:
        raise ShapeError(
            f"a grid needs images (N, C, H, W) and nrow >= 1, not {images.shape} and {nrow}."
        )
    images = images[(None,) * (4 - images.ndim)]
    if images.shape[1] == 1:
        images = images.repeat(1, 3, 1, 1)
    if normalize:
        over = (1, 2, 3) if scale_each else (0, 1, 2, 3)
        ends = images.amin(over, keepdim=True), images.amax(over, keepdim=True)
        low, high = map(images.new_tensor, value_range) if value_range else ends
        images = (images.clamp(low, high) - low) / (high - low).clamp_min(1e-5)
    if len(images) == 1:
        return images[0]

    # Each image gets its border above and to the left, and blank images fill up the last row.
    columns = min(nrow, len(images))
    rows = math.ceil(len(images) / columns)
    borders = (padding, 0, padding, 0, 0, 0, 0, rows * columns - len(images))
    cells = functions.pad(images, borders, value=pad_value).unflatten(0, (rows, columns))
    grid = cells.permute(2, 0, 3, 1, 4).flatten(3, 4).flatten(1, 2)
    return functions.pad(grid, (0, padding, 0, padding), value=pad_value)


def save_image(
    tensor: Tensor | list[Tensor], fp: Any, format: str | None = None, **kwargs: Any
) -> None:
    """Write `make_grid(tensor, **kwargs)`, with values from 0 to 1, to a path or a file."""
    try:
        from PIL import Image
    except ImportError:
        raise ImportError("save_image needs Pillow. Install it: pip install pillow") from None

    is_path = isinstance(fp, str | os.PathLike)
    suffix = Path(fp if is_path else str(getattr(fp, "name", ""))).suffix.lower()
    if not (format := format or Image.registered_extensions().get(suffix)):
        raise InputError(f"cannot tell an image format from {fp}. End its name with .png.")
    pixels = (make_grid(tensor, **kwargs).detach() * 255.0 + 0.5).clamp(0, 255).byte()
    content = io.BytesIO()
    Image.fromarray(pixels.permute(1, 2, 0).numpy()).save(content, format)
    if is_path:
        write_atomically(fp, content.getvalue())
    else:
        fp.write(content.getvalue())
