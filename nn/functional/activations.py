"""Activations: the bends between linear layers."""

from typing import Any

from ...autograd import InputError, ShapeError, Tensor, functions, ops, update

sigmoid, tanh = functions.elementwise.sigmoid, functions.elementwise.tanh


def finish(input: Tensor, result: Tensor, inplace: bool) -> Tensor:
    """The result or, if `inplace`, the input with the result stored in it."""
    return update(input, result) if inplace else result


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(x, 0)."""
    return finish(input, ops.choices.relu(input), inplace)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """min(max(x, 0), 6)."""
    return hardtanh(input, 0.0, 6.0, inplace)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """x, pulled into [min_val, max_val]."""
    if min_val > max_val:
        raise InputError(f"min_val={min_val} cannot be above max_val={max_val}.")
    number = float if input.is_floating_point() else int  # integers stay integers
    result = ops.activations.hardtanh(input, low=number(min_val), high=number(max_val))
    return finish(input, result, inplace)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """A sigmoid of three straight pieces, which bends at -3 and 3."""
    return finish(input, hardtanh(input, -3, 3) / 6 + 0.5, inplace)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """x * hardsigmoid(x)."""
    return finish(input, ops.activations.hardswish(input), inplace)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """x where it is positive, else negative_slope * x."""
    return finish(input, ops.activations.leaky_relu(input, negative_slope), inplace)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """A leaky ReLU whose slope is learned: one in all, or one for each channel (dimension 1)."""
    if weight.numel() == 1:
        return ops.activations.leaky_relu(input, weight.reshape(()))
    if weight.shape != input.shape[1:2]:
        raise ShapeError(f"{weight.numel()} slopes do not fit dimension 1 of {input.shape}.")
    return ops.activations.leaky_relu(input, weight.reshape(-1, *[1] * (input.ndim - 2)))


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x where it is positive, else alpha * (exp(x) - 1)."""
    return finish(input, ops.activations.elu(input, alpha=float(alpha), scale=1.0), inplace)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """An ELU, scaled so that it keeps a mean of 0 and a variance of 1."""
    result = ops.activations.elu(input, alpha=1.6732632423543772, scale=1.0507009873554805)
    return finish(input, result, inplace)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """log(1 + exp(beta * x)) / beta, or x itself where beta * x is above `threshold`."""
    if threshold < 0:
        raise InputError(f"softplus needs a threshold of 0 or more, not {threshold}.")
    if beta == 1:
        return ops.activations.softplus(input, threshold=threshold)
    scaled = input * beta
    return ops.choices.where(scaled > threshold, input, ops.activations.softplus(scaled) / beta)


def logsigmoid(input: Tensor) -> Tensor:
    """log(sigmoid(x)), finite even where the sigmoid rounds to 0."""
    return -ops.activations.softplus(-input)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """x * sigmoid(x), also called swish."""
    return finish(input, ops.activations.silu(input), inplace)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """A smooth ReLU, usual in transformers. `approximate="tanh"` gives GPT-2's formula for it."""
    if approximate not in ("none", "tanh"):
        raise InputError(f"approximate is 'none' or 'tanh', not {approximate!r}.")
    return (
        ops.activations.gelu(input) if approximate == "none" else ops.activations.gelu_tanh(input)
    )


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """x * tanh(softplus(x))."""
    capped = input.clamp_max(30)  # the tanh is 1 from there on, and no gradient can overflow
    return finish(input, input * ops.activations.softplus(capped).tanh(), inplace)


def softsign(input: Tensor) -> Tensor:
    """x / (1 + abs(x))."""
    return ops.activations.softsign(input)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half along `dim`, times the sigmoid of the second half."""
    if input.size(dim) % 2:
        raise ShapeError(f"glu cannot halve dimension {dim} of {input.shape}: its size is odd.")
    return ops.activations.glu(input, axis=dim % input.ndim)


def softmax(input: Tensor, dim: int | None = None, *, dtype: Any = None) -> Tensor:
    """Scores turned into probabilities that sum to 1 along `dim`."""
    return functions.reductions.softmax(input, _class_dim(input, dim), dtype)


def log_softmax(input: Tensor, dim: int | None = None, *, dtype: Any = None) -> Tensor:
    """The logarithm of the softmax, finite even where a probability rounds to 0."""
    return functions.reductions.log_softmax(input, _class_dim(input, dim), dtype)


def _class_dim(input: Tensor, dim: int | None) -> int:
    if dim is not None:
        return dim
    if input.ndim > 2:  # PyTorch guesses, and for three dimensions it picks the batch
        raise InputError(f"say along which dimension of {input.shape} the softmax goes: dim=-1?")
    return -1
