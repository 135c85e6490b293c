"""The source of random numbers: a NumPy generator behind PyTorch's names."""

from __future__ import annotations

import json
import os
from functools import cached_property
from typing import Any

import numpy as np

from ..graph import leaf
from ..support.modes import mode
from ..support.provenance import user_frame
from .devices import check_device


class Generator:
    """A stream of random numbers. `numpy` is the NumPy generator that makes them."""

    def __init__(self, device: Any = "cpu") -> None:
        check_device(device)
        self.seed()

    @cached_property
    def numpy(self) -> np.random.Generator:
        """NumPy's generator. It is made on first use, since numpy.random is slow to import."""
        return np.random.default_rng(self._seed)

    def manual_seed(self, seed: int) -> Generator:
        """Start the stream again from `seed`."""
        self._seed = int(seed) % 2**64
        vars(self).pop("numpy", None)
        return self

    def seed(self) -> int:
        """Start the stream again from an unpredictable seed, and return that."""
        return self.manual_seed(int.from_bytes(os.urandom(7))).initial_seed()

    def initial_seed(self) -> int:
        """The seed that the stream last started from."""
        return self._seed

    def get_state(self) -> np.ndarray:
        """Where the stream stands, as an array of bytes for `set_state`."""
        return np.array(bytearray(json.dumps(self.numpy.bit_generator.state), "ascii"), np.uint8)

    def set_state(self, new_state: Any) -> Generator:
        """Go back to where `get_state` was called."""
        self.numpy.bit_generator.state = json.loads(np.asarray(new_state, np.uint8).tobytes())
        return self


default_generator = Generator()


def manual_seed(seed: int) -> Generator:
    """Make all later random draws repeatable. The numbers differ from PyTorch's for that seed."""
    return default_generator.manual_seed(seed)


def source(generator: Generator | None = None) -> np.random.Generator:
    """The NumPy generator behind `generator`, or behind the default one."""
    stream = (generator or default_generator).numpy
    if mode.trace:
        mode.trace.draws.append(leaf(user_frame()))
        mode.trace.generators.add(stream)
    return stream


def uniform(shape: tuple[int, ...], dtype: Any, generator: Generator | None = None) -> np.ndarray:
    """An array of draws from [0, 1)."""
    return source(generator).random(shape, dtype)


def normal(shape: tuple[int, ...], dtype: Any, generator: Generator | None = None) -> np.ndarray:
    """An array of draws from the standard normal distribution."""
    return source(generator).standard_normal(shape, dtype)
