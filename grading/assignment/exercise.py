"""What a teacher writes: one `Exercise` for each layer."""

import keyword
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from ...autograd import InputError


@dataclass(frozen=True)
class Exercise:
    """A layer whose forward and backward students write in NumPy.

    For the name "affine" they define `affine_forward(*inputs) -> (out, cache)` and
    `affine_backward(dout, cache) -> gradients`.

    Args:
        name: The exercise's column in the grades, and the start of its functions' names.
        reference: The forward, written on Tensors. The engine supplies its gradient.
        inputs: A shape for each argument, filled with standard normal numbers; or a function
            from a NumPy generator to the arguments.
        points: What the exercise is worth.
        forward_share: The part of the points, from 0 to 1, that a right forward earns alone.
        wrt: The arguments whose gradients are asked for, by name or position. By default, every
            array of floats.
        forward: The name of the students' forward, if it is not `{name}_forward`.
        backward: The name of their backward, if it is not `{name}_backward`.
        loss: The name of one function that returns `(loss, gradients)`, in place of those two.
        gradient_scale: A factor for some arguments' gradients, where a course folds 1/m into them.
        allow: Imports to allow: an autograd library, or a module of the course's own.
        seconds: The time limit, for loading the definitions and three calls of each function.
        memory_mb: The memory limit, in megabytes.

    >>> from chalkgrad.grading import Exercise
    >>> Exercise("affine", lambda x, w, b: x @ w + b, inputs=[(4, 3), (3, 5), (5,)]).functions
    ('affine_forward', 'affine_backward')
    """

    name: str
    reference: Callable[..., Any]
    inputs: Sequence[Sequence[int]] | Callable[[np.random.Generator], Any]
    points: float = 1
    _: KW_ONLY
    forward_share: float = 0
    wrt: Sequence[str | int] | None = None
    forward: str | None = None
    backward: str | None = None
    loss: str | None = None
    gradient_scale: Mapping[str, float] = field(default_factory=dict)
    allow: Sequence[str] = ()
    seconds: float = 5
    memory_mb: int = 2048

    @property
    def functions(self) -> tuple[str, ...]:
        """The names of the functions that students define."""
        if self.loss:
            return (self.loss,)
        return self.forward or f"{self.name}_forward", self.backward or f"{self.name}_backward"

    def error(self, problem: str) -> InputError:
        """An error for the teacher, which says which exercise is at fault."""
        return InputError(f"exercise {self.name!r}: {problem}")

    def __post_init__(self) -> None:
        for option in ("wrt", "allow"):
            if isinstance(value := getattr(self, option), str | int):
                object.__setattr__(self, option, (value,))
        self._check_names()
        self._check_numbers()
        if not callable(self.reference):
            raise self.error("reference must be a function, such as lambda x, w: x @ w.")
        if not callable(self.inputs) and not _are_shapes(self.inputs):
            raise self.error(
                f"inputs is {self.inputs!r}. Give a list of shapes, such as [(4, 3), (3,)], or a "
                "function from a NumPy generator to the arguments."
            )

    def _check_names(self) -> None:
        if not isinstance(self.name, str) or self.name.lower() in ("", "student", "total"):
            raise self.error('the name must be text other than "student" and "total".')
        if self.loss and (self.forward or self.backward):
            raise self.error("give either loss, or forward and backward.")
        for name in self.functions:
            if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
                raise self.error(
                    f"students cannot define a function called {name!r}. Rename the exercise, or "
                    'name the functions with forward="..." and backward="...".'
                )

    def _check_numbers(self) -> None:
        ranges = {
            "points": (0, math.inf),
            "forward_share": (0, 1),
            "seconds": (0.01, 86_400),
            "memory_mb": (16, 2**20),
        }
        for option, (low, high) in ranges.items():
            value: Any = getattr(self, option)
            if not (isinstance(value, Real) and low <= float(value) <= high and value != math.inf):
                span = f"of {low} or more" if high == math.inf else f"from {low} to {high}"
                raise self.error(f"{option} is {value!r}, but must be a number {span}.")


def _are_shapes(shapes: Any) -> bool:
    return isinstance(shapes, list | tuple) and all(
        isinstance(shape, list | tuple)
        and all(isinstance(n, int | np.integer) and n > 0 for n in shape)
        for shape in shapes
    )
