"""Convolutional layers: small filters, shared by every place in a signal or an image."""

from typing import Any

from ...autograd import InputError, ShapeError, Tensor, functions
from .. import init
from ..functional import convolution
from ..functional.convolution import Sizes
from ..functional.windows import as_images, as_pair, as_slide, per_dimension
from ..module import Module
from ..parameter import blank

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _Filters(Module):
    """What all convolutional layers hold: filters, a bias, and the way that the window slides."""

    dims: int  # 1 for signals, 2 for images
    transposed = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise InputError(
                f"groups={groups} must divide both in_channels={in_channels} and "
                f"out_channels={out_channels}."
            )
        if padding_mode not in _PADDING_MODES:
            raise InputError(f"padding_mode is one of {_PADDING_MODES}, not {padding_mode!r}.")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size = per_dimension(kernel_size, self.dims, "kernel_size")
        self.stride = per_dimension(stride, self.dims, "stride")
        self.dilation = per_dimension(dilation, self.dims, "dilation")
        word = isinstance(padding, str)
        self.padding = padding if word else per_dimension(padding, self.dims, "padding", least=0)
        self.padding_mode = padding_mode
        self.output_padding = (0,) * self.dims
        self._slide()  # refuses a padding that cannot be had, now and not at the first call

        many, few = (in_channels, out_channels) if self.transposed else (out_channels, in_channels)
        self.weight = blank(many, few // groups, *self.kernel_size, device=device, dtype=dtype)
        self.register_parameter("bias", blank(out_channels, dtype=dtype) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the weights and the bias uniformly from ±1 / sqrt(entries of one filter)."""
        init.default_(self.weight, self.bias)

    def _slide(self) -> Any:
        size = as_pair(self.kernel_size, self.dims, "kernel_size")
        return convolution.conv_slide(self.dims, size, self.stride, self.padding, self.dilation)

    def extra_repr(self) -> str:
        usual = {
            "padding": (0,) * self.dims,
            "dilation": (1,) * self.dims,
            "output_padding": (0,) * self.dims,
            "groups": 1,
        }
        shown = ["kernel_size", "stride", *(n for n in usual if getattr(self, n) != usual[n])]
        settings = [f"{name}={getattr(self, name)}" for name in shown]
        if self.bias is None:
            settings.append("bias=False")
        if self.padding_mode != "zeros":
            settings.append(f"padding_mode={self.padding_mode}")
        return ", ".join([str(self.in_channels), str(self.out_channels), *settings])


class _Conv(_Filters):
    def forward(self, input: Tensor) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            rows, columns = self._slide()["padding"]
            input, padding = (
                functions.pad(input, (*columns, *rows)[: 2 * self.dims], self.padding_mode),
                0,
            )
        settings = self.stride, padding, self.dilation, self.groups
        return convolution.conv(self.dims, input, self.weight, self.bias, *settings)


class Conv1d(_Conv):
    """`Conv2d` for signals (N, C, L)."""

    dims = 1


class Conv2d(_Conv):
    """Learned filters that slide over images (N, C, H, W): see `functional.conv2d`.

    A side of n pixels becomes `(n + 2 * padding - kernel_size) // stride + 1`.

    >>> layer = nn.Conv2d(3, 16, kernel_size=3)
    >>> layer(cg.randn(8, 3, 32, 32)).shape
    (8, 16, 30, 30)
    >>> sum(p.numel() for p in layer.parameters())
    448
    """

    dims = 2


class _ConvTranspose(_Filters):
    transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        if padding_mode != "zeros" or isinstance(padding, str):
            raise InputError("a transposed convolution's padding is a number, and its mode zeros.")
        window = kernel_size, stride, padding, dilation
        super().__init__(in_channels, out_channels, *window, groups, bias, "zeros", device, dtype)
        self.output_padding = per_dimension(output_padding, self.dims, "output_padding", least=0)

    def forward(self, input: Tensor, output_size: Any = None) -> Tensor:
        """`output_size`, if given, takes the place of `output_padding`."""
        slide = as_slide(self.dims, self.stride, self.padding, self.dilation)
        extra = self.output_padding
        if output_size is not None:
            size = as_pair(self.kernel_size, self.dims, "kernel_size")
            least = convolution.least_image(as_images(input, self.dims).shape[2:], size, slide)
            least = least[-self.dims :]
            extra = [n - m for n, m in zip(output_size[-self.dims :], least)]
            if len(extra) != self.dims or not all(0 <= e < s for e, s in zip(extra, self.stride)):
                most = tuple(n + step - 1 for n, step in zip(least, self.stride))
                raise ShapeError(f"output_size must be from {least} to {most}, not {output_size}.")
        weights = self.weight, self.bias
        return convolution.conv_transpose(self.dims, input, *weights, slide, extra, self.groups)


class ConvTranspose1d(_ConvTranspose):
    """`ConvTranspose2d` for signals (N, C, L)."""

    dims = 1


class ConvTranspose2d(_ConvTranspose):
    """Learned upsampling of images (N, C, H, W): see `functional.conv_transpose2d`.

    >>> nn.ConvTranspose2d(16, 3, 4, stride=2, padding=1)(cg.randn(8, 16, 7, 7)).shape
    (8, 3, 14, 14)
    """

    dims = 2
