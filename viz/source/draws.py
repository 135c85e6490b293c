"""Noticing draws from NumPy's or Python's generators, which a trace cannot see."""

import gc
import os
import pickle
import random
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress
from typing import Any

import numpy as np

from ...autograd import InputError, Trace


@contextmanager
def no_hidden_draws(trace: Trace) -> Iterator[None]:
    """Refuse a block that draws from any generator but chalkgrad's."""
    states = {generator: _state(generator) for generator in _all_generators()}
    seeds: list[int] = []
    # A generator that is made inside the block, with no seed, asks the system for one.
    random.__dict__["_urandom"] = lambda size: seeds.append(size) or os.urandom(size)
    try:
        yield
    finally:
        random.__dict__["_urandom"] = os.urandom
    moved = {generator for generator, state in states.items() if _state(generator) != state}
    if seeds or moved - {generator.bit_generator for generator in trace.generators}:
        raise InputError(
            "the function draws from np.random or random, and the draws would be written as "
            "constants. Use chalkgrad's, such as rand or randn, or pass them in as an input."
        )


def _all_generators() -> Iterator[Any]:
    """Wherever they live: in a global, a closure, a model's attribute or a library."""
    kinds, objects = {random.Random, *np.random.BitGenerator.__subclasses__()}, gc.get_objects()
    yield from compress(objects, map(kinds.__contains__, map(type, objects)))
    # After `gc.freeze()`, that list lacks what was made before.
    yield np.random.get_bit_generator()  # pyright: ignore[reportAttributeAccessIssue]
    yield random.__dict__["_inst"]


def _state(generator: Any) -> bytes:
    is_pythons = isinstance(generator, random.Random)
    return pickle.dumps(generator.getstate() if is_pythons else generator.state)
