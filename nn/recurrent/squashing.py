"""Giving each of a cell's gates its activation, all in one go. A first reading can skip it.

The gates' scores lie side by side in one matrix, so that one product computes them all. Since
sigmoid(s) = 1/2 + tanh(s/2) / 2, one tanh can serve them all too, whichever of the two functions
each wants. That halves the time of a step, which goes mostly into calling NumPy.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ...autograd.graph import Array
from ...autograd.handle import Handle


def split(scores: Array, count: int) -> list[Array]:
    """The columns of each of `count` gates."""
    size = scores.shape[1] // count
    return [scores[:, k * size : (k + 1) * size] for k in range(count)]


def squash(scores: Array, *functions: Callable[[Array], Array]) -> tuple[Array, Any]:
    """Each gate after its function, sigmoid or np.tanh; and the way back from their gradients."""
    count = len(functions)
    if isinstance(scores, Handle):  # drawings and formulas show each function by its own name
        return [function(part) for function, part in zip(functions, split(scores, count))], None

    batch, size = len(scores), scores.shape[1] // count
    scale, middle, lowest = _ranges(functions, batch, size, scores.dtype)
    gates = scores.reshape(batch, count, size).swapaxes(0, 1).copy()  # each gate in one piece
    gates *= scale
    np.tanh(gates, out=gates)
    gates *= scale
    gates += middle

    def backward(*upstream: Array) -> Array:
        d_scores = np.array(upstream)
        d_scores *= gates - lowest  # the slope of sigmoid is y (1 - y); of tanh, (y + 1) (1 - y)
        d_scores *= 1 - gates
        return d_scores

    return gates, backward


@lru_cache(maxsize=8)
def _ranges(functions: tuple[Any, ...], batch: int, size: int, dtype: Any) -> tuple[Array, ...]:
    """For each function: half the width of its range, the middle, and the lower end."""
    scale = np.array([1 if f is np.tanh else 0.5 for f in functions], dtype).reshape(-1, 1, 1)
    if batch * size <= 2**14:  # on small arrays, broadcasting costs more than the arithmetic
        scale = np.tile(scale, (1, batch, size))
    return scale, 1 - scale, 1 - 2 * scale
