"""Pooling: one number for each window of an image. Its gradient goes back into that window."""

import numpy as np

from ..engine import op
from ..kernels import pooling as kernels
from ..kernels.taps import Pair, Slide
from ..support.arrays import Array
from .choices import gate, piecewise
from .shapes import Shape
from .windows import fold, unfold


@op("max_pool({x})", promote="float")
def max_pool2d(x: Array, *, size: Pair, slide: Slide) -> Array:
    """The largest entry of each window. The padding is -inf, so it never wins."""
    return unfold(x, size=size, slide=slide, fill=-np.inf).max(axis=(4, 5))


@max_pool2d.gradient("x")
def _(upstream: Array, x: Array, size: Pair, slide: Slide) -> Array:
    routed = gate(upstream[..., None, None], winners(x, size=size, slide=slide))
    return piecewise(fold(routed, image=x.shape[2:], slide=slide), x)


@op("winners({x})", promote="float", differentiable=False)
def winners(x: Array, *, size: Pair, slide: Slide) -> Array:
    """For each window, a mask of its largest entry. Of equal ones, the first wins."""
    windows = unfold(x, size=size, slide=slide, fill=-np.inf)
    entries = windows.reshape(*windows.shape[:4], size[0] * size[1])
    # Only the image's own entries compete, even where they are -inf like the padding.
    inside = unfold(np.ones((1, 1, *x.shape[2:]), bool), size=size, slide=slide)
    inside = inside.reshape(1, 1, *entries.shape[2:])
    largest = inside & ((entries == entries.max(axis=4, keepdims=True)) | np.isnan(entries))
    return (largest & (largest.cumsum(axis=4) == 1)).reshape(windows.shape)


@op("avg_pool({x})", promote="float")
def avg_pool2d(x: Array, *, size: Pair, slide: Slide) -> Array:
    """The mean of each window. The padding counts, as zeros."""
    return unfold(x, size=size, slide=slide).mean(axis=(4, 5))


@avg_pool2d.gradient("x")
def _(upstream: Array, x_shape: Shape, size: Pair, slide: Slide) -> Array:
    return spread(upstream / (size[0] * size[1]), image=x_shape[2:], size=size, slide=slide)


@op("spread({y})")
def spread(y: Array, *, image: Pair, size: Pair, slide: Slide) -> Array:
    """Each entry of y copied all over its window. Where windows overlap, they add up."""
    return fold(np.broadcast_to(y[..., None, None], (*y.shape, *size)), image=image, slide=slide)


@spread.gradient("y")
def _(upstream: Array, size: Pair, slide: Slide) -> Array:
    return avg_pool2d(upstream, size=size, slide=slide) * (size[0] * size[1])


max_pool2d.kernel(kernels.max_pool2d)
avg_pool2d.kernel(kernels.avg_pool2d)
spread.kernel(kernels.spread)
