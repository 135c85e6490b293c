"""Pooling: one number for each window of an image. Its gradient goes back into that window."""

import numpy as np

from ...engine import op
from ...support.arrays import Array
from ..choices import gate
from ..shapes import Shape
from .windows import Pair, Slide, fold, unfold


@op("max_pool({x})", promote="float")
def max_pool2d(x: Array, *, size: Pair, slide: Slide) -> Array:
    """The largest entry of each window. The padding is -inf, so it never wins."""
    return unfold(x, size=size, slide=slide, fill=-np.inf).max(axis=(4, 5))


@max_pool2d.gradient("x")
def _(upstream: Array, x: Array, out: Array, size: Pair, slide: Slide) -> Array:
    return max_unpool2d(upstream, x, out, size=size, slide=slide)


@op("unpool({y}, {x})")
def max_unpool2d(y: Array, x: Array, maxima: Array, *, size: Pair, slide: Slide) -> Array:
    """Each entry of y, sent to the place in x that its window's maximum came from."""
    routed = np.where(winners(x, maxima, size=size, slide=slide), y[..., None, None], 0)
    return fold(routed, image=x.shape[2:], slide=slide)


@max_unpool2d.gradients
def _(upstream: Array, x: Array, maxima: Array, size: Pair, slide: Slide) -> tuple[Array, ...]:
    windows = unfold(upstream, size=size, slide=slide)
    dy = gate(windows, winners(x, maxima, size=size, slide=slide)).sum((4, 5))
    return dy, np.zeros_like(x), None  # a small change of x changes no winner


@op("winners({x})", promote="float", differentiable=False)
def winners(x: Array, maxima: Array, *, size: Pair, slide: Slide) -> Array:
    """For each window, a mask of the entry that is its maximum.

    As in PyTorch, the first of equal entries wins, and the last of several NaNs.
    """
    windows = unfold(x, size=size, slide=slide)
    inside = unfold(np.ones((1, 1, *x.shape[2:]), bool), size=size, slide=slide)  # not padding
    flat = (*maxima.shape, size[0] * size[1])
    largest = (inside & (windows == maxima[..., None, None])).reshape(flat)
    nans, places = np.isnan(windows).reshape(flat), np.arange(flat[-1])
    first = largest & (places == largest.argmax(axis=4, keepdims=True))
    last_nan = nans & (places[::-1] == nans[..., ::-1].argmax(axis=4, keepdims=True))
    return (first | last_nan).reshape(windows.shape)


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
