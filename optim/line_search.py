"""How far to go in a direction: until the loss has fallen enough, and the slope is flatter.

These are the strong Wolfe conditions (Nocedal and Wright, Numerical Optimization, section 3.5).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from ..autograd import Tensor

ENOUGH_FALL, FLAT_ENOUGH = 1e-4, 0.9  # as parts of the slope at the start


class Trial(NamedTuple):
    """What was found after a move of some length. `slope` is the loss's, along the direction."""

    length: float
    loss: float
    gradient: Tensor
    slope: float


def strong_wolfe(
    attempt: Callable[[float], Trial], start: Trial, length: float, reach: float, tries: int
) -> Trial:
    """A good move. `length` is the first guess, and `reach` the direction's largest entry."""

    def is_too_high(trial: Trial) -> bool:
        return trial.loss > start.loss + ENOUGH_FALL * trial.length * start.slope

    def is_flat(trial: Trial) -> bool:
        return abs(trial.slope) <= -FLAT_ENOUGH * start.slope

    # 1. Go further and further, until a good length must lie between the last two.
    before, trial, used = start, attempt(length), 0
    while used < tries:
        if is_too_high(trial) or (used > 1 and trial.loss >= before.loss):
            break
        if is_flat(trial):
            return trial
        if trial.slope >= 0:
            break
        least = trial.length + 0.01 * (trial.length - before.length)
        before, trial = trial, attempt(_lowest_point(before, trial, least, 10 * trial.length))
        used += 1
    else:
        before = start

    # 2. Narrow that interval down.
    best, other = (before, trial) if before.loss <= trial.loss else (trial, before)
    was_near_an_end = False
    for _ in range(used, tries):
        left, right = sorted([best.length, other.length])
        if (right - left) * reach < 1e-9:
            break
        length, margin = _lowest_point(best, other, left, right), (right - left) / 10
        is_near_an_end = min(length - left, right - length) < margin
        if is_near_an_end and (was_near_an_end or length in (left, right)):  # it would only creep
            length, is_near_an_end = min(max(length, left + margin), right - margin), False
        trial, was_near_an_end = attempt(length), is_near_an_end
        if is_too_high(trial) or trial.loss >= best.loss:
            other = trial
        elif is_flat(trial):
            return trial
        else:
            best, other = trial, best if trial.slope * (other.length - best.length) >= 0 else other
    return best


def _lowest_point(a: Trial, b: Trial, least: float, most: float) -> float:
    """The minimum, within bounds, of the cubic that has the loss and the slope of both trials."""
    a, b = (a, b) if a.length <= b.length else (b, a)
    try:
        bend = a.slope + b.slope - 3 * (b.loss - a.loss) / (b.length - a.length)
        root = math.sqrt(bend * bend - a.slope * b.slope)
        back = (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
    except (ValueError, ZeroDivisionError):  # the cubic has no minimum
        back = math.nan
    if math.isnan(back):
        return (least + most) / 2
    return min(max(b.length - (b.length - a.length) * back, least), most)
