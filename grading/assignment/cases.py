"""Draw an exercise's inputs, and work out the right answers with the engine."""

import contextlib
import copy
import inspect
import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...autograd import Tensor, enable_grad, tensor
from ...checker import choose_upstreams
from ..sandbox.runner import wire
from .exercise import Exercise

DRAWS = 3  # one draw of small inputs can miss a mistake: all of a ReLU's may be positive
NUDGE = 1e-9  # off a kink, relative to the size of the inputs

Arrays = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Case:
    """One draw of an exercise's inputs. Only `arguments` and `upstreams` reach the child."""

    exercise: Exercise
    names: tuple[str, ...]
    arguments: tuple[Any, ...]
    wrt: tuple[int, ...]
    outputs: Arrays
    upstreams: list[Arrays]  # the first decides; the rest help to name a mistake
    gradients: Arrays  # for the first upstream
    also_right: tuple[Arrays, ...] = ()  # where the inputs lie on a kink or a tie

    def true_gradients(self, arguments: tuple[Any, ...], upstream: Arrays) -> Arrays:
        """The reference's gradients, also at arguments that the checker has altered."""
        if upstream is self.upstreams[0] and all(
            mine is given for mine, given in zip(self.arguments, arguments)
        ):
            return self.gradients
        return _gradients(self.exercise, self.names, arguments, self.wrt, upstream)


@np.errstate(all="ignore")  # a NaN gets a better message below than NumPy's warning
def draw_cases(exercise: Exercise, seed: int) -> list[Case]:
    """Make the cases of `exercise`, and refuse one on which no student could be marked fairly."""
    rng = np.random.default_rng([seed, zlib.crc32(exercise.name.encode())])
    return [_draw_case(exercise, rng) for _ in range(DRAWS)]


def _draw_case(exercise: Exercise, rng: np.random.Generator) -> Case:
    arguments = _draw_arguments(exercise, rng)
    names = _argument_names(exercise, len(arguments))
    wrt = _positions(exercise, names, arguments)
    try:
        outputs, again = (
            tuple(out.detach().numpy() for out in _forward(exercise, arguments, wrt)[0])
            for _ in range(2)
        )
        upstreams = choose_upstreams([out.shape for out in outputs], seed=int(rng.integers(2**32)))
        if exercise.loss:
            upstreams = [tuple(np.ones(out.shape) for out in outputs)]
        gradients = _gradients(exercise, names, arguments, wrt, upstreams[0])
    except Exception as error:
        raise exercise.error(f"the reference raised {type(error).__name__}: {error}") from error
    if not all(np.isfinite(array).all() for array in (*outputs, *gradients)):
        raise exercise.error(
            "the reference or its gradient is NaN or infinite. Shapes are filled with numbers of "
            "both signs. For others, pass a function: inputs=lambda rng: [rng.random((4, 3))]."
        )
    if not all(map(np.array_equal, outputs, again)):
        raise exercise.error(
            "the reference is random, so no student could match it. Draw the random part, such as "
            "a dropout mask, in inputs, and pass it as an argument."
        )
    if exercise.loss and [out.size for out in outputs] != [1]:
        raise exercise.error("with loss=, the reference must return one number.")
    case = Case(exercise, names, arguments, wrt, outputs, upstreams, gradients)
    with contextlib.suppress(Exception):  # the reference may refuse inputs past its domain's edge
        case = replace(case, also_right=_other_sides(case))
    return case


def _other_sides(case: Case) -> tuple[Arrays, ...]:
    """The gradients on each side of a kink, such as ReLU's at 0, and their mean.

    Nudging up or down chooses the side. Nudging by a rising or falling ramp breaks ties in favour
    of the last entry or the first.
    """
    sides = []
    for ramp in ((1, 2), (2, 1), (-1, -2), (-2, -1)):
        arguments = list(case.arguments)
        for i in case.wrt:
            x = arguments[i]
            step = NUDGE * (float(np.abs(x).max()) or 1)
            arguments[i] = np.asarray(x + step * np.linspace(*ramp, x.size).reshape(x.shape))
        sides.append(case.true_gradients(tuple(arguments), case.upstreams[0]))
    sides.append(tuple(np.mean(each, axis=0) for each in zip(*sides)))
    size = max(np.abs(gradient).max() for gradient in case.gradients)
    return tuple(
        side
        for side in sides
        if any(np.abs(a - b).max() > 1e-3 * size for a, b in zip(side, case.gradients))
    )


def _draw_arguments(exercise: Exercise, rng: np.random.Generator) -> tuple[Any, ...]:
    if not callable(exercise.inputs):
        return tuple(rng.standard_normal(tuple(shape)) for shape in exercise.inputs)
    try:
        drawn = exercise.inputs(rng)
    except Exception as error:
        raise exercise.error(f"inputs(rng) raised {type(error).__name__}: {error}") from error
    try:  # there and back, so that the reference gets just what the student will
        return wire.decode(
            wire.encode(tuple(drawn) if isinstance(drawn, list | tuple) else (drawn,))
        )
    except TypeError as error:
        raise exercise.error(
            f"inputs(rng) must return NumPy arrays or plain data: {error}."
        ) from None


def _argument_names(exercise: Exercise, count: int) -> tuple[str, ...]:
    try:
        parameters = inspect.signature(exercise.reference).parameters.values()
    except ValueError:  # a built-in function
        parameters = ()
    names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return tuple(names[i] if i < len(names) else f"input{i}" for i in range(count))


def _is_float_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def _positions(
    exercise: Exercise, names: tuple[str, ...], arguments: tuple[Any, ...]
) -> tuple[int, ...]:
    """Where the arguments stand whose gradients are asked for."""
    floats = [i for i, argument in enumerate(arguments) if _is_float_array(argument)]
    known = {key: i for i in floats for key in (i, names[i])}
    wanted = floats if exercise.wrt is None else exercise.wrt
    if not wanted:
        raise exercise.error("there is no gradient to ask for. Pass an array of floats in inputs.")
    for key in (*wanted, *exercise.gradient_scale):
        if key not in known:
            choices = ", ".join(names[i] for i in floats) or "none"
            raise exercise.error(
                f"{key!r} is not among the arrays of floats, which are: {choices}."
            )
    return tuple(known[key] for key in wanted)


def _forward(
    exercise: Exercise, arguments: tuple[Any, ...], wrt: tuple[int, ...]
) -> tuple[tuple[Tensor, ...], list[Tensor]]:
    """Run the reference in double precision. Return its outputs, and the leaves for `wrt`."""
    given = list(copy.deepcopy(arguments))
    for i, value in enumerate(given):
        if isinstance(value, np.ndarray):
            value = value.astype(np.float64) if _is_float_array(value) else value
            given[i] = tensor(value, requires_grad=i in wrt)
    result = exercise.reference(*given)
    outputs = tuple(result) if isinstance(result, list | tuple) else (result,)
    if not outputs or not all(isinstance(out, Tensor) for out in outputs):
        raise TypeError("it must return a Tensor, or a tuple of them, and no cache.")
    return outputs, [given[i] for i in wrt]


def _gradients(
    exercise: Exercise,
    names: tuple[str, ...],
    arguments: tuple[Any, ...],
    wrt: tuple[int, ...],
    upstream: Arrays,
) -> Arrays:
    with enable_grad():
        outputs, leaves = _forward(exercise, arguments, wrt)
        terms = [(out * tensor(part)).sum() for out, part in zip(outputs, upstream)]
        sum(terms[1:], terms[0]).backward()
    return tuple(
        np.zeros(leaf.shape)
        if leaf.grad is None
        else np.asarray(leaf.grad.numpy() * exercise.gradient_scale.get(names[i], 1))
        for i, leaf in zip(wrt, leaves)
    )
