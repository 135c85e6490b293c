"""A row: one call, written so that it runs under chalkgrad and under PyTorch alike."""

import zlib

import numpy as np


def positive(*shape):
    """An input with entries in [0.5, 2)."""
    return lambda rng: rng.uniform(0.5, 2, shape)


def unit(*shape):
    """An input with entries in [0.1, 0.9)."""
    return lambda rng: rng.uniform(0.1, 0.9, shape)


def labels(classes, *shape):
    """An input of integers below `classes`."""
    return lambda rng: rng.integers(0, classes, shape)


def mask(*shape):
    """An input of booleans."""
    return lambda rng: rng.random(shape) < 0.5


class Row:
    """`call(T, *tensors)` returns one tensor. Each input is a shape or a function of a generator.

    `oracle` stands in for `call` under PyTorch, where PyTorch spells it otherwise.
    `fixed_shapes` is false where the shape of some value depends on the inputs' values.
    """

    def __init__(self, name, call, *inputs, oracle=None, fixed_shapes=True):
        self.name, self.call, self.inputs = name, call, inputs
        self.oracle, self.fixed_shapes = oracle or call, fixed_shapes

    def arrays(self, point=0):
        """The inputs at one of many points: floats are float64."""
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), point])
        return [np.asarray(x(rng) if callable(x) else rng.normal(size=x)) for x in self.inputs]

    def tensors(self, T, point=0, dtype=np.float64):
        """The inputs as leaves of the engine `T`. The floats require a gradient."""
        return [
            T.tensor(a.astype(dtype), requires_grad=True) if a.dtype.kind == "f" else T.tensor(a)
            for a in self.arrays(point)
        ]

    def __repr__(self):
        return self.name
