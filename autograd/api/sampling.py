"""Tensors of random numbers. `manual_seed` makes them repeatable."""

from typing import Any, Unpack

import numpy as np

from ..engine import Tensor
from ..support.arrays import shape_of
from ..support.dtypes import int64
from ..support.errors import InputError
from . import rng
from .creation import Settings, chosen, finish
from .functions.arguments import as_shape
from .rng import Generator
from .rng import manual_seed as manual_seed


def rand(
    *sizes: Any,
    size: Any = None,
    generator: Generator | None = None,
    dtype: Any = None,
    **settings: Unpack[Settings],
) -> Tensor:
    """Draws from [0, 1)."""
    return finish(rng.uniform(as_shape(sizes, size), chosen(dtype), generator), **settings)


def randn(
    *sizes: Any,
    size: Any = None,
    generator: Generator | None = None,
    dtype: Any = None,
    **settings: Unpack[Settings],
) -> Tensor:
    """Draws from the standard normal distribution."""
    return finish(rng.normal(as_shape(sizes, size), chosen(dtype), generator), **settings)


def rand_like(input: Tensor, *, dtype: Any = None, **settings: Any) -> Tensor:
    """Draws from [0, 1), in the shape and dtype of `input`."""
    return rand(input.shape, dtype=chosen(dtype, input.dtype), **settings)


def randn_like(input: Tensor, *, dtype: Any = None, **settings: Any) -> Tensor:
    """Standard normal draws, in the shape and dtype of `input`."""
    return randn(input.shape, dtype=chosen(dtype, input.dtype), **settings)


def randint(
    low: Any = 0,
    high: Any = None,
    size: Any = None,
    *,
    generator: Generator | None = None,
    dtype: Any = None,
    **settings: Unpack[Settings],
) -> Tensor:
    """Whole numbers from `low` up to, but without, `high`. `randint(high, size)` starts at 0."""
    if size is None:
        low, high, size = 0, low, high
    elif high is None:
        low, high = 0, low
    if not isinstance(size, tuple | list):
        raise InputError("randint needs its size as a tuple, as in randint(0, 10, (3,)).")
    if int(low) >= int(high):
        raise InputError(f"randint needs low < high, but got {low} and {high}.")
    draws = rng.source(generator).integers(int(low), int(high), as_shape((size,)))
    return finish(np.asarray(draws, chosen(dtype, int64)), **settings)


def randint_like(input: Tensor, *bounds: int, dtype: Any = None, **settings: Any) -> Tensor:
    """Whole numbers as `randint` draws them, in the shape and dtype of `input`."""
    return randint(*bounds, size=input.shape, dtype=chosen(dtype, input.dtype), **settings)


def randperm(
    n: int, *, generator: Generator | None = None, dtype: Any = None, **settings: Unpack[Settings]
) -> Tensor:
    """The numbers 0 to n - 1 in a random order."""
    if n < 0:
        raise InputError(f"randperm needs a count of 0 or more, not {n}.")
    order = rng.source(generator).permutation(int(n))
    return finish(order.astype(chosen(dtype, int64)), **settings)


def normal(
    mean: Any = 0.0,
    std: Any = 1.0,
    size: Any = None,
    *,
    generator: Generator | None = None,
    dtype: Any = None,
    **settings: Unpack[Settings],
) -> Tensor:
    """Normal draws. For a gradient through them, write `mean + std * randn(...)` instead."""
    like = next((x.dtype for x in (mean, std) if isinstance(x, Tensor)), None)
    mean, std = (x._export("normal()") if isinstance(x, Tensor) else x for x in (mean, std))
    shape = np.broadcast_shapes(shape_of(mean), shape_of(std)) if size is None else size
    draws = rng.source(generator).normal(mean, std, as_shape((shape,)))
    return finish(np.asarray(draws, chosen(dtype, like)), **settings)


def bernoulli(input: Tensor, *, generator: Generator | None = None) -> Tensor:
    """Ones, each with the probability that `input` gives, and zeros."""
    return finish(np.asarray(rng.source(generator).binomial(1, input._read()), input.dtype))


def multinomial(
    input: Tensor,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
) -> Tensor:
    """Positions drawn in proportion to the weights in a vector, or in each row of a matrix."""
    if num_samples < 1:
        raise InputError(f"multinomial draws 1 sample or more, not {num_samples}.")
    weights = np.asarray(input._read(), float)
    if weights.ndim not in (1, 2):
        raise InputError(f"multinomial takes a vector or a matrix, not shape {weights.shape}.")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any(-1).all()):
        raise InputError(
            "multinomial needs finite weights that are not negative, and not all zero. If these "
            "are logits, take their softmax first."
        )
    source = rng.source(generator)
    if replacement:
        bounds = np.cumsum(np.atleast_2d(weights), -1)
        picks = [row.searchsorted(source.random(num_samples) * row[-1], "right") for row in bounds]
        return finish(np.array(picks, int64).reshape(*weights.shape[:-1], num_samples))
    if num_samples > np.count_nonzero(weights, -1).min():
        raise InputError(f"too few positions to draw {num_samples}. Pass replacement=True.")
    # A race: each position finishes after an exponential time, sooner the more it weighs.
    speeds = weights / source.exponential(size=weights.shape)
    return finish(np.argsort(-speeds, -1)[..., :num_samples].astype(int64))


def get_rng_state() -> Tensor:
    """Where the default generator stands, as a tensor of bytes that a checkpoint can hold."""
    return finish(rng.default_generator.get_state())


def set_rng_state(new_state: Tensor) -> None:
    """Put the default generator back to where `get_rng_state` was called."""
    rng.default_generator.set_state(new_state)


def seed() -> int:
    """Start the default generator again from an unpredictable seed, and return that."""
    return rng.default_generator.seed()


def initial_seed() -> int:
    """The seed that the default generator last started from."""
    return rng.default_generator.initial_seed()
