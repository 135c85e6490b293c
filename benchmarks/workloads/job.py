"""What every engine's workloads share: their form, their sizes and their starting numbers."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

MLPS = {  # layer sizes, batch size
    "B": ([2, 4, 1], 4),
    "C1": ([784, 128, 10], 64),
    "C2": ([784, 1024, 1024, 10], 256),
}
XOR = np.float32([[0, 0], [0, 1], [1, 0], [1, 1]]), np.float32([[0], [1], [1], [0]])


class Job(NamedTuple):
    """`gradients()` gives the first step's gradients as arrays; `step()` is what is timed."""

    gradients: Callable[[], list[np.ndarray]]
    step: Callable[[], object]


def weights(shapes):
    """Starting values for parameters of these shapes, the same in every process."""
    rng = np.random.default_rng(0)
    return [np.float32(rng.uniform(-1, 1, s) / math.sqrt(math.prod(s[1:]))) for s in shapes]


def mlp_weights(sizes):
    """Each layer's weight, of shape (outputs, inputs), and bias."""
    return weights([s for a, b in zip(sizes, sizes[1:]) for s in ((b, a), (b,))])


def batch(*shape):
    """Inputs of this shape, and a label below 10 for each."""
    rng = np.random.default_rng(1)
    return rng.standard_normal(shape, np.float32), rng.integers(0, 10, shape[0])
