"""Finding what a loop left behind: the same units, again and again."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...scopes import Calls, common
from .units import Unit, merged

_PERIODS = 24  # how many lengths of a round to try


class Repeat(NamedTuple):
    """From `start`, a round of `period` units comes `times` times."""

    start: int
    period: int
    times: int

    @property
    def stop(self) -> int:
        return self.start + self.period * self.times


def fold_repeats(units: list[Unit]) -> list[Unit]:
    """Fold the longest repeats. Calling this again folds shorter ones, and loops around loops."""
    found = sorted(_repeats(units), key=lambda repeat: (-_saving(repeat), repeat))
    taken = np.zeros(len(units), bool)
    chosen = []
    for repeat in found:
        worthwhile = _saving(repeat) >= max(2, _saving(found[0]) // 8)
        if worthwhile and not taken[repeat.start : repeat.stop].any():
            taken[repeat.start : repeat.stop] = True
            chosen.append(repeat)

    result, done = [], 0
    for repeat in sorted(chosen):
        first, last = _rounds_shown(repeat, units)
        start, stop = repeat.start + first * repeat.period, repeat.stop - last * repeat.period
        fold = merged("repeat", units[start:stop], repeat.times - first - last, repeat.times)
        result += [*units[done:start], fold]
        done = stop
    return result + units[done:]


def _rounds_shown(repeat: Repeat, units: list[Unit]) -> tuple[int, int]:
    """How many rounds stay in sight, before the fold and after it."""
    if repeat.period == 1:
        first, second = units[repeat.start].module, units[repeat.start + 1].module
        is_cell = first and second and first.module is second.module  # unrolled through time
        return (2, 1) if is_cell and repeat.times > 4 else (0, 0)  # else the label says it all
    return (1, 1) if repeat.times > 3 and repeat.period <= 12 else (1, 0)


def _saving(repeat: Repeat) -> int:
    return (repeat.times - 1) * repeat.period


def _repeats(units: list[Unit]) -> list[Repeat]:
    numbers: dict[object, int] = {}
    tokens = np.array([numbers.setdefault(unit.key, len(numbers)) for unit in units])
    repeats = []
    for period in _likely_periods(tokens):
        # A repeat is a stretch in which each unit equals the one a period later.
        same = np.r_[False, tokens[:-period] == tokens[period:], False]
        edges = np.flatnonzero(np.diff(same)).reshape(-1, 2)
        for start, stop in edges[edges[:, 1] - edges[:, 0] >= 2 * period].tolist():
            repeats += _along_modules(units, start, stop + period, period)
    return repeats


def _along_modules(units: list[Unit], start: int, stop: int, period: int) -> list[Repeat]:
    """The repeats in a periodic stretch, with rounds that begin where modules do.

    They stay within one module: likeness between the branches of an Inception block is chance.
    """
    start = min(range(start, start + period), key=lambda at: len(_seam(units, at)))
    repeats = []
    seams = range(start + period, stop - period + 1, period)
    for _, group in groupby(seams, lambda at: _seam(units, at)):
        within = list(group)
        if len(within) >= 2:
            repeats.append(Repeat(within[0] - period, period, len(within) + 1))
    return repeats


def _likely_periods(tokens: np.ndarray) -> list[int]:
    """The commonest distances from a unit to the next of its kind, and all the short ones."""
    order = np.argsort(tokens, kind="stable")
    gaps, counts = np.unique(np.diff(order)[np.diff(tokens[order]) == 0], return_counts=True)
    commonest = gaps[np.argsort(-counts, kind="stable")[:_PERIODS]].tolist()
    return sorted(p for p in {*range(1, _PERIODS), *commonest} if 3 * p <= len(tokens))


def _seam(units: list[Unit], at: int) -> Calls:
    """The calls that hold both a unit and the one before it."""
    before, after = units[at - 1].calls if at else (), units[at].calls
    return after if before == after else common([before, after])
