"""PyTorch's tensors as arrays, and back. Both ways copy, so neither side sees a later write."""

import numpy as np
import torch

from ..autograd import Array, DTypeError

_is_transformed = torch._C._functorch.is_functorch_wrapped_tensor  # pyright: ignore


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether the tensor is an ordinary grid of real numbers, which can stand in a graph."""
    if torch.nn.parameter.is_lazy(tensor) or _is_transformed(tensor):  # as inside torch.vmap
        return False
    try:
        _ = tensor.grad_fn
    except RuntimeError:  # a view that was made under no_grad, and has been written since
        return False
    unusual = tensor.is_meta or tensor.is_complex() or tensor.is_quantized or tensor.is_nested
    return not unusual and tensor.layout == torch.strided


def to_array(tensor: torch.Tensor) -> Array:
    """A copy of the tensor's numbers, from whichever device. bfloat16 becomes float32."""
    if isinstance(tensor, torch.nn.UninitializedParameter | torch.nn.UninitializedBuffer):
        raise DTypeError("this lazy layer has no weights yet. Call the model once, to make them.")
    if tensor.is_meta:
        raise DTypeError("this PyTorch tensor is on the meta device, so it holds no numbers.")
    if tensor.is_complex():
        raise DTypeError(
            f"chalkgrad has no complex numbers, and this tensor is {tensor.dtype}. "
            "Use torch.view_as_real(x)."
        )
    if tensor.is_quantized or tensor.is_nested:
        mend = "x.dequantize()" if tensor.is_quantized else "x.to_padded_tensor(0)"
        raise DTypeError(f"chalkgrad takes only plain PyTorch tensors. Use {mend}.")
    tensor = tensor.detach().to_dense()
    if tensor.is_floating_point() and tensor.dtype not in (torch.half, torch.float, torch.double):
        tensor = tensor.float()  # NumPy lacks this dtype, and float32 holds each of its values
    return tensor.numpy(force=True).copy(order="K")


def to_torch(array: Array, like: torch.Tensor | None = None) -> torch.Tensor:
    """A PyTorch tensor with a copy of the array, in the dtype and on the device of `like`."""
    tensor = torch.from_numpy(np.array(array, order="C"))
    return tensor if like is None else tensor.to(like.device, like.dtype)
