"""PyTorch's older way to choose a loss's reduction, which current textbooks still use."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

Result = TypeVar("Result")


def takes_size_average(function: Callable[..., Result]) -> Callable[..., Result]:
    """Accept `size_average=False` for a sum, and `reduce=False` for no reduction."""

    @wraps(function)
    def spelled(*args: Any, size_average: Any = None, reduce: Any = None, **kwargs: Any) -> Result:
        if reduce is not None and not reduce:
            kwargs["reduction"] = "none"
        elif size_average is not None or reduce:
            kwargs["reduction"] = "mean" if size_average is None or size_average else "sum"
        return function(*args, **kwargs)

    return spelled
