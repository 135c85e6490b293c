"""Layers that take the size of their input from the first batch, or from a checkpoint.

Each starts as the ordinary layer with an input size of 0. Once it knows the size, it grows its
weights and becomes the ordinary layer. The weights stay the same objects, so an optimizer that was
made earlier trains them.
"""

from typing import Any, NoReturn

from ...autograd import InputError, ShapeError, Tensor, named, no_grad, share
from ..module import Module
from ..parameter import Parameter
from ..state_dict import Undo
from .convolution import Conv1d, Conv2d, ConvTranspose1d, ConvTranspose2d
from .linear import Linear
from .normalization import BatchNorm1d, BatchNorm2d


class UninitializedParameter(Parameter):
    """A lazy layer's parameter, before the layer knows its size."""

    __slots__ = ()

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise InputError(
            "this lazy layer has no weights yet. Run one batch through the model first, and then "
            "count or initialize its weights."
        )

    # A count would come out too small, and first values would be lost.
    shape = property(_refuse)  # pyright: ignore[reportAssignmentType, reportIncompatibleMethodOverride]
    numel = nelement = fill_ = zero_ = copy_ = _refuse  # pyright: ignore[reportAssignmentType]

    def __repr__(self) -> str:
        return "<UninitializedParameter>"


class _Lazy(Module):
    size_name: str  # the setting that is not known yet
    input_dim: int  # where the input has that size
    weight_dim = 0  # and where the weights have it

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, *args, **kwargs)  # pyright: ignore[reportCallIssue]
        for parameter in self._tensors().values():
            if isinstance(parameter, Parameter):
                parameter.__class__ = UninitializedParameter

    def forward(self, input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        """Make weights that fit the input, and then run as the ordinary layer."""
        if not isinstance(input, Tensor) or not -input.ndim <= self.input_dim < input.ndim:
            raise ShapeError(
                f"{type(self).__name__} takes its {self.size_name} from dimension "
                f"{self.input_dim} of a tensor, but got {named(input, 'the input')}."
            )
        undo = self._snapshot()
        try:
            self._grow(input.shape[self.input_dim])
            return self.forward(input, *args, **kwargs)
        except Exception:  # a wrong first batch must not fix the size
            for restore, value in undo:
                restore(value)
            raise

    def _tensors(self) -> dict[str, Tensor]:
        return dict(self._own("parameter") + self._own("buffer"))

    def _groups(self) -> int:
        """Into how many groups the weights split the input's size."""
        return self.groups if self.weight_dim and hasattr(self, "groups") else 1

    def _grow(self, size: int) -> None:
        if size % getattr(self, "groups", 1):
            raise ShapeError(f"groups={self.groups} must divide the input's {size} channels.")
        assigned = [
            (p, p.detach().clone()) for _, p in self._own("parameter") if type(p) is Parameter
        ]
        for tensor in self._tensors().values():
            if isinstance(tensor, UninitializedParameter):
                tensor.__class__ = Parameter  # pyright: ignore[reportAttributeAccessIssue]
            shape = list(tensor.shape)
            if shape[self.weight_dim :][:1] == [0]:
                shape[self.weight_dim] = size // self._groups()
            share(tensor, tensor.new_zeros(shape))
        setattr(self, self.size_name, size)
        self.__class__ = next(c for c in type(self).__mro__ if not issubclass(c, _Lazy))
        self.reset_parameters()
        with no_grad():
            for parameter, values in assigned:  # the user has set these already
                parameter.copy_(values)

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any
    ) -> None:
        for name, tensor in self._tensors().items():
            shape = getattr(state_dict.get(prefix + name), "shape", ())
            if not tensor.array.size and len(shape) == tensor.ndim and all(shape):
                self._grow(shape[self.weight_dim] * self._groups())
                return self._load_from_state_dict(state_dict, prefix, *args, **kwargs)
        # No size to be had. An ordinary twin reports the names and shapes that do not fit.
        twin = self.__copy__()
        for name, parameter in self._own("parameter"):
            setattr(twin, name, Parameter(parameter.detach()))
        return Module._load_from_state_dict(twin, state_dict, prefix, *args, **kwargs)

    def _snapshot(self) -> Undo:
        def restore(before: tuple[type, list[Any]]) -> None:
            self.__class__, tensors = before
            setattr(self, self.size_name, 0)
            for tensor, kind, data in tensors:
                share(tensor, data)
                tensor.__class__ = kind

        tensors = [(x, type(x), x.detach()) for x in self._tensors().values()]
        return [(restore, (type(self), tensors))]


class LazyLinear(_Lazy, Linear):
    """`Linear` without its first argument, `in_features`.

    >>> layer = nn.LazyLinear(2)
    >>> scores = layer(cg.ones(8, 5))
    >>> layer
    Linear(in_features=5, out_features=2, bias=True)
    """

    size_name, input_dim, weight_dim = "in_features", -1, 1


class LazyConv1d(_Lazy, Conv1d):
    """`Conv1d` without its first argument, `in_channels`."""

    size_name, input_dim, weight_dim = "in_channels", -2, 1


class LazyConv2d(_Lazy, Conv2d):
    """`Conv2d` without its first argument, `in_channels`."""

    size_name, input_dim, weight_dim = "in_channels", -3, 1


class LazyConvTranspose1d(_Lazy, ConvTranspose1d):
    """`ConvTranspose1d` without its first argument, `in_channels`."""

    size_name, input_dim = "in_channels", -2


class LazyConvTranspose2d(_Lazy, ConvTranspose2d):
    """`ConvTranspose2d` without its first argument, `in_channels`."""

    size_name, input_dim = "in_channels", -3


class LazyBatchNorm1d(_Lazy, BatchNorm1d):
    """`BatchNorm1d` without its first argument, `num_features`."""

    size_name, input_dim = "num_features", 1


class LazyBatchNorm2d(_Lazy, BatchNorm2d):
    """`BatchNorm2d` without its first argument, `num_features`."""

    size_name, input_dim = "num_features", 1
