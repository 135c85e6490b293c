"""The tensors that a module owns: parameters, which are trained, and buffers, which are not."""

from typing import Any

from ..autograd import DTypeError, Tensor, creation, share


class Parameter(Tensor):
    """A leaf that a module lists in `parameters()` once it is assigned to an attribute.

    >>> nn.Parameter(cg.ones(2))
    Parameter containing:
    tensor([1., 1.], requires_grad=True)
    """

    __slots__ = ()

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        _adopt(self, creation.empty(0) if data is None else data)
        self.requires_grad_(requires_grad)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"grad": None}  # a copied model starts without gradients

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Buffer(Tensor):
    """A tensor that a module saves and converts, but does not train. See `register_buffer`."""

    def __init__(self, data: Tensor | None = None, *, persistent: bool = True) -> None:
        _adopt(self, creation.empty(0) if data is None else data)
        self.persistent = persistent


def blank(*shape: int, device: Any = None, dtype: Any = None) -> Parameter:
    """A parameter of zeros, for a layer's `reset_parameters` to fill."""
    parameter = Parameter(creation.empty(shape, device=device, dtype=dtype))
    parameter._alias = None  # it shares its data with nothing, which spares each op a check
    return parameter


def _adopt(tensor: Tensor, data: Tensor) -> None:
    if not isinstance(data, Tensor):
        raise DTypeError(
            f"{type(tensor).__name__} takes a tensor, not a {type(data).__name__}. "
            "Wrap the data in tensor(...) first."
        )
    tensor._node = None
    share(tensor, data)
