"""Which values in a backward pass are true gradients, and of what.

A constant factor is let pass, since a 1/m or a 2 may come in at any step.
"""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..numerics.rounding import norm
from ..tracing.limit import check_time
from ..tracing.slopes import Slopes
from ..tracing.tape import Node
from .failure import ratio


class Match(NamedTuple):
    """A value is the gradient of `of`: the whole of it, or the share that one use gives."""

    of: Node
    use: Node | None  # None for the whole


class Gradients:
    """All true gradients, filed by a number that scaling and transposing do not change."""

    def __init__(self, slopes: Sequence[Slopes]) -> None:
        self.slopes = slopes
        self._filed: dict[int, list[tuple[float, int, Match]]] = defaultdict(list)
        for node, total in slopes[0].total.items():
            uses = [use for use in slopes[0].shares[node] if use]
            for use in [None, *(uses if len(slopes[0].shares[node]) > 1 else [])]:
                match = Match(node, use)
                if key := _key(self.arrays(match)[: 1 if total.size > 1 else None]):
                    self._filed[total.size].append((key, len(self._filed[total.size]), match))
        for entries in self._filed.values():
            entries.sort()

    def arrays(self, match: Match) -> list[Any]:
        """The true gradient at each point."""
        return [
            s.shares[match.of][match.use] if match.use else s.total[match.of] for s in self.slopes
        ]

    def of_size(self, size: int) -> list[Match]:
        """All that have so many entries."""
        return [match for _, _, match in self._filed.get(size, [])]

    def matches(self, values: Sequence[Any]) -> list[Match]:
        """What a value is the gradient of, given the value at the first point or at each."""
        check_time()
        size = np.size(values[0])
        entries = self._filed.get(size)
        if size == 1 and len(values) < len(self.slopes):
            return []  # one number is a multiple of any other
        if not entries or not (key := _key(values[: 1 if size > 1 else None])):
            return []
        low, high = (bisect.bisect(entries, (key * bound,)) for bound in (1 - 1e-6, 1 + 1e-6))
        found = []
        for _, _, match in entries[low:high][:50]:
            truths = self.arrays(match)[: len(values)]
            # A transpose that is reshaped to the gradient's own shape has its entries misplaced.
            shape = truths[0].shape
            may_be_turned = np.shape(values[0]) != shape or shape == shape[::-1]
            turns = (np.asarray, np.transpose) if may_be_turned else (np.asarray,)
            if any(ratio(_joined(values), _joined(map(turn, truths))) for turn in turns):
                found.append(match)
        return sorted(found, key=lambda match: (match.use is not None, match.of.index))


def _joined(arrays: Iterable[Any]) -> np.ndarray:
    return np.concatenate([np.asarray(x, float).ravel() for x in arrays])


def _key(arrays: Sequence[Any]) -> float | None:
    x = np.abs(_joined(arrays))
    if not 0 < (length := norm(x)) < np.inf:
        return None
    return length if x.size == 1 else float(x.sum()) / length
