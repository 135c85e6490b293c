"""Running a model only to look at it, so that nothing about it changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..autograd import Tensor, get_default_dtype, no_grad, tensor


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """No gradients, no dropout and no running statistics. Each module gets its own mode back."""
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        with no_grad():
            yield
    finally:
        for module, training in modes:
            module.training = training


def as_input(array: np.ndarray, model: Any) -> Tensor:
    """A tensor for `model`: floats get the dtype of its parameters."""
    parameters = model.parameters() if hasattr(model, "parameters") else ()
    dtype = next((p.dtype for p in parameters), get_default_dtype())
    return tensor(array, dtype if array.dtype.kind == "f" else None)
