"""Draw an exercise's inputs, and work out the right answers with the engine."""

import contextlib
import copy
import functools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...autograd import Tensor, enable_grad, tensor
from ...checker import choose_upstreams
from ...checker.arrays import is_float_array
from ...checker.names import name_among, parameters_of
from ...checker.nesting import Path, leaves, rebuild
from ..sandbox.runner import wire
from .exercise import BACKWARD, FORWARD, Exercise, Inputs

DRAWS = 3  # one draw of small inputs can miss a mistake: all of a ReLU's may be positive
NUDGE = 1e-9  # off a kink, relative to the size of the inputs
ENLARGED = 2.0**18  # a power of two, which changes no digit of a formula's rounding
MIN_MASK = 1000  # entries; with fewer, a wrong chance of being kept could pass for luck

Arrays = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Question:
    """One draw of an exercise's inputs, and the reference's answers to it."""

    exercise: Exercise
    names: tuple[str, ...]  # of the arguments
    arguments: tuple[Any, ...]
    wrt: tuple[Path, ...]  # where the arrays lie whose gradients are asked for
    mask: np.ndarray | None = None  # of a random layer: the entries that it kept

    @property
    def values(self) -> Arrays:
        """The arrays whose gradients are asked for."""
        found = dict(leaves(self.arguments))
        return tuple(found[path] for path in self.wrt)

    def name_of(self, path: Path) -> str:
        """What a student calls an array: params["W1"] is just W1."""
        return name_among(self.names, path)

    def factor_of(self, path: Path) -> float:
        """What the course folds into an array's gradient, such as 1/m."""
        return self.exercise.gradient_scale.get(self.name_of(path), 1)

    def changed(self, values: dict[Path, Any]) -> "Question":
        """The same question, with other values in some places."""
        return replace(self, arguments=rebuild(self.arguments, lambda at, x: values.get(at, x)))

    def true_outputs(self) -> dict[Path, np.ndarray]:
        """What the reference returns, each array under its place in the result."""
        return {
            path: np.array(out.detach().numpy() if isinstance(out, Tensor) else out)
            for path, out in self._forward()[0].items()
        }

    def true_gradients(self, upstream: Arrays) -> Arrays:
        with enable_grad():
            outputs, variables = self._forward()
            pairs = zip(outputs.values(), upstream)
            terms = [(out * tensor(part)).sum() for out, part in pairs if isinstance(out, Tensor)]
            sum(terms[1:], terms[0]).backward()
        return tuple(
            np.zeros(x.shape)
            if x.grad is None
            else np.asarray(x.grad.numpy() * self.factor_of(path))
            for path, x in zip(self.wrt, variables)
        )

    def _forward(self) -> tuple[dict[Path, Any], list[Tensor]]:
        """Run the reference in double precision. Return its outputs, and the leaves for `wrt`."""

        def as_tensor(path: Path, value: Any) -> Any:
            if not isinstance(value, np.ndarray) or (len(path) > 1 and path not in self.wrt):
                return copy.deepcopy(value)
            value = value.astype(np.float64 if is_float_array(value) else value.dtype)
            return tensor(value, requires_grad=path in self.wrt)

        given = rebuild(self.arguments, as_tensor)
        variables = dict(leaves(given))
        mask = () if self.exercise.keep is None else (tensor(self._mask_or_ones()),)
        outputs = dict(leaves(self.exercise.reference(*given, *mask)))
        # Values and state may be plain arrays. Elsewhere, one is a cache returned by habit.
        is_free = self.exercise.adapter or not self.wrt
        kinds = (Tensor, np.ndarray, np.number, int, float) if is_free else Tensor
        has_graph = not self.wrt or any(isinstance(out, Tensor) for out in outputs.values())
        if not (outputs and has_graph and all(isinstance(x, kinds) for x in outputs.values())):
            raise TypeError("it must return a Tensor, or a tuple of them, and no cache.")
        return outputs, [variables[path] for path in self.wrt]

    def _mask_or_ones(self) -> np.ndarray:
        return np.ones(np.shape(self.arguments[0])) if self.mask is None else self.mask


@dataclass(frozen=True)
class Case:
    """A question with its answers. Only the arguments and `upstreams` reach the child."""

    question: Question
    is_hidden: bool
    outputs: dict[Path, np.ndarray]
    upstreams: list[Arrays]  # the first decides; the rest help to name a mistake
    gradients: Arrays  # for the first upstream
    also_right: tuple[Arrays, ...] = ()  # where the inputs lie on a kink or a tie

    def with_mask(self, mask: np.ndarray) -> "Case":
        """The right answers for a random layer that kept these entries."""
        question = replace(self.question, mask=mask.astype(float))
        gradients = question.true_gradients(self.upstreams[0]) if question.wrt else ()
        return Case(question, self.is_hidden, question.true_outputs(), self.upstreams, gradients)

    @functools.cached_property
    def enlarged(self) -> "Case | None":
        """The case at far larger inputs, if the reference is at most quadratic in each array.

        Only then does a finite difference with a long step give the right gradient.
        """
        question, upstream = self.question, self.upstreams[0]
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            for i, (path, x) in enumerate(zip(question.wrt, question.values)):
                below, above = (
                    question.changed({path: np.asarray(times * x)}).true_gradients(upstream)[i]
                    for times in (0.99, 1.01)
                )
                if np.abs(below + above - 2 * self.gradients[i]).max() > 1e-10 * abs(above).max():
                    return None
            large = (np.asarray(ENLARGED * x) for x in question.values)
            question = question.changed(dict(zip(question.wrt, large)))
            # A gradient that is read from a weight's update must grow as the weight does.
            if not question.exercise.is_loss:
                upstream = tuple(np.asarray(ENLARGED * part) for part in upstream)
            outputs, gradients = question.true_outputs(), question.true_gradients(upstream)
            return Case(question, self.is_hidden, outputs, [upstream], gradients)
        return None


@np.errstate(all="ignore")  # a NaN gets a better message below than NumPy's warning
def draw_cases(exercise: Exercise, seed: int) -> list[Case]:
    """Make the cases of `exercise`, and refuse one on which no student could be marked fairly."""
    rng = np.random.default_rng([seed, zlib.crc32(exercise.name.encode())])
    sets = [(inputs, False) for inputs in (exercise.inputs, *exercise.cases)]
    sets += [(inputs, True) for inputs in exercise.hidden]
    cases = [_draw_case(exercise, *each, rng) for each in sets for _ in range(DRAWS)]
    _check_keys(exercise, [case.question for case in cases])
    return cases


def _draw_case(exercise: Exercise, inputs: Inputs, hidden: bool, rng: np.random.Generator) -> Case:
    arguments = _draw_arguments(exercise, inputs, rng)
    known = [parameter.name for parameter in parameters_of(exercise.reference)]
    names = tuple(known[i] if i < len(known) else f"input{i}" for i in range(len(arguments)))
    question = Question(exercise, names, arguments, _wanted(exercise, names, arguments))
    try:
        outputs, again = question.true_outputs(), question.true_outputs()
        shapes = [out.shape for out in outputs.values()]
        upstreams = choose_upstreams(shapes, seed=int(rng.integers(2**32)))
        if exercise.is_loss or not question.wrt:
            upstreams = [tuple(map(np.ones, shapes))]
        gradients = question.true_gradients(upstreams[0]) if question.wrt else ()
    except Exception as error:
        raise exercise.error(f"the reference raised {type(error).__name__}: {error}") from error
    if not all(np.isfinite(array).all() for array in (*outputs.values(), *gradients)):
        raise exercise.error(
            "the reference or its gradient is NaN or infinite. Shapes are filled with numbers of "
            "both signs. For others, pass a function: inputs=lambda rng: [rng.random((4, 3))]."
        )
    if not all(map(np.array_equal, outputs.values(), again.values())):
        raise exercise.error(
            "the reference is random, so no student could match it. For dropout, pass keep=, and "
            "take the mask as the last argument. Or draw the random part in inputs."
        )
    if (exercise.is_loss or exercise.engine) and [out.size for out in outputs.values()] != [1]:
        raise exercise.error("with loss=, cost= or engine=, the reference must return one number.")
    if exercise.engine and any(np.ndim(x) or not is_float_array(x) for x in arguments):
        raise exercise.error("a scalar engine takes single numbers, as in inputs=[(), ()].")
    if exercise.keep is not None and np.count_nonzero([*outputs.values()][0]) < MIN_MASK:
        raise exercise.error(
            f"with keep=, the output needs {MIN_MASK:,} entries that are not zero, so that a wrong "
            "chance shows. Use larger inputs, such as [(40, 50)]."
        )
    case = Case(question, hidden, outputs, upstreams, gradients)
    with contextlib.suppress(Exception):  # the reference may refuse inputs past its domain's edge
        case = replace(case, also_right=_other_sides(case) if gradients else ())
    return case


def _other_sides(case: Case) -> tuple[Arrays, ...]:
    """The gradients on each side of a kink, such as ReLU's at 0, and their mean.

    Nudging up or down chooses the side. Nudging by a rising or falling ramp breaks ties in favour
    of the last entry or the first.
    """
    sides, question = [], case.question
    for ramp in ((1, 2), (2, 1), (-1, -2), (-2, -1)):
        nudged = {}
        for path, x in zip(question.wrt, question.values):
            step = NUDGE * (float(np.abs(x).max()) or 1)
            nudged[path] = np.asarray(x + step * np.linspace(*ramp, x.size).reshape(x.shape))
        sides.append(question.changed(nudged).true_gradients(case.upstreams[0]))
    sides.append(tuple(np.mean(each, axis=0) for each in zip(*sides)))
    size = max(np.abs(gradient).max() for gradient in case.gradients)
    return tuple(
        side
        for side in sides
        if any(np.abs(a - b).max() > 1e-3 * size for a, b in zip(side, case.gradients))
    )


def _draw_arguments(exercise: Exercise, inputs: Inputs, rng: np.random.Generator) -> tuple:
    if not callable(inputs):
        return tuple(rng.standard_normal(tuple(shape)) for shape in inputs)
    try:
        drawn = inputs(rng)
    except Exception as error:
        raise exercise.error(f"inputs(rng) raised {type(error).__name__}: {error}") from error
    drawn = tuple(drawn) if isinstance(drawn, list | tuple) else (drawn,)
    if exercise.engine:
        drawn = tuple(np.array(x, float) if isinstance(x, int | float) else x for x in drawn)
    try:  # there and back, so that the reference gets just what the student will
        return wire.decode(wire.encode(drawn))
    except TypeError as error:
        raise exercise.error(
            f"inputs(rng) must return NumPy arrays or plain data: {error}."
        ) from None


def _wanted(exercise: Exercise, names: Sequence[str], arguments: tuple) -> tuple[Path, ...]:
    """Where the arrays lie whose gradients are asked for. `wrt` may name a dict or list of them."""
    floats = [path for path, leaf in leaves(arguments) if is_float_array(leaf)]
    if exercise.wrt is None:
        if not (plain := tuple(path for path in floats if len(path) == 1)):
            raise exercise.error(
                "there is no gradient to ask for. Pass an array of floats in inputs, name a dict "
                "of them in wrt, or pass wrt=() to compare values only."
            )
        return plain
    known = {key: path[0] for path in floats for key in (path[0], names[path[0]])}
    for key in exercise.wrt:
        if key not in known:
            choices = ", ".join(key for key in known if isinstance(key, str)) or "none"
            raise exercise.error(
                f"{key!r} is not among the arrays of floats, which are: {choices}."
            )
    return tuple(path for key in exercise.wrt for path in floats if path[0] == known[key])


def _check_keys(exercise: Exercise, questions: list[Question]) -> None:
    arrays = [q.name_of(path) for q in questions for path, x in leaves(q.arguments) if np.ndim(x)]
    asked = [q.name_of(path) for q in questions for path in q.wrt]
    wholes = [q.names[path[0]] for q in questions for path in q.wrt]
    parts = [FORWARD, *wholes, *asked, *([BACKWARD] if asked else [])]
    for option, keys, choices in (
        ("gradient_scale", exercise.gradient_scale, [*asked, *arrays]),
        ("points", exercise.parts, parts),
    ):
        if unknown := [key for key in keys if key not in choices]:
            listed = ", ".join(dict.fromkeys(choices))
            raise exercise.error(f"{option} names {unknown[0]!r}, but the choices are: {listed}.")
