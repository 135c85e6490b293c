"""Numbers as tensors that suit a model, and the usual loss, so that the user need write neither."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..autograd import InputError
from .either import is_module, is_tensor, library_of, modules_of


def as_input(array: np.ndarray, model: Any) -> Any:
    """A tensor for `model`, on its device. Floats get the dtype of its parameters."""
    library = library_of(model)
    like = next(
        (p for top in modules_of(model).values() for p in top.parameters()), library.ones(())
    )
    dtype = like.dtype if array.dtype.kind == "f" else None
    return library.tensor(np.array(array, order="C"), dtype=dtype, device=like.device)


def has_target(model: Any, inputs: Sequence[Any]) -> bool:
    """Whether `inputs` are x and y, for a module that takes x alone."""
    if not is_module(model) or len(inputs) != 2 or not inspect.ismethod(model.forward):
        return False
    takes = inspect.getfullargspec(model.forward)
    return len(takes.args) == 2 and not takes.varargs  # self and x


def as_example(model: Any, x: Any, y: Any) -> tuple[Any, Any]:
    """An input and its target, if there is one, as tensors that suit the model."""
    x = _as_tensor(x, model, like=None)
    return x, None if y is None else _as_tensor(y, model, like=x)


def _as_tensor(data: Any, model: Any, like: Any) -> Any:
    """Numbers as a tensor that suits the model. Only targets may stay whole numbers."""
    if is_tensor(data):
        return data
    weight = next(iter(model.parameters()), None) if is_module(model) else None
    other = weight if like is None else like
    library = library_of([model, like])
    try:
        tensor = library.tensor(np.asarray(data))
    except (ValueError, TypeError) as error:
        raise InputError(f"x and y must be numbers, in rows of equal length: {error}") from None
    if like is not None and not tensor.is_floating_point():
        return tensor
    return tensor.to(library.get_default_dtype() if other is None else other.dtype)


def usual_loss(out: Any, y: Any) -> Any:
    """Cross-entropy if `y` holds classes, and otherwise the mean squared error."""
    if not is_tensor(out):
        raise InputError("the model returns no single tensor. Pass a function that gives the loss.")
    functional = library_of(out).nn.functional
    if y.numel() == out.numel() and (y.shape == out.shape or 1 in out.shape[-1:] + out.shape[:1]):
        return functional.mse_loss(out, _shaped(y, out.shape).to(out.dtype))
    if not y.is_floating_point() and y.numel() * out.shape[-1] == out.numel():
        scores = out if out.ndim <= 2 else out.flatten(0, -2)
        return functional.cross_entropy(scores, _shaped(y, scores.shape[:-1]).long())
    raise InputError(
        f"y has shape {tuple(y.shape)}, but the outputs have shape {tuple(out.shape)}. Give a "
        "number for each output, or a whole number, the class, for each example."
    )


def _shaped(tensor: Any, shape: Sequence[int]) -> Any:
    """A reshape that changes nothing would still be a step of the explanation."""
    return tensor if tensor.shape == shape else tensor.reshape(shape)
