"""A whole network whose backward pass takes the targets. It names no loss, so we try the usual."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..arrays import plain
from ..names import parameters_of, required_by, target_rank
from ..nesting import leaves
from ..report import Report
from ..subject import Array
from ..training.function import check_training
from ..training.losses import USUAL
from .arguments import Arguments, Wrt
from .holdings import Original
from .judging import Way, choose, judge
from .methods import output_left_in
from .readings import RATES, Reading, Role
from .sources import Style

X, Y = 0, 1  # the positions of the two inputs


def takes_targets(model: Any, methods: tuple[str, str], inputs: Any) -> bool:
    """Whether the second of two inputs is for the backward pass alone."""
    is_pair = isinstance(inputs, tuple | list) and len(inputs) == 2
    forward, backward = (getattr(model, name) for name in methods)
    if not is_pair or len(required_by(forward)) != 1 or not required_by(backward):
        return False
    return len(parameters_of(forward)) == 1 or any(map(target_rank, required_by(backward)))


def check_against_usual_losses(
    model: Any, methods: tuple[str, str], inputs: Any, wrt: Wrt
) -> Report:
    """Check the network as the gradient of whichever loss fits it best, times any one factor."""
    (name,), wanted = (required_by(getattr(model, method)) for method in methods)

    def passes(loss: str, reading: Reading, twin: Any, given: list[Any]) -> Any:
        forward, backward = (getattr(twin, method) for method in methods)
        result = forward(given[X])
        result = output_left_in(twin, forward) if result is None else result
        out, y = _output_for(result, np.asarray(plain(given[Y])))
        total = USUAL[loss][0](np.asarray(plain(out)), y).sum()
        return total, functools.partial(reading.call, backward, given, out, result)

    def ways(*_: Any) -> Iterator[Way]:
        for roles, loss in itertools.product(_bindings(wanted, name), USUAL):
            reading = Reading(
                roles, note=f"The network names no loss, so the {loss} was taken for it."
            )
            style = Style(gives_loss=True, any_factor=True)
            yield Way(functools.partial(passes, loss, reading), reading, style)

    arguments = Arguments([name, "y"], inputs, wrt)
    report = judge(ways, arguments, [model], model)
    if not report.findings or report.line:
        return report
    # Our loss is in no line of the student's. A watched training step needs none.
    call, way = choose(ways, arguments, model, [model])
    twin, given = Original(model, call.promote).copy(), arguments.as_given(call.promote)
    return report.with_line_of(check_training(lambda: way.passes(twin, given)[1]([np.ones(())])))


def _bindings(wanted: list[str], input_name: str) -> Iterator[dict[str, Role | int]]:
    """The ways to give the backward pass the inputs, the targets and the output."""
    known: dict[str, Role | int] = {name: Role.RATE for name in wanted if name in RATES}
    known |= {name: Role.CACHE for name in wanted if "cache" in name}
    known |= {name: X for name in wanted if name == input_name}
    if any(map(target_rank, wanted)):
        known[max(wanted, key=target_rank)] = Y
    free = [name for name in wanted if name not in known]
    left = [role for role in (X, Y, Role.OUTPUT, Role.RATE) if role not in known.values()]
    for roles in itertools.permutations(left + [Role.CACHE], len(free)):
        if Y in (*known.values(), *roles):
            yield known | dict(zip(free, roles))


def _output_for(result: Any, y: Array) -> tuple[Any, Array]:
    """The prediction among what the forward pass gave, and the targets in its shape."""
    arrays = [leaf for _, leaf in leaves(result)]
    out = next((x for x in reversed(arrays) if np.shape(x) == y.shape), arrays[-1])
    shape = tuple(np.shape(out))
    if y.size == np.prod(shape):
        return out, y.reshape(shape)
    labels = y.astype(int).ravel()
    by_rows = shape[0] == labels.size
    one_hot = np.eye(shape[-1 if by_rows else 0])[labels]
    return out, (one_hot if by_rows else one_hot.T).reshape(shape)
