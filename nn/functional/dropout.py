"""Dropout: in training, zero each entry by chance, and scale up the rest to keep the mean."""

from contextvars import ContextVar

import numpy as np

from ...autograd import InputError, ShapeError, Tensor, named, rng, wrap
from .activations import finish


def _by_chance(like: np.ndarray, p: float) -> np.ndarray:
    return rng.uniform(like.shape, np.float32) >= p


# What chooses the entries to keep. To repeat one of PyTorch's calls, `bridge` puts in PyTorch's.
chooser = ContextVar("chooser", default=_by_chance)


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each entry with probability `p`. In a module, pass `training=self.training`."""
    return _drop(input, input.ndim, p, training, inplace)


def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Zero whole channels of signals (N, C, L) or (C, L)."""
    if input.ndim not in (2, 3):
        raise ShapeError(f"dropout1d takes signals (N, C, L), but got {named(input, 'input')}.")
    return _drop(input, input.ndim - 1, p, training, inplace)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Zero whole channels of images (N, C, H, W), since neighbouring pixels say much the same."""
    return _drop(input, min(input.ndim, 2), p, training, inplace)


def check_probability(p: float) -> None:
    """Refuse a dropout probability outside [0, 1]."""
    if not 0 <= p <= 1:
        raise InputError(f"a dropout probability must lie between 0 and 1, not {p}.")


def _drop(input: Tensor, dims: int, p: float, training: bool, inplace: bool) -> Tensor:
    """Multiply by a random mask that varies along the first `dims` dimensions."""
    check_probability(p)
    if not training or p == 0:
        return input
    shape = input.shape[:dims] + (1,) * (input.ndim - dims)
    # The mask takes the input's order in memory, since arithmetic on mixed orders is slow.
    mask = np.empty_like(input.array, np.result_type(input.dtype, np.float16), shape=shape)
    kept, scale = chooser.get()(mask, p), 1 / (1 - p) if p < 1 else 0
    np.multiply(kept, mask.dtype.type(scale), out=mask)
    return finish(input, input * wrap(mask), inplace)
