"""Which of the numbers in an object are its parameters, going by what the code does with them.

A parameter is what the forward pass reads and leaves as it is. A cache is replaced by each forward
pass, and a stored gradient or an optimizer's state changes no output.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import is_array, is_float_array, like, plain
from ..names import gradient_key, is_parameter_name
from ..nesting import Path
from ..subject import Array
from .holdings import Held, Original, Snapshot, descend, holdings

Passes = Callable[[Any], tuple[Array, Callable[[], Any]]]  # on an object: its output, its backward


class Parameters:
    """An object that is ready to be copied for each run, and the parameters in it."""

    def __init__(self, owner: Any, passes: Passes, promote: bool) -> None:
        self._passes, self._promote = passes, promote
        self._use(Original(owner, promote).copy())
        for name in dir(type(owner)):  # weights that stand in the class would be shared by copies
            if is_array(value := getattr(type(owner), name, None)) and value is getattr(
                owner, name
            ):
                setattr(self.owner, name, like(value, np.array(plain(value)), promote=False))
        cold, given = self.owner, Snapshot(self.owner)

        self._use(self._warmed_up())
        twin = self._copy([])
        start = Snapshot(twin)
        _, backward = passes(twin)
        lasting, middle = start.lasting(), Snapshot(twin)
        # The forward pass may put a weight back, cast or clipped. A cache is put back too.
        renewed = [
            held.path
            for held in middle.held.values()
            if held.path in start.held and held.path not in lasting and _is_named_a_weight(held)
        ]
        returned, _ = backward()
        written = middle.written()

        def is_trained(held: Held) -> bool:
            stored = descend(twin, held.gradient_path(twin) or (None,))
            return held.path in written or stored is not None or _is_named_a_weight(held)

        own = holdings(self.owner)
        candidates = _distinct(
            [own[path] for path, h in lasting.items() if is_float_array(h.value) or is_trained(h)]
        )
        self.held = self._read_by_forward(candidates + [own[path] for path in renewed])
        # Behind a dead unit the slope is zero, but the code's gradient must say so too.
        spare = written.keys() - {held.gradient_path(twin) for held in self.held}
        dead = [held for held in candidates if held.gradient_path(twin) in spare]
        keys = returned if isinstance(returned, Mapping) else ()
        dead += [h for h in candidates if is_array(h.value) and gradient_key(keys, h.name)]
        paths = {held.path for held in self.held + dead}
        if all(given.has_same_numbers(path, own[path].value) for path in paths):
            self._use(cold)  # none was made on first use
            own = holdings(cold)
        # A backward pass may add to its gradients or to a velocity, and may have run before.
        sums = [h for h in candidates if h.path in written and h.path not in paths]
        sums = [own[h.path] for h in sums if is_array(h.value) and h.path in own]
        self._use(self._copy([(held, np.zeros(tuple(held.value.shape))) for held in sums]))
        own = holdings(self.owner)
        self.held = [held for path, held in own.items() if path in paths]
        self.settings = [
            h for h in own.values() if isinstance(h.value, float) and h.path not in paths
        ]

    @property
    def values(self) -> list[Array]:
        """The parameters' numbers."""
        return [np.asarray(plain(held.value)) for held in self.held]

    @property
    def names(self) -> list[str]:
        """A name for each, the longer one where two would be called alike."""
        short = [held.name for held in self.held]
        long = [".".join(map(str, held.path)) for held in self.held]
        return [a if short.count(a) == 1 else b for a, b in zip(short, long)]

    def copy(self, values: Sequence[Array]) -> Any:
        """A copy of the object with these values for its parameters."""
        return self._copy(list(zip(self.held, values)))

    def _use(self, owner: Any) -> None:
        self.owner, self._copy = owner, Original(owner, self._promote).copy

    def _warmed_up(self) -> Any:
        """A copy after one forward pass, which may have made the weights, but with no backlog."""
        warm, twice = self._copy([]), self._copy([])
        for twin in (warm, twice, twice):
            self._passes(twin)
        counters = []
        for path, held in holdings(twice).items():
            if type(once := descend(warm, path)) is type(held.value) is int:
                counters.append((held, np.array(2 * once - held.value)))
            for depth in range(len(held.route) + 1, len(path)):
                long, short = descend(twice, path[:depth]), descend(warm, path[:depth])
                if isinstance(short, list) and len(long) > len(short) > 0:  # a stack of caches
                    del short[len(descend(self.owner, path[:depth]) or ()) :]
        # A counter of steps goes back to where it stood before the first pass.
        return Original(warm, self._promote).copy(counters)

    def _read_by_forward(self, candidates: list[Held]) -> list[Held]:
        """Move each in turn. They all leave zero first, where one would hide another."""
        rng = np.random.default_rng(8)

        def moved(x: Array) -> Array:
            return np.asarray(x + (0.01 + 0.1 * np.abs(x)) * rng.uniform(0.1, 1, x.shape))

        def output(values: list[tuple[Held, Array]]) -> Array | None:
            try:
                return self._passes(self._copy([(held, x.copy()) for held, x in values]))[0]
            except Exception:  # a size or an index, say
                return None

        given = [(held, np.array(plain(held.value), np.float64)) for held in candidates]
        floats = [(held, moved(x)) for held, x in given if is_float_array(held.value)]
        if (base := output(floats)) is None:
            base = output(floats := [])
        read = []
        for held, x in given:
            other = output([*floats, (held, moved(moved(x)))])
            if other is None or base is None:
                read += [held] if is_float_array(held.value) else []
            elif not np.array_equal(other, base, equal_nan=True):
                read.append(held)
        return read


def _is_named_a_weight(held: Held) -> bool:
    """A number called `beta` is usually a setting, so that name does not count here."""
    names = (str(held.inner[0]), str(held.inner[-1]))
    return any(is_parameter_name(name) and name.lower() not in ("beta", "gamma") for name in names)


def _distinct(candidates: list[Held]) -> list[Held]:
    """Each array once, however many parts share it."""
    found: dict[int | Path, Held] = {}
    for held in candidates:
        found.setdefault(id(held.value) if is_array(held.value) else held.path, held)
    return list(found.values())
