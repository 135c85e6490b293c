"""Layers that standardize their input, then give it a learned scale and shift."""

from collections.abc import Sequence
from typing import Any

from ...autograd import InputError, ShapeError, Tensor, creation, functions, named, tensor
from .. import init
from ..functional.normalization import batch_norm, group_norm, layer_norm
from ..module import Module
from ..parameter import Parameter


class _ScaleAndShift(Module):
    """The parameters, which start by changing nothing: a weight of ones and a bias of zeros."""

    def __init__(self, shape: Any, weight: bool, bias: bool, device: Any, dtype: Any) -> None:
        super().__init__()
        kind = {"device": device, "dtype": dtype}
        self.weight = Parameter(creation.ones(shape, **kind)) if weight else None
        self.bias = Parameter(creation.zeros(shape, **kind)) if weight and bias else None

    def reset_parameters(self) -> None:
        """Set the weight to ones and the bias to zeros."""
        if self.weight is not None:
            init.ones_(self.weight)
        if self.bias is not None:
            init.zeros_(self.bias)


class _BatchNorm(_ScaleAndShift):
    layouts: dict[int, str]  # the inputs that the layer takes, by their number of dimensions
    running_mean: Any
    running_var: Any
    num_batches_tracked: Any

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, affine, bias, device, dtype)
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        buffers = {
            "running_mean": creation.zeros(num_features, dtype=dtype),
            "running_var": creation.ones(num_features, dtype=dtype),
            "num_batches_tracked": tensor(0),
        }
        for name, start in buffers.items():
            self.register_buffer(name, start if track_running_stats else None)

    def reset_running_stats(self) -> None:
        """Forget the batches seen so far."""
        if self.track_running_stats:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        """Make the layer as it was when new."""
        self.reset_running_stats()
        super().reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim not in self.layouts:
            raise self._wrong_layout(input)
        tracking = self.training and self.track_running_stats
        momentum = self.momentum or 0.0
        if tracking and self.momentum is None:  # a plain average of all the batches
            momentum = 1 / (self.num_batches_tracked.item() + 1)
        use_running = tracking or not self.training
        mean, var = (self.running_mean, self.running_var) if use_running else (None, None)
        from_batch = self.training or mean is None
        out = batch_norm(input, mean, var, self.weight, self.bias, from_batch, momentum, self.eps)
        if tracking:
            self.num_batches_tracked.add_(1)
        return out

    def _wrong_layout(self, input: Tensor) -> ShapeError:
        x = named(input, "input")
        if input.ndim + 1 in self.layouts and x.shape[0] == self.num_features:
            mend = f"For one sample, use {x.name}.unsqueeze(0)."
        else:
            mend = "BatchNorm2d is for images, and BatchNorm1d for vectors and signals."
        wanted = " or ".join(self.layouts.values())
        return ShapeError(f"{type(self).__name__} takes a batch {wanted}, but got {x}.\n{mend}")

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, eps={self.eps}, momentum={self.momentum}, "
            f"affine={self.affine}, bias={self.bias is not None}, "
            f"track_running_stats={self.track_running_stats}"
        )


class BatchNorm1d(_BatchNorm):
    """`BatchNorm2d` for vectors (N, C) or signals (N, C, L)."""

    layouts = {2: "(N, C)", 3: "(N, C, L)"}


class BatchNorm2d(_BatchNorm):
    """Give each channel of a batch of images a mean of 0 and a variance of 1; scale and shift it.

    In training the layer also keeps running averages of the means and variances. After `eval()`
    it uses those, so that one sample's output no longer depends on the others.
    """

    layouts = {4: "(N, C, H, W)"}


class LayerNorm(_ScaleAndShift):
    """Standardize each sample over its last dimensions, of the sizes `normalized_shape`.

    >>> nn.LayerNorm(2)(cg.tensor([[10.0, 30.0]])).detach()
    tensor([[-1.,  1.]])
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        shape = functions.arguments.as_shape((normalized_shape,))
        super().__init__(shape, elementwise_affine, bias, device, dtype)
        self.normalized_shape, self.eps, self.elementwise_affine = shape, eps, elementwise_affine

    def forward(self, input: Tensor) -> Tensor:
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return (
            f"{self.normalized_shape}, eps={self.eps}, "
            f"elementwise_affine={self.elementwise_affine}, bias={self.bias is not None}"
        )


class GroupNorm(_ScaleAndShift):
    """Standardize each sample over each group of its channels. The batch's size plays no part."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        if num_groups < 1 or num_channels % num_groups:
            raise InputError(f"num_groups={num_groups} must divide num_channels={num_channels}.")
        super().__init__(num_channels, affine, bias, device, dtype)
        self.num_groups, self.num_channels = num_groups, num_channels
        self.eps, self.affine = eps, affine

    def forward(self, input: Tensor) -> Tensor:
        return group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return (
            f"{self.num_groups}, {self.num_channels}, eps={self.eps}, affine={self.affine}, "
            f"bias={self.bias is not None}"
        )
