"""The code under test, in the one form that the checker knows.

Each convention (a forward and backward pair, a layer class, a function of Tensors) is wrapped as
a `run` function. `Subject` then makes it look like mathematics: from a list of float64 arrays to
one flat vector, and the same every time.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = np.ndarray
Gradients = dict[int, Any]  # by the variable's index; None where the code gave None
Backward = Callable[[list[Array]], Gradients]  # takes one upstream gradient for each output
Run = Callable[[list[Array]], tuple[list[Any], Backward]]  # takes its own copy of each variable
Swap = tuple[int, Array]  # a variable's index, and another value for it


class ConventionError(Exception):
    """The code ran, but what it returned does not have the agreed form."""


@dataclass(frozen=True)
class Variable:
    """An array that the output may depend on."""

    name: str
    value: Array
    position: int | None = None  # of the argument that holds it

    @property
    def gradient(self) -> str:
        """What a student calls its gradient."""
        return f"d{self.name}" if self.name.isidentifier() else f"the gradient of {self.name}"

    def read(self, gradient: Any) -> Array | None:
        """Take in the code's gradient. That of a plain number may come in any shape of size 1."""
        if gradient is None:
            return None
        numbers = as_numbers(gradient, self.gradient)
        return numbers.reshape(()) if numbers.size == 1 and self.value.ndim == 0 else numbers


class Subject:
    """Runs the code once as given, which may raise, and then as often as the checker likes."""

    def __init__(self, run: Run, variables: Sequence[Variable], rewind: Callable[[], None]) -> None:
        self._run, self._rewind = run, rewind  # `rewind` restarts the random generators
        self.variables = variables
        self.given = [np.asarray(variable.value, np.float64) for variable in variables]
        outputs, backward = run([x.copy() for x in self.given])
        self.shapes = [as_numbers(output, "The output").shape for output in outputs]
        self.size = sum(math.prod(shape) for shape in self.shapes)
        self.checked = list(backward([np.ones(shape) for shape in self.shapes]))

    def forward(self, values: list[Array]) -> Array:
        """Return all outputs in one vector, which is NaN where `values` are out of the domain."""
        self._rewind()
        try:
            output = join(self._run([x.copy() for x in values])[0])
        except Exception:  # math.log(-1e-9), say, or the student's own assertion
            return np.full(self.size, np.nan)
        return output if output.size == self.size else np.full(self.size, np.nan)

    def backward(
        self, values: list[Array], upstream: Array, swap: Swap | None = None
    ) -> dict[int, Array | None]:
        """Return the code's gradients. The forward runs anew, as a backward may spoil its cache.

        `swap` is written into a variable between the two passes, and so into a cache that holds it.
        """
        self._rewind()
        copies = [x.copy() for x in values]
        _, backward = self._run(copies)
        if swap is not None:
            copies[swap[0]][...] = swap[1]
        gradients = backward(split(upstream, self.shapes))
        return {i: self.variables[i].read(gradients.get(i)) for i in self.checked}


def as_numbers(thing: Any, what: str) -> Array:
    """Return `thing` as a new float64 array, or say what it is instead."""
    try:
        array = np.asarray(thing)
    except ValueError:  # a ragged list
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        kind = f"an array of {thing.dtype}" if isinstance(thing, Array) else type(thing).__name__
        raise ConventionError(f"{what} should be an array of real numbers, but it is {kind}.")
    return array.astype(np.float64, order="C")


def join(arrays: Sequence[Any]) -> Array:
    """Lay arrays end to end in one float64 vector."""
    return np.concatenate(arrays, axis=None, dtype=np.float64)


def split(vector: Array, shapes: Sequence[tuple[int, ...]]) -> list[Array]:
    """Undo `join`, into new arrays."""
    arrays, start = [], 0
    for shape in shapes:
        stop = start + math.prod(shape)
        arrays.append(vector[start:stop].reshape(shape).copy())
        start = stop
    return arrays


def replaced(values: list[Array], index: int, value: Array) -> list[Array]:
    """Return `values` with one of them exchanged."""
    return [*values[:index], np.asarray(value), *values[index + 1 :]]
