"""Running a model only to look at it, so that nothing about it changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..reaching import reachable
from .either import library_of
from .restoring import untouched


def modules_of(model: Any) -> dict[str, Any]:
    """A module itself or, by their names, the outermost modules that a function uses."""
    found = reachable({"": model}, library_of(model).nn.Module)
    inner = {id(part) for top in found.values() for part in top.modules() if part is not top}
    return {name: module for name, module in found.items() if id(module) not in inner}


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """No gradients, no dropout and no running statistics. Each module gets its own mode back.

    `model` is a module or a function, ours or PyTorch's.
    """
    library = library_of(model)
    with untouched(model, library), library.no_grad():
        for module in modules_of(model).values():
            module.eval()
        yield


def as_input(array: np.ndarray, model: Any) -> Any:
    """A tensor for `model`, on its device. Floats get the dtype of its parameters."""
    library = library_of(model)
    like = next(
        (p for top in modules_of(model).values() for p in top.parameters()), library.ones(())
    )
    dtype = like.dtype if array.dtype.kind == "f" else None
    return library.tensor(np.array(array, order="C"), dtype=dtype, device=like.device)
