"""The in-place forms, whose names end in an underscore. Each returns the tensor that it changed."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from ...engine import Tensor, wrap
from ...inplace.views import become, share
from ...inplace.writes import assign, update
from ...support.errors import InputError, ShapeError
from ...support.modes import Recording
from .. import rng
from . import elementwise, products


def in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The method that stores `function(self, ...)` in `self`."""

    @wraps(function, assigned=())  # so that help() shows its parameters
    def method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return update(self, function(self, *args, **kwargs))

    method.__name__ = f"{function.__name__}_"
    method.__doc__ = f"`{function.__name__}`, in place."
    return method


def in_place_view(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The method that turns `self` into the view `function(self, ...)`, of another shape."""

    @wraps(function, assigned=())
    def method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        before = wrap(self.array)
        become(before, self)
        with Recording(True):  # even under no_grad, the tensor keeps its history and its views
            view = function(before, *args, **kwargs)
        if self.requires_grad and self.is_leaf:  # it stays the same leaf
            share(self, view)
        else:
            become(self, view)
        return self

    method.__doc__ = f"`{function.__name__}`, in place."
    return method


def store(result: Tensor, out: Tensor) -> Tensor:
    """Put a result into the tensor that was given as `out=`."""
    if not out.numel():  # an empty tensor takes on the result's shape
        out.data = out.new_zeros(result.shape)
    if out.shape != result.shape:
        raise ShapeError(f"out has shape {out.shape}, but the result has {result.shape}.")
    return update(out, result)


def with_out(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The function with one more keyword, `out`: a tensor to store the result in."""

    @wraps(function, assigned=("__name__", "__qualname__"))
    def storing(*args: Any, out: Tensor | None = None, **kwargs: Any) -> Tensor:
        result = function(*args, **kwargs)
        return result if out is None else store(result, out)

    storing.__doc__ = f"{function.__doc__} With `out=`, the result is stored in that tensor."
    return storing


add, sub, mul, div = map(
    with_out, (elementwise.add, elementwise.sub, elementwise.mul, elementwise.div)
)
matmul, mm = with_out(products.matmul), with_out(products.mm)
abs_, cos_, exp_, relu_, sigmoid_, sin_, sqrt_, tanh_ = (
    in_place(getattr(elementwise, name))
    for name in ("abs", "cos", "exp", "relu", "sigmoid", "sin", "sqrt", "tanh")
)


def copy_(self: Tensor, src: Any, non_blocking: bool = False) -> Tensor:
    """Overwrite the entries with those of `src`, which is broadcast and converted to fit."""
    assign(self, (...,), (), src)
    return self


def fill_(self: Tensor, value: Any) -> Tensor:
    """Set every entry to `value`."""
    return copy_(self, value)


def zero_(self: Tensor) -> Tensor:
    """Set every entry to 0."""
    return copy_(self, 0)


def uniform_(
    self: Tensor, a: float = 0, b: float = 1, *, generator: rng.Generator | None = None
) -> Tensor:
    """Fill with draws from [a, b)."""
    if a > b:
        raise InputError(f"uniform_ takes the lower bound first, but got {a} and then {b}.")
    return _overwrite(
        self, float(a) + float(b - a) * rng.uniform(self.shape, self.dtype, generator)
    )


def normal_(
    self: Tensor, mean: float = 0, std: float = 1, *, generator: rng.Generator | None = None
) -> Tensor:
    """Fill with draws from a normal distribution."""
    if std < 0:
        raise InputError(f"a standard deviation cannot be negative, but std is {std}.")
    return _overwrite(
        self, float(mean) + float(std) * rng.normal(self.shape, self.dtype, generator)
    )


def bernoulli_(self: Tensor, p: Any = 0.5, *, generator: rng.Generator | None = None) -> Tensor:
    """Fill with ones, each with probability `p`, and zeros."""
    return _overwrite(self, rng.source(generator).binomial(1, np.asarray(p), self.shape))


def random_(
    self: Tensor, start: int, to: int | None = None, *, generator: rng.Generator | None = None
) -> Tensor:
    """Fill with whole numbers from `start` up to `to`, or from 0 up to `start`."""
    return _overwrite(self, rng.source(generator).integers(start, to, self.shape))


def _overwrite(self: Tensor, draws: Any) -> Tensor:
    return copy_(self, wrap(np.asarray(draws, self.dtype)))
