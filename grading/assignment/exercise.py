"""What a teacher writes: one `Exercise` for each layer."""

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from ...autograd import InputError

Inputs = Sequence[Sequence[int]] | Callable[[np.random.Generator], Any]
FORWARD, BACKWARD = "forward", "backward"  # parts of an exercise, as its gradients' names are


@dataclass(frozen=True)
class Exercise:
    """Something whose forward and backward students write by hand.

    For the name "affine" they define `affine_forward(*inputs) -> (out, cache)` and
    `affine_backward(dout, cache) -> gradients`. The options from `forward` to `engine` name other
    code. Each is an expression in the student's names, such as "Linear(3, 5)".

    Args:
        name: The exercise's column in the grades, and the start of its functions' names.
        reference: The forward, written on Tensors. The engine supplies its gradient.
        inputs: A shape for each argument, filled with standard normal numbers; or a function
            from a NumPy generator to the arguments.
        points: What the exercise is worth, or what each part is: `{"forward": 1, "x": 2}`.
        forward_share: The part of the points, from 0 to 1, that a right forward earns alone.
        wrt: The arguments whose gradients are asked for, by name or position. By default, every
            array of floats. With `()`, only values are compared.
        forward: The students' forward, if it is not `{name}_forward`.
        backward: Their backward, if it is not `{name}_backward`.
        cost: Their loss function, where a network is three functions.
        loss: One function that returns `(loss, gradients)`.
        layer: An object with `forward` and `backward` methods.
        engine: A class like micrograd's `Value`, on whose objects `reference` is then run.
        adapter: For any other code: `adapter(student, *inputs)` returns the output and a function
            from the upstream gradient to the gradients. It runs beside the student's code.
        cases: Further inputs, each given as `inputs` is.
        hidden: Further inputs that feedback never shows, and that a handout leaves out.
        keep: For dropout, the chance that an entry is kept. The mask is read from the student's
            output, and `reference` gets it as one more argument.
        tensors: "torch" if students work on PyTorch's tensors. They may not use its autograd.
        by_hand: Whether to hold a backward that uses finite differences or an engine.
        gradient_scale: A factor for some arguments' gradients, where a course folds 1/m into them.
        allow: Imports to allow: an autograd library, or a module of the course's own.
        seconds: The time limit, for loading the student's code and three calls for each case.
        memory_mb: The memory limit, in megabytes.

    >>> from chalkgrad.grading import Exercise
    >>> Exercise("affine", lambda x, w, b: x @ w + b, inputs=[(4, 3), (3, 5), (5,)]).functions
    ('affine_forward', 'affine_backward')
    """

    name: str
    reference: Callable[..., Any]
    inputs: Inputs
    points: Any = 1  # a number once the exercise is made: a dict goes into `parts`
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
    cost: str | None = None
    layer: str | None = None
    engine: str | None = None
    adapter: Callable[..., Any] | None = None
    cases: Sequence[Inputs] = ()
    hidden: Sequence[Inputs] = ()
    keep: float | None = None
    tensors: str = "numpy"
    by_hand: bool = True
    parts: Mapping[str, float] = field(init=False)  # the points for the forward, and for the rest

    @property
    def has_gradients(self) -> bool:
        return self.wrt is None or len(self.wrt) > 0

    @property
    def shape(self) -> str:
        """Which form the students' code has."""
        given = (form for form in ("adapter", "layer", "engine", "loss") if getattr(self, form))
        return next(given, "network" if self.cost else "pair" if self.has_gradients else "values")

    @property
    def is_loss(self) -> bool:
        """Whether the students' code ends in a loss, and so takes no upstream gradient."""
        return self.shape in ("loss", "network")

    @property
    def functions(self) -> tuple[str, ...]:
        """What students define, as expressions. An adapter finds that for itself."""
        forward = self.forward or f"{self.name}_forward"
        backward = self.backward or f"{self.name}_backward"
        forms: dict[str, tuple[Any, ...]] = {
            "adapter": (),
            "pair": (forward, backward),
            "network": (forward, self.cost, backward),
            "values": (forward,),
        }
        return forms[self.shape] if self.shape in forms else (getattr(self, self.shape),)

    @property
    def imports(self) -> tuple[str, ...]:
        """The imports that are allowed here and not elsewhere."""
        return (*self.allow, "torch") if self.tensors == "torch" else tuple(self.allow)

    def settings(self) -> list[Any]:
        """The options that a mark depends on, but for functions.

        A results folder holds a digest of these. So an option after `memory_mb` is listed only
        where it is used, and folders from before it was added stay valid.
        """
        always = (
            "name inputs points forward_share wrt forward backward loss gradient_scale allow "
            "seconds memory_mb"
        )
        found = [getattr(self, option) for option in always.split()]
        for option in ("cost", "layer", "engine", "keep", "tensors", "by_hand"):
            if getattr(self, option) != getattr(Exercise, option):
                found.append((option, getattr(self, option)))
        if self.hidden or self.parts != self._usual_parts():
            found.append((len(self.hidden), self.parts))
        return [value for value in found if not callable(value)]

    def error(self, problem: str) -> InputError:
        """An error for the teacher, which says which exercise is at fault."""
        return InputError(f"exercise {self.name!r}: {problem}")

    def __post_init__(self) -> None:
        for option in ("wrt", "allow"):
            if isinstance(value := getattr(self, option), str | int):
                object.__setattr__(self, option, (value,))
        self._check_code()
        self._check_numbers()
        for option in ("cases", "hidden"):
            if callable(value := getattr(self, option)) or (value and _are_shapes(value)):
                object.__setattr__(self, option, (value,))
        for inputs in (self.inputs, *self.cases, *self.hidden):
            if not callable(inputs) and not _are_shapes(inputs):
                raise self.error(
                    f"inputs is {inputs!r}. Give a list of shapes, such as [(4, 3), (3,)], or a "
                    "function from a NumPy generator to the arguments."
                )

    def _check_code(self) -> None:
        if not isinstance(self.name, str) or self.name.lower() in ("", "student", "total"):
            raise self.error('the name must be text other than "student" and "total".')
        if not callable(self.reference):
            raise self.error("reference must be a function, such as lambda x, w: x @ w.")
        if self.adapter is not None and not callable(self.adapter):
            raise self.error("adapter must be a function of the student and the inputs.")
        if self.tensors not in ("numpy", "torch"):
            raise self.error(f'tensors is {self.tensors!r}, but must be "numpy" or "torch".')
        forms = [self.forward or self.backward or self.cost, self.loss, self.layer, self.engine]
        if sum(map(bool, [*forms, self.adapter])) > 1:
            raise self.error("give either loss, layer, engine, adapter, or forward and backward.")
        for text in self.functions:
            if not _names_code(text):
                raise self.error(
                    f"students cannot define a function called {text!r}. Rename the exercise, or "
                    'name their code, as in forward="conv", backward="conv_back" or layer="ReLU".'
                )

    def _check_numbers(self) -> None:
        ranges = {"forward_share": (0, 1), "seconds": (0.01, 86_400), "memory_mb": (16, 2**20)}
        for option, span in (ranges | ({} if self.keep is None else {"keep": (0, 1)})).items():
            object.__setattr__(self, option, self._number(option, getattr(self, option), *span))
        if not isinstance(given := self.points, Mapping):
            object.__setattr__(self, "points", self._number("points", given))
            object.__setattr__(self, "parts", self._usual_parts())
            return
        if self.forward_share:
            raise self.error('with points for each part, give "forward" its points there.')
        parts = {part: self._number(f"points[{part!r}]", worth) for part, worth in given.items()}
        object.__setattr__(self, "parts", {FORWARD: 0} | parts)
        object.__setattr__(self, "points", sum(parts.values()))

    def _usual_parts(self) -> dict[str, float]:
        if not self.has_gradients:
            return {FORWARD: self.points}
        forward = self.forward_share * self.points
        return {FORWARD: forward, BACKWARD: self.points - forward}

    def _number(self, option: str, value: Any, low: float = 0, high: float = math.inf) -> Any:
        if not (isinstance(value, Real) and low <= float(value) <= high and value != math.inf):
            span = f"of {low} or more" if high == math.inf else f"from {low} to {high}"
            raise self.error(f"{option} is {value!r}, but must be a number {span}.")
        if type(value) in (int, float):
            return value
        return int(value) if isinstance(value, np.integer) else float(value)


def _names_code(text: Any) -> bool:
    try:
        return isinstance(ast.parse(text, mode="eval").body, ast.Name | ast.Attribute | ast.Call)
    except (SyntaxError, TypeError, ValueError):
        return False


def _are_shapes(shapes: Any) -> bool:
    return isinstance(shapes, list | tuple) and all(
        isinstance(shape, list | tuple)
        and all(isinstance(n, int | np.integer) and n > 0 for n in shape)
        for shape in shapes
    )
