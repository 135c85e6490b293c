"""Finding and counting entries. No gradient flows through these."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...engine import Tensor, wrap
from ...support.dtypes import float32, float64
from ...support.errors import DTypeError, InputError
from ...support.modes import mode
from .arguments import as_axis


class Histogram(NamedTuple):
    """What `histogram` returns."""

    hist: Tensor
    bin_edges: Tensor


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """The positions of the entries that are not zero: a row each, or a vector per dimension."""
    positions = wrap(
        np.argwhere(((input if input.ndim else input.reshape(1)) if as_tuple else input)._read())
    )
    return positions.unbind(1) if as_tuple else positions


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2, ... occurs in a vector of integers, or the sum of its weights."""
    if weights is None:
        return wrap(np.bincount(input._read(), minlength=minlength))
    totals = np.bincount(input._read(), weights._export("bincount()"), minlength)
    return wrap(totals.astype(float32 if weights.dtype == float32 else float64))


def histogram(
    input: Tensor,
    bins: Any = 100,
    *,
    range: Any = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Histogram:
    """How many entries fall in each bin, and the bins' edges. No gradient flows through it."""
    if input.dtype.kind != "f":
        raise DTypeError(f"histogram needs floats, but got {input.dtype}. Call .float() first.")
    weights = None if weight is None else weight._read()
    found = np.histogram(input._read(), np.asarray(bins), range, density, weights)
    return Histogram(*(wrap(x.astype(input.dtype)) for x in found))


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct values in order, or the distinct slices of a dimension.

    On request, also each entry's place among them, and their counts.
    """
    if input.requires_grad and mode.recording:
        raise InputError("unique has no gradient. Call .detach() first.")
    axis = None if dim is None else as_axis(dim, input.ndim)
    values, inverse, counts = np.unique(
        input._read(), return_inverse=True, return_counts=True, axis=axis, equal_nan=False
    )
    extras = [inverse] * return_inverse + [counts] * return_counts
    return tuple(map(wrap, [values, *extras])) if extras else wrap(values)
