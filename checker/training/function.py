"""Checking a training step that is a Python function."""

import contextlib
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...autograd import InputError
from ...reaching import walk
from ..algorithm import quietly
from ..names import required_by
from ..numerics.randomness import Replay
from ..report import Report
from ..tracing.functions import Exchange, is_users
from .losses import Loss
from .step import check_step
from .watching import Watched

SECONDS = 60.0


def check_training(step: Callable[[], Any], loss: Callable[[], Any] | None = None) -> Report:
    """Check the gradients in one training step, and find the first line that is wrong.

    `step()` trains NumPy weights, however it is written. `loss()` gives the loss at the present
    weights. Without it, the check takes the loss that the step computes, or else a usual one.
    Afterwards the weights, and all else that the two can reach, are as they were.
    """
    for name, function in [("step", step), ("loss", loss)][: 1 if loss is None else 2]:
        if not callable(function) or required_by(function):
            raise InputError(
                f"`{name}` must be a function that takes no arguments, such as `lambda: "
                f"net.{name}(X, y)`."
            )

    def watch(edited: dict[str, str], size: int) -> Watched:
        things = [thing for _, thing in walk({"step": step, "loss": loss})]
        with _restored(things), Replay([step, loss]), Exchange(edited) as exchange:
            for thing in things:
                if isinstance(thing, types.FunctionType):
                    exchange.take(thing)
            watched = Watched(exchange, SECONDS, size)

            def program() -> None:
                if loss is not None:
                    with Replay([step, loss]):  # the step then draws the same numbers, for dropout
                        node = watched.recorder.memory.read(loss())
                    if not node.site:
                        raise InputError(
                            "`loss` must return a number that it computes from the weights."
                        )
                    watched.loss = Loss([(node, None)], node.site)
                step()
                if not watched.watcher.step and watched.watcher.finish(is_cut_short=False):
                    watched.watch_the_sums()
                    if not watched.recorder.stop_reason:
                        step()

            watched.run(program, lambda: _variables(step))
        return watched

    with quietly():
        return check_step(watch)


def _variables(step: Any) -> dict[str, Any]:
    """What `step` can reach under a plain name."""
    return {name: thing for name, thing in walk({"self": step}) if name.isidentifier()}


@contextlib.contextmanager
def _restored(things: list[Any]) -> Iterator[None]:
    """Put back every array, container, attribute and variable among `things`."""
    with contextlib.ExitStack() as undo:
        for thing in things:
            if isinstance(thing, np.ndarray) and thing.flags.writeable:
                undo.callback(np.copyto, thing, thing.copy())
            elif isinstance(thing, list):
                undo.callback(thing.__setitem__, slice(None), thing[:])
            elif isinstance(thing, dict):
                undo.callback(_refill, thing, dict(thing))
            elif isinstance(thing, types.FunctionType) and is_users(thing.__code__.co_filename):
                undo.callback(_refill, thing.__globals__, dict(thing.__globals__))
                for cell in thing.__closure__ or ():
                    with contextlib.suppress(ValueError):  # a variable that is not yet assigned
                        undo.callback(setattr, cell, "cell_contents", cell.cell_contents)
            elif not isinstance(thing, types.ModuleType | type) and hasattr(thing, "__dict__"):
                undo.callback(_refill, vars(thing), dict(vars(thing)))
        yield


def _refill(mapping: dict[Any, Any], old: dict[Any, Any]) -> None:
    for key in mapping.keys() - old.keys():
        del mapping[key]
    mapping.update(old)
