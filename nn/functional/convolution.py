"""Convolutions, `unfold` and `fold` under PyTorch's names; the flipped `convolve` under NumPy's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from ...autograd import DTypeError, InputError, ShapeError, Tensor, as_tensor, named, ops
from ...autograd.ops.images.windows import Pair, Slide
from .windows import (
    as_images,
    as_pair,
    as_slide,
    check_window_fits,
    shaped_like,
    span,
    wrong_channels,
)

Sizes: TypeAlias = int | Sequence[int]  # one number for all the dimensions, or one for each


def convolve(u: Any, w: Any, mode: str = "full") -> Tensor:
    """The convolution of two vectors, `out[n] = sum(u[m] * w[n - m])`, as `numpy.convolve`.

    Args:
        mode: "full" keeps every overlap; "same", the middle, as long as the longer vector;
            "valid", only the places where one vector lies wholly within the other.

    >>> cg.convolve(cg.tensor([1.0, 2.0, 3.0]), cg.tensor([1.0, -1.0]))
    tensor([ 1.,  1.,  1., -3.])
    """
    u, w = as_tensor(u), as_tensor(w)
    if u.ndim > 1 or w.ndim > 1 or not u.numel() or not w.numel():
        raise ShapeError(
            f"convolve takes two vectors that are not empty, but got {named(u, 'u')} and "
            f"{named(w, 'w')}. For channels, batches or images, use conv1d or conv2d."
        )
    signal, taps = (u, w) if u.numel() >= w.numel() else (w, u)
    k = taps.numel()
    borders = {"full": (k - 1, k - 1), "same": (k // 2, (k - 1) // 2), "valid": (0, 0)}
    if mode not in borders:
        raise InputError(f"convolve's mode is one of {list(borders)}, not {mode!r}.")
    slide: Slide = {
        "stride": (1, 1),
        "padding": ((0, 0), borders[mode]),
        "dilation": (1, 1),
    }
    image, filters = (
        ops.shapes.reshape(signal, shape=(1, 1, 1, -1)),
        ops.shapes.reshape(ops.shapes.flip(taps), shape=(1, 1, 1, k)),
    )
    return ops.shapes.reshape(
        ops.images.convolution.conv2d(image, filters, None, slide=slide, groups=1), shape=(-1,)
    )


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """`conv2d` for signals (N, C, L) and filters (O, C / groups, k)."""
    return conv(1, input, weight, bias, stride, padding, dilation, groups)


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide filters (O, C / groups, kH, kW) over images (N, C, H, W). They are not flipped.

    Args:
        stride: the step from one window to the next.
        padding: the width of the border of zeros; or "same", to keep the size; or "valid", none.
        dilation: the step from one entry of a window to the next.
        groups: cut the channels into this many groups, each with filters of its own.

    >>> nn.functional.conv2d(cg.ones(1, 3, 7, 7), cg.ones(16, 3, 3, 3), stride=2).shape
    (1, 16, 3, 3)
    """
    return conv(2, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """`conv_transpose2d` for signals (N, C, L) and filters (C, O / groups, k)."""
    slide = as_slide(1, stride, padding, dilation)
    return conv_transpose(1, input, weight, bias, slide, output_padding, groups)


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The input gradient of `conv2d`, used as a layer: with a stride, it makes images larger.

    The filters are (C, O / groups, kH, kW). A strided convolution gives one output size for
    several input sizes, and `output_padding` says how far above the least of them to come back.
    """
    slide = as_slide(2, stride, padding, dilation)
    return conv_transpose(2, input, weight, bias, slide, output_padding, groups)


def conv(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes | str,
    dilation: Sizes,
    groups: int,
) -> Tensor:
    """`conv1d` or `conv2d`."""
    x, w = _operands(dims, input, weight, groups)
    if x.shape[1] != w.shape[1] * groups:
        raise wrong_channels(input, dims, w.shape[1] * groups, "this convolution")
    _check_bias(bias, w.shape[0])
    slide = conv_slide(dims, w.shape[2:], stride, padding, dilation)
    check_window_fits(input, dims, w.shape[2:], slide)
    return shaped_like(
        ops.images.convolution.conv2d(x, w, bias, slide=slide, groups=groups), input, dims
    )


def conv_slide(
    dims: int, size: Pair, stride: Sizes, padding: Sizes | str, dilation: Sizes
) -> Slide:
    """How a convolution's window moves. Its padding may be a word."""
    if not isinstance(padding, str):
        return as_slide(dims, stride, padding, dilation)
    slide = as_slide(dims, stride, 0, dilation)
    if padding not in ("same", "valid"):
        raise InputError(f'padding is a width, "same" or "valid", not {padding!r}.')
    if padding == "same":
        if slide["stride"] != (1, 1):
            raise InputError('padding="same" needs a stride of 1. Give the padding as a number.')
        reaches = map(span, size, slide["dilation"])
        slide["padding"] = tuple(((reach - 1) // 2, reach // 2) for reach in reaches)
    return slide


def conv_transpose(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    slide: Slide,
    output_padding: Sizes,
    groups: int,
) -> Tensor:
    """`conv_transpose1d` or `conv_transpose2d`."""
    y, w = _operands(dims, input, weight, groups)
    if y.shape[1] != w.shape[0]:
        raise wrong_channels(input, dims, w.shape[0], "this transposed convolution")
    _check_bias(bias, w.shape[1] * groups)
    if 0 in y.shape[2:]:
        raise ShapeError(f"there is nothing to convolve in {named(input, 'input')}.")
    extra = as_pair(output_padding, dims, "output_padding", least=0)
    if any(e >= max(s, d) for e, s, d in zip(extra, slide["stride"], slide["dilation"])):
        raise InputError(f"output_padding {output_padding} must be below the stride or dilation.")
    image = tuple(n + e for n, e in zip(least_image(y.shape[2:], w.shape[2:], slide), extra))
    if min(image) < 1:
        raise ShapeError(f"the padding leaves nothing of {named(input, 'input')}. Use less of it.")
    unused = [(0, e // s) for e, s in zip(extra, slide["stride"])]
    if unused != [(0, 0), (0, 0)]:  # windows that fit in the extra room, and stamp nothing
        y = ops.shapes.pad(y, widths=((0, 0), (0, 0), *unused))
    x = ops.images.convolution.conv2d_transpose(y, w, image=image, slide=slide, groups=groups)
    return shaped_like(
        x if bias is None else x + ops.shapes.reshape(bias, shape=(-1, 1, 1)), input, dims
    )


def least_image(windows: Pair, size: Pair, slide: Slide) -> Pair:
    """The smallest image that has room for this many rows and columns of windows."""
    axes = zip(windows, size, slide["stride"], slide["padding"], slide["dilation"])
    return tuple((n - 1) * step + span(k, gap) - sum(border) for n, k, step, border, gap in axes)


def _operands(dims: int, input: Tensor, weight: Tensor, groups: int) -> tuple[Tensor, Tensor]:
    """The input and the filters, each with four dimensions."""
    x = as_images(input, dims)
    if weight.ndim != dims + 2 or 0 in weight.shape:
        w = named(weight, "weight")
        raise ShapeError(
            f"the filters of a {dims}-D convolution have two dimensions of channels and then "
            f"{dims} for the window, but got {w}. For a single filter, use {w.name}[None, None]."
        )
    if groups < 1 or weight.shape[0] % groups:
        raise ShapeError(f"cannot cut {named(weight, 'weight')} into {groups} equal groups.")
    if x.dtype.kind != "f" and weight.dtype.kind == "f":
        name = named(input, "input").name
        scale = " / 255, if these are pixels" if x.dtype == "uint8" else ""
        raise DTypeError(
            f"{name} holds {x.dtype}, and the filters floats. Use {name}.float(){scale}."
        )
    return x, as_images(weight, dims)


def _check_bias(bias: Tensor | None, channels: int) -> None:
    if bias is not None and bias.shape != (channels,):
        raise ShapeError(
            f"{named(bias, 'bias')} must have one entry for each output channel: ({channels},)."
        )


def unfold(
    input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """Each window of images (N, C, H, W) as a column: (N, C * kH * kW, windows). Also "im2col"."""
    images = as_images(input, 2)
    size, slide = as_pair(kernel_size, 2, "kernel_size"), as_slide(2, stride, padding, dilation)
    check_window_fits(input, 2, size, slide)
    cut = ops.images.windows.unfold(images, size=size, slide=slide).permute(0, 1, 4, 5, 2, 3)
    shape = (*input.shape[:-3], math.prod(cut.shape[1:4]), math.prod(cut.shape[4:]))
    return ops.images.windows.reshaped_copy(cut, shape=shape)


def fold(
    input: Tensor,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes = 1,
    padding: Sizes = 0,
    stride: Sizes = 1,
) -> Tensor:
    """The columns of `unfold` put back into images, and added where they overlap: "col2im"."""
    image, size = as_pair(output_size, 2, "output_size"), as_pair(kernel_size, 2, "kernel_size")
    slide = as_slide(2, stride, padding, dilation)
    rows, columns = (max(n, 0) for n in ops.images.windows.count_windows(image, size, slide))
    taps = math.prod(size)
    if input.ndim not in (2, 3) or input.shape[-2] % taps or input.shape[-1] != rows * columns:
        raise ShapeError(
            f"an image of {image} has {rows * columns} such windows, so fold needs the shape "
            f"(N, C * {taps}, {rows * columns}), but got {named(input, 'input')}."
        )
    batch, channels = input.shape[:-2], input.shape[-2] // taps
    cut = input.reshape(math.prod(batch), channels, *size, rows, columns).permute(0, 1, 4, 5, 2, 3)
    return ops.images.windows.fold(cut, image=image, slide=slide).reshape(*batch, channels, *image)
