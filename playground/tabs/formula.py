"""The Formula tab: the stepper for a typed expression, what follows a drag, and a nudge."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...autograd import Array, InputError, Node, Recording, Tensor, history
from ...expressions.parser import Expression
from ...expressions.results import require_gradient, require_scalar
from ...expressions.values import read_names, read_values
from ...viz.debugging import find_nan
from ...viz.descent import descend
from ...viz.drawing import Ids
from ...viz.explaining import Stepper, explain
from ...viz.explaining.story import Story
from ...viz.explaining.telling.narration import unwritten_steps
from ...viz.explaining.telling.updating import graph_moves, update_steps
from ...viz.numbers import format_number
from ...viz.replay import Visit, gradients_of, replay, slope_of

_RATE = "0.1"
_parse = lru_cache(maxsize=4)(Expression)


class Typed:
    """What stands in the tab's boxes. A variable that has no value yet is 1."""

    def __init__(self, formula: str, values: str, wrt: str = "") -> None:
        given = read_values([values])
        self.expression = _parse(formula, tuple(given))
        self.values = {name: given.get(name, np.array(1.0)) for name in self.expression.variables}
        self.assumed = [name for name in self.values if name not in given]
        self.wrt = read_names(wrt) or None
        if not all(np.isfinite(value).all() for value in self.values.values()):
            raise InputError("each value must be a finite number.")

    def loss(self, tensors: dict[tuple[str, int], Any] | None = None) -> Tensor:
        """The result, with its graph."""
        result = self.expression.evaluate(self.values, self.wrt, tensors)
        require_gradient(result)
        require_scalar(result)
        return result


class FormulaTab:
    """It remembers where each node is in the last picture."""

    def __init__(self) -> None:
        self.drawn: tuple[str, str] | None = None
        self.ids: list[Ids] = []

    def explain(self, formula: str, values: str, wrt: str = "", lr: str = "") -> dict[str, Any]:
        """The stepper's page, and the variables for the sliders."""
        typed = Typed(formula, values, wrt)
        steps = explain(partial(typed.loss, {}), limit=None, lr=read_rate(lr or _RATE))
        scene = steps[0].scene
        assert scene
        stepper = Stepper(steps, scene, quiz=False, overview=True)
        self.drawn = formula, wrt
        self.ids = [stepper.drawing.ids(node) for node in scene.story.nodes]
        notes = [f"{name} has no value, so it is 1." for name in typed.assumed]
        if report := find_nan(typed.loss):
            notes.append(f"{report.headline} {report.cause}")
        variables = {name: value.tolist() for name, value in typed.values.items()}
        return {"page": stepper.html, "variables": list(variables.items()), "note": " ".join(notes)}

    def drag(
        self, formula: str, values: str, step: int, wrt: str = "", lr: str = ""
    ) -> dict[str, Any]:
        """For other values: the last picture's numbers, by the id of their place, and one step.

        It lays nothing out and writes no other step, and so is quick enough to follow a finger.
        """
        if self.drawn != (formula, wrt):
            return {}
        compute = partial(Typed(formula, values, wrt).loss, {})
        story = Story(loss := compute(), None, False, {}, limit=None)
        with Recording(False), np.errstate(all="ignore"):
            visits = _visits(loss)
            numbers, steps = self._numbers(story, visits), list(unwritten_steps(story, visits))
            if step <= len(steps):
                shown = steps[step - 1]()
            else:
                gradients = {node: visit.gradient for node, visit in visits.items()}
                descent = descend(compute, (), gradients, story.nodes, read_rate(lr or _RATE))
                update = list(update_steps(story, descent, graph_moves(story, descent)))
                shown = update[step - len(steps) - 1]
        written = {id: list(map(format_number, np.ravel(x))) for id, x in numbers.items()}
        return {"numbers": written, "step": shown.html}

    def _numbers(self, story: Story, visits: dict[Node, Visit]) -> dict[str, Array]:
        numbers: dict[str, Array] = {}
        for node, ids in zip(story.nodes, self.ids):
            numbers |= dict.fromkeys(ids.value, story.values.get(node))
            if visit := visits.get(node):
                numbers |= dict.fromkeys(ids.gradient, visit.gradient)
                for at, id in ((at, id) for at, labels in ids.locals.items() for id in labels):
                    if id.endswith("-local"):
                        numbers[id] = slope_of(node, at)
                    else:  # a share of a fork's gradient, which may come through several inputs
                        numbers[id] = numbers.get(id, 0) + visit.shares[at]
        return {id: x for id, x in numbers.items() if x is not None}


def nudge(formula: str, values: str, name: str, index: list[int], by: str) -> dict[str, Any]:
    """What adding `by` to one entry of a variable does to the loss: predicted, and in fact."""
    typed, amount, entry = Typed(formula, values), _read_number("the nudge", by), tuple(index)
    tensors: dict[tuple[str, int], Any] = {}
    with np.errstate(all="ignore"):
        before = typed.loss(tensors)
        variable = next(tensor for (key, _), tensor in tensors.items() if key == name)
        gradient = gradients_of(before).get(variable.node)
        slope = 0.0 if gradient is None else float(np.asarray(gradient)[entry])
        typed.values[name] = typed.values[name].copy()
        typed.values[name][entry] += amount
        changes = {"predicted": slope * amount, "real": typed.loss().item() - before.item()}
    texts = {key: format_number(x) for key, x in changes.items()}
    return texts | {"working": f"gradient {format_number(slope)} × {format_number(amount)}"}


def read_rate(text: str) -> float:
    """A typed learning rate."""
    if (rate := _read_number("the learning rate", text)) < 0:
        raise InputError("the learning rate must be 0 or more, such as 0.1.")
    return rate


def _read_number(what: str, text: str) -> float:
    """One typed number, such as 0.5, 1e-3 or 1/4."""
    try:
        number = float(read_values([f"x={text}"])["x"].item())
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{what} must be a number, such as 0.1.")
    return number


def _visits(loss: Tensor) -> dict[Node, Visit]:
    visits = replay(history(loss.node), np.ones_like(loss.array)[()], keep_shares=True)
    return {visit.node: visit for visit in visits}
