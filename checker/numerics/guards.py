"""A loss often takes log(p + 1e-7), while its gradient is that of log(p). That is no mistake.

A looser tolerance would excuse it, and a forgotten small penalty too. So we undo the guard exactly:
the code runs again with a `log` that shifts its argument back.
"""

import contextlib
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...reaching import is_library, walk
from ..subject import Array, Backward, Run, Subject, Variable
from .probe import Probe
from .randomness import Replay

GUARDS = [10.0**-n for n in range(4, 11)]


def guards_in(
    run: Run, variables: Sequence[Variable], index: int, code: list[Any]
) -> Iterator[tuple[float, Run]]:
    """Yield any guard that explains why variable `index` disagrees, and `run` without it."""
    functions = [f for _, f in walk({"": code}) if isinstance(f, types.FunctionType)]
    functions = [f for f in functions if "log" in f.__code__.co_names]
    spaces = {id(f.__globals__): f.__globals__ for f in functions if not is_library(f.__module__)}
    if not spaces:
        return

    def shifted(shift: float) -> Run:
        def run_shifted(values: list[Array]) -> tuple[list[Any], Backward]:
            with _log_shifted(list(spaces.values()), shift):
                return run(values)

        return run_shifted

    def gap(shift: float) -> float:
        replay.rewind()
        subject = Subject(shifted(shift), variables, replay.rewind)
        probe = Probe(subject.forward, subject.given)
        return probe.gap(index, subject.backward(probe.values, probe.upstream)[index])

    gaps = {}
    with Replay(code) as replay, contextlib.redirect_stdout(None), np.errstate(all="ignore"):
        # The guard may be in the backward pass alone, as in -y / (p + 1e-7).
        for shift in (0.0, *GUARDS, *(-guard for guard in GUARDS)):
            with contextlib.suppress(Exception):
                gaps[shift] = gap(shift)
    best = min(gaps, key=gaps.__getitem__, default=0.0)
    if best and gaps[best] < min(0.1 * gaps.get(0.0, 0.0), 1e-4):
        yield abs(best), shifted(best)


@contextlib.contextmanager
def _log_shifted(spaces: list[dict[str, Any]], shift: float) -> Iterator[None]:
    """Exchange `log`, or the module that it is taken from, for the student's own code only."""

    def shifted(log: Callable[..., Any]) -> Callable[..., Any]:
        return lambda x, *args, **kwargs: log(x + shift, *args, **kwargs)

    found = []
    for space in spaces:
        for name, thing in list(space.items()):
            if isinstance(thing, types.ModuleType) and callable(vars(thing).get("log")):
                stand_in = types.ModuleType(thing.__name__)
                vars(stand_in).update(vars(thing), log=shifted(thing.log))
            elif name == "log" and isinstance(thing, np.ufunc | types.BuiltinFunctionType):
                stand_in = shifted(thing)
            else:
                continue
            found.append((space, name, thing))
            space[name] = stand_in
    try:
        yield
    finally:
        for space, name, thing in found:
            space[name] = thing
