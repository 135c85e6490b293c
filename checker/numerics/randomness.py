"""Replaying random numbers, so that dropout drops the same entries on every run."""

import pickle
import random
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from ...pytorch import loaded_torch
from ...reaching import reachable


class Replay:
    """Inside the `with` block, `rewind()` restarts every random generator in sight.

    Those are the global ones, the `generators` given, and any that `code` can reach. Afterwards
    they are all as they were found.
    """

    def __init__(self, code: Iterable[Any], generators: Iterable[Any] = ()) -> None:
        kinds: tuple[type, ...] = (np.random.Generator, np.random.RandomState, random.Random)
        if torch := loaded_torch():
            kinds += (torch.Generator,)
            generators = [*generators, torch.default_generator, *torch.cuda.default_generators]
        own = reachable({"": list(code)}, kinds).values()
        self._generators = [np.random, random, *generators]
        self._generators += [g for g in own if not isinstance(g, random.SystemRandom)]

    def __enter__(self) -> Self:
        self._found = self._states()
        # The global generators get a fixed seed, so that a report does not depend on their past.
        np.random.seed(0)
        random.seed(0)
        self._start = self._states()
        return self

    def __exit__(self, *exception: object) -> None:
        for generator, state in self._found:
            _set_state(generator, state)

    def rewind(self) -> None:
        """Go back to the start of the block."""
        for generator, state in self._start:
            _set_state(generator, state)

    def forget_unused(self) -> None:
        """Stop rewinding generators that have not moved: it takes longer than a small layer."""
        self._start = [
            (generator, state)
            for generator, state in self._start
            if _as_bytes(state) != _as_bytes(_get_state(generator))
        ]

    def _states(self) -> list[tuple[Any, Any]]:
        return [(generator, _get_state(generator)) for generator in self._generators]


def _as_bytes(state: Any) -> bytes:
    """States hold arrays, which == does not compare as a whole. PyTorch's is a tensor."""
    return pickle.dumps(state.numpy() if hasattr(state, "numpy") else state)


def _get_state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if generator is np.random or isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.get_state() if hasattr(generator, "get_state") else generator.getstate()


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif hasattr(generator, "set_state"):
        generator.set_state(state)
    else:
        generator.setstate(state)
