"""Reading PyTorch's arguments for a sliding window, and saying why an input does not fit one.

The ops know only batches of 2-D images. A 1-D signal goes through them as an image of one row,
and a lone sample as a batch of one. `dims` is 1 for signals and 2 for images.
"""

from __future__ import annotations

from operator import index
from typing import Any

from ...autograd import DTypeError, InputError, ShapeError, Tensor, named, ops
from ...autograd.ops.images.windows import Pair, Slide

_LAYOUTS = {0: "(N, C)", 1: "(N, C, L)", 2: "(N, C, H, W)", 3: "(N, C, D, H, W)"}


def per_dimension(value: Any, dims: int, name: str, least: int = 1) -> tuple[int, ...]:
    """One whole number for each dimension, from one for all or one for each."""
    given = value if isinstance(value, tuple | list) else (value,)
    try:
        numbers = tuple(map(index, given))
    except TypeError:
        numbers = ()
    if len(numbers) not in (1, dims) or min(numbers) < least:
        choice = "a whole number" if dims == 1 else f"a whole number, or {dims} of them,"
        raise InputError(f"{name} must be {choice} of at least {least}, not {value!r}.")
    return numbers * (dims // len(numbers))


def as_pair(value: Any, dims: int, name: str, least: int = 1) -> Pair:
    """A number for the rows and one for the columns. A signal's one row gets the least."""
    return (least,) * (2 - dims) + per_dimension(value, dims, name, least)


def as_slide(dims: int, stride: Any = 1, padding: Any = 0, dilation: Any = 1) -> Slide:
    """How the window moves, given the same padding on both sides."""
    rows, columns = as_pair(padding, dims, "padding", least=0)
    return {
        "stride": as_pair(stride, dims, "stride"),
        "padding": ((rows, rows), (columns, columns)),
        "dilation": as_pair(dilation, dims, "dilation"),
    }


def span(size: int, dilation: int) -> int:
    """How far a window reaches, from its first tap to its last."""
    return dilation * (size - 1) + 1


def check_tensor(input: object) -> None:
    """Raise if a layer's input is an array, a list or an image object."""
    if not isinstance(input, Tensor):
        raise DTypeError(
            f"expected a tensor, but got a {type(input).__name__}. Convert it with tensor(...)."
        )


def as_images(input: Tensor, dims: int) -> Tensor:
    """The input in the shape (N, C, H, W)."""
    check_tensor(input)
    if input.ndim == 4 and dims == 2:
        return input
    if input.ndim not in (dims + 1, dims + 2):
        x = named(input, "input")
        lone = f" For one sample with one channel, use {x.name}[None, None]."
        flat = f" If its rows are flattened images, use {x.name}.view(-1, C, H, W)."
        raise ShapeError(
            f"a {dims}-D window slides over a batch {_LAYOUTS[dims]}, or over one sample without "
            f"the N, but got {x}.{lone * (x.shape != () and input.ndim == dims)}"
            f"{flat * (input.ndim == dims == 2)}"
        )
    *outer, width = input.shape if input.ndim == dims + 2 else (1, *input.shape)
    return ops.shapes.reshape(input, shape=(*outer, width) if dims == 2 else (*outer, 1, width))


def shaped_like(images: Tensor, input: Tensor, dims: int) -> Tensor:
    """A result, without the dimensions that `as_images` added to the input."""
    if input.ndim == 4:
        return images
    shape = images.shape[:2] + images.shape[4 - dims :]
    return ops.images.windows.reshaped_copy(images, shape=shape[-input.ndim :])


def check_window_fits(input: Tensor, dims: int, size: Pair, slide: Slide) -> None:
    """Raise unless there is room for at least one window."""
    for axis in range(-dims, 0):
        room = input.shape[axis] + sum(slide["padding"][axis])
        if room < span(size[axis], slide["dilation"][axis]) or not input.shape[axis]:
            x = named(input, "input")
            reach = "x".join(map(str, map(span, size[-dims:], slide["dilation"][-dims:])))
            raise ShapeError(
                f"a window of {reach} does not fit in {x}, read as {_LAYOUTS[dims]}. Use a larger "
                "input or more padding, or fewer layers that shrink it."
            )


def wrong_channels(input: Tensor, dims: int, channels: int, taker: str) -> ShapeError:
    """The error for an input that does not have `channels` channels, with the likely mend."""
    x, batched = named(input, "input"), input.ndim == dims + 2
    if not batched and channels == 1 and x.shape[-1] != 1:
        mend = f"If this is a batch that lacks its channel dimension, use {x.name}.unsqueeze(1)."
    elif x.shape[-1] == channels:
        last = input.ndim - 1
        order = (0, last, *range(1, last)) if batched else (last, *range(last))
        mend = f"Its channels seem to come last. Did you mean {x.name}.permute{order}?"
    else:
        mend = "A layer's input channels must equal the output channels of the one before it."
    return ShapeError(
        f"{taker} expects {channels} channel{'s' * (channels != 1)}, but {x}, read as "
        f"{_LAYOUTS[dims] if batched else _LAYOUTS[dims].replace('N, ', '')}, has "
        f"{x.shape[-dims - 1]}.\n{mend}"
    )
