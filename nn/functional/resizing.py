"""Resizing signals and images, by repeating entries or by blending neighbours."""

import math
from typing import Any

import numpy as np

from ...autograd import InputError, ShapeError, Tensor, functions, named, ops
from .windows import as_images, as_pair, as_slide, check_tensor, per_dimension, shaped_like

pad = functions.pad


def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
) -> Tensor:
    """Signals (N, C, L) or images (N, C, H, W), resized to `size` or by `scale_factor`.

    Args:
        mode: "nearest"; or "linear" for signals and "bilinear" for images.
        align_corners: when blending, line up the corner pixels' centres, not their outer edges.
        recompute_scale_factor: use `scale_factor` only to find the new size.

    >>> nn.functional.interpolate(cg.tensor([[[1.0, 2.0]]]), scale_factor=2)
    tensor([[[1., 1., 2., 2.]]])
    """
    check_tensor(input)
    dims = input.ndim - 2
    if dims not in (1, 2):
        raise ShapeError(f"interpolate takes (N, C, L) or (N, C, H, W), not {named(input, 'x')}.")
    modes = ["nearest", "linear" if dims == 1 else "bilinear"]
    if mode not in modes:
        raise InputError(f"for {named(input, 'input')} the mode is one of {modes}, not {mode!r}.")
    if mode == "nearest" and align_corners is not None:
        raise InputError('align_corners has no meaning for mode="nearest". Leave it out.')
    lengths = input.shape[2:]
    if 0 in lengths:
        raise ShapeError(f"there is nothing to resize in {named(input, 'input')}.")
    target, steps = _target(lengths, size, scale_factor)
    if recompute_scale_factor:
        target, steps = _target(lengths, target, None)

    whole_factors = all(m % n == 0 and n / m == step for n, m, step in zip(lengths, target, steps))
    if mode == "nearest" and whole_factors:
        factors = as_pair([m // n for n, m in zip(lengths, target)], dims, "scale_factor")
        image, slide = as_pair(target, dims, "size"), as_slide(2, stride=factors)
        larger = ops.images.pooling.spread(
            as_images(input, dims), image=image, size=factors, slide=slide
        )
        return shaped_like(larger, input, dims)
    for axis, count, step in reversed(list(zip((2, 3), target, steps))):
        if mode == "nearest":
            input = _nearest(input, axis, count, step)
        else:
            input = _blend(input, axis, count, step, bool(align_corners))
    return input


def _target(lengths: tuple[int, ...], size: Any, scale: Any) -> tuple[tuple[int, ...], list[float]]:
    """The new sizes, and for each the distance in the input from one new entry to the next."""
    if (size is None) == (scale is None):
        raise InputError("interpolate needs either size or scale_factor, and not both.")
    if scale is None:
        target = per_dimension(size, len(lengths), "size")
        return target, [n / m for n, m in zip(lengths, target)]
    scales = scale if isinstance(scale, tuple | list) else [scale] * len(lengths)
    target = tuple(math.floor(n * factor) for n, factor in zip(lengths, scales))
    if len(scales) != len(lengths) or min(target) < 1:
        raise InputError(f"cannot scale the sizes {lengths} by {scale}.")
    return target, [1 if m == n else 1 / factor for n, m, factor in zip(lengths, target, scales)]


def take(x: Tensor, axis: int, places: np.ndarray) -> Tensor:
    """The entries at these places along an axis. It is indexing, with a quicker gradient."""
    count = len(places)
    return ops.images.resampling.resample(
        x, np.arange(count), places, np.ones(count, x.dtype), axis=axis, length=count
    )


def _nearest(x: Tensor, axis: int, count: int, step: float) -> Tensor:
    # Single precision, as in PyTorch: it decides the places that fall on a pixel's very edge.
    places = np.arange(count, dtype=np.float32) * np.float32(step)
    return take(x, axis, np.minimum(places.astype(int), x.shape[axis] - 1))


def _blend(x: Tensor, axis: int, count: int, step: float, align_corners: bool) -> Tensor:
    """Each new entry as a mix of the old ones before and after its place."""
    targets, last = np.arange(count), x.shape[axis] - 1
    if align_corners:
        places = np.linspace(0, last, count)
    else:
        places = np.maximum((targets + 0.5) * step - 0.5, 0)
    x = x if x.is_floating_point() else x.float()
    before, beyond = places.astype(int), places % 1
    sources = np.minimum(np.concatenate([before, before + 1]), last)
    shares = np.concatenate([1 - beyond, beyond]).astype(x.dtype)
    return ops.images.resampling.resample(
        x, np.tile(targets, 2), sources, shares, axis=axis, length=count
    )
