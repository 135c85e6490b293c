"""Where an object's backward pass leaves each gradient.

It may return it, store it, hand it to an optimizer, or take a step with it. A name that says whose
gradient it is decides. Otherwise the numbers do, and failing that the shape.
"""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...reaching import reachable
from ..arrays import is_array, is_float_array, is_numeric, plain
from ..depth import layers_of
from ..names import gradient_key, gradient_names, is_parameter_name, listing, target_rank
from ..nesting import Path, leaves
from ..numerics.probe import CLOSE, Probe
from ..subject import Array, Gradients, Variable
from .arguments import Arguments
from .holdings import Snapshot, descend, holdings, parts_of
from .parameters import Parameters

RETURNED, STORED, HANDED, STEP = "returned", "stored", "handed", "step"  # the first key of a place


class Style(NamedTuple):
    """What an adapter knows of the code, beyond how to run it."""

    takes_rate: bool = False  # it is given a learning rate of 1, so a step is the gradient itself
    gives_loss: bool = False  # it returns a loss and gradients: the parameters', before any input's
    any_factor: bool = False  # the loss is our guess, so a sum may be a mean, and a 2 be dropped
    is_whole: bool = False  # it is a whole network, so nothing waits for its input's gradient


class Results(NamedTuple):
    """All that one backward pass left behind."""

    returned: Any
    factor: Any
    of_loss: bool  # then the data and the targets need no gradient
    twin: Any
    seen: dict[Path, Any]  # by place: what was written, handed to an optimizer, or stepped

    def at(self, place: Path) -> Any:
        """What stands at one place."""
        if place[0] in (RETURNED, STORED):
            return plain(descend(self.returned if place[0] == RETURNED else self.twin, place[1:]))
        return self.seen.get(place)


class Sources:
    """The place of each variable's gradient, found once and then read after every run."""

    def __init__(
        self,
        parameters: Parameters,
        arguments: Arguments,
        variables: Sequence[Variable],
        style: Style,
    ) -> None:
        self.style = style
        self.parameters, self.arguments, self.variables = parameters, arguments, variables
        self.held = dict(enumerate(parameters.held, len(arguments.variables)))
        self.places: dict[int, Path] = {}
        self.rates: dict[int, float] = {}  # what to divide by, where a step stands for a gradient
        self.returns_inputs = False  # whether all that is returned is for the inputs
        self.notes: list[str] = []
        self.doubts: list[str] = []
        self._searching = True

    def gradients(self, results: Results) -> Gradients:
        """Read the gradients after a backward pass."""
        found = {i: results.at(place) for i, place in self.places.items()}
        found |= {i: found[i] / rate for i, rate in self.rates.items() if found[i] is not None}
        if self.returns_inputs:
            return self.arguments.match(results.returned, of_loss=results.of_loss) | found
        return self.arguments.account_for(found, of_loss=results.of_loss or self._is_whole)

    @cached_property
    def _is_whole(self) -> bool:
        """Whether it is a network. One layer, or a block that keeps the size, could be hidden."""
        names = [self.variables[i].name for i in self.held]
        sizes = [variable.value.size for variable in self.arguments.variables]
        is_deep = bool(layers_of(names)) and self._probe.upstream.size not in sizes
        return self.style.is_whole or is_deep

    def watch(self, twin: Any) -> Callable[[], dict[Path, Any]]:
        """Call this before the backward pass, and its result afterwards, for `Results.seen`."""
        if not self._searching and {p[0] for p in self.places.values()} <= {RETURNED, STORED}:
            return dict
        start, seen = Snapshot(twin), {}
        own = {i: held.path for i, held in self.held.items() if held.path in start.held}
        indices = {id(start.held[path].value): i for i, path in own.items()}
        for route in {held.route for held in self.held.values()}:
            for _, part in leaves(dict(parts_of(descend(twin, route)))):
                _listen(part, indices, seen)

        def finish() -> dict[Path, Any]:
            written = {path: plain(held.value) for path, held in start.written().items()}
            for i, path in own.items():
                if np.shape(after := written.pop(path, None)) == start.numbers[path].shape:
                    seen[STEP, i] = None if after is None else start.numbers[path] - after
            # A backward pass that runs the forward pass again writes the same caches again.
            new = {path: x for path, x in written.items() if not start.has_same_numbers(path, x)}
            return seen | {(STORED, *path): x for path, x in new.items()}

        return finish

    def find(self, probe: Probe, run: Callable[..., Results], wanted: Sequence[int] | None) -> None:
        """Settle the places. `run` gives the results at the probe, `wanted` what `wrt` names."""
        self._probe, self._results = probe, (results := run())
        self._pool = {(RETURNED, *path): leaf for path, leaf in leaves(results.returned)}
        self._pool |= {place: x for place, x in results.seen.items() if place[0] == STORED}
        self._pool = {place: x for place, x in self._pool.items() if is_numeric(x)}
        stepped = [i for i in self.held if results.seen.get((STEP, i)) is not None]
        for i in self.held:
            # A network may store y - out, and add it. Only its step tells which way it goes.
            if not (self.style.any_factor and i in stepped):
                self._claim(i, self._named(i))
        for i in stepped:
            self._claim(i, (HANDED, i) if (HANDED, i) in results.seen else None)
        for i in self.held:
            self._claim(i, next(iter(self._shaped(i, fitting=True)), None))
        stepped = [i for i in stepped if i not in self.places]
        self._read_steps(stepped, run)
        self._find_the_rest()
        self._find_rates(list(self.held) if self.style.any_factor else stepped)
        self._searching = False

        is_listed = self.arguments.wrt is not None
        missing = [i for i in wanted or self.held if i not in self.places]
        if wanted:
            self.places = {
                i: p for i, p in self.places.items() if i in wanted or i not in self.held
            }
            self.rates = {i: rate for i, rate in self.rates.items() if i in self.places}
        elif constants := [i for i in missing if is_listed or self._is_constant(i)]:
            missing = [i for i in missing if i not in constants]
            self.notes.append(f"Taken for constants, and not checked: {self._names(constants)}.")
        if unread := [i for i in missing if i in stepped]:
            self.doubts.append(
                f"The backward pass changes {self._names(unread)} by something other than a "
                "multiple of the gradient, as weight decay does. Store the gradient too."
            )
        for name in reachable({"": type(self.parameters.owner)}, Array):
            if any(place[-1] in gradient_names(name) for place in self._pool):
                self.doubts.append(f"The gradient of {name} is not checked: keep {name} in self.")
        if missing:
            name = self.variables[missing[0]].name.rpartition(".")[2]
            self.doubts.append(
                f"The output depends on {self._names(missing)}, but the backward pass returns no "
                f"gradient for that, and stores none under a name such as d{name}. If none is "
                "needed, list in wrt the parameters that do need one."
            )

    def _claim(self, i: int, place: Path | None) -> None:
        if place is not None and i not in self.places:
            self.places[i], taken = place, self._pool.pop(place, None)
            if is_array(taken):  # it may be stored and returned both
                self._pool = {p: x for p, x in self._pool.items() if x is not taken}

    def _named(self, i: int) -> Path | None:
        """The place whose name says that it is for parameter `i`."""
        held, names = self.held[i], [variable.name for variable in self.variables]
        returned = self._results.returned
        parts = enumerate(returned) if isinstance(returned, tuple | list) else ()
        for path, part in [((), returned), *(((k,), part) for k, part in parts)]:
            if isinstance(part, Mapping) and (key := gradient_key(part, names[i], names)):
                return (RETURNED, *path, key)
        twin = self._results.twin
        everything = holdings(self.parameters.owner).values()
        aliases = [h for h in everything if h.value is held.value and is_array(h.value)] or [held]
        for path in (*(alias.gradient_path(twin) for alias in aliases), (*held.path, "grad")):
            if path and is_numeric(descend(twin, path)):
                return (STORED, *path)
        return None

    def _shaped(self, i: int, fitting: bool = False) -> list[Path]:
        """The free places that hold something of variable `i`'s shape."""
        shape, factor = self.variables[i].value.shape, self._results.factor
        places = [place for place, x in self._pool.items() if np.shape(x) == shape]
        if fitting and np.shape(factor) in ((), shape):
            return [place for place in places if self._probe.fits(i, self._pool[place] * factor)]
        return [] if fitting else places

    def _read_steps(self, stepped: list[int], run: Callable[..., Results]) -> None:
        """A step of plain gradient descent is the gradient times the learning rate."""
        first, doubled = self._results, run(2.0) if stepped else self._results
        for i in stepped:
            # Adam's step does not grow with the gradient, but the average that it stores does.
            for place in [(STEP, i), *(p for p in self._shaped(i) if p[0] == STORED)]:
                once, twice = (np.multiply(r.at(place), r.factor) for r in (first, doubled))
                if np.allclose(twice, 2 * once, CLOSE, CLOSE * np.abs(once).max()):
                    self._claim(i, place)
            if np.array_equal(first.at((STEP, i)), doubled.at((STEP, i))):
                self._claim(i, (STEP, i))  # it ignores the upstream gradient

    def _find_rates(self, indices: list[int]) -> None:
        """Find the positive number by which these stand above their gradients.

        A rate that the object holds may be one layer's own. Any other must be the same for all.
        """
        is_given = self.style.takes_rate
        indices = [i for i in indices if i in self.places]
        indices = [i for i in indices if not (is_given and self.places[i][0] == STEP)]
        ratios, exact = {}, {}
        for i in sorted(indices, key=lambda i: -self.variables[i].value.size):
            found = np.multiply(self._results.at(self.places[i]), self._results.factor)
            is_usable = found.shape == self.variables[i].value.shape and found.any()
            if is_usable and 0 < abs(ratio := self._probe.ratio(i, found)) < np.inf:
                ratios[i] = abs(ratio)
                exact |= {i: abs(ratio)} if self._probe.fits(i, found / ratio) else {}
        if not ratios:
            return

        def held_rate(route: Path) -> float | None:
            """A number in that part of the object which is the ratio of a parameter in it."""
            inside = [h for h in self.parameters.settings if h.route[: len(route)] == route]
            own = [ratio for i, ratio in exact.items() if self.held[i].route[: len(route)] == route]
            rates = [abs(held.value) for held in inside] + [1.0] * (not route)
            return next((r for ratio in own for r in rates if abs(r / ratio - 1) < 1e-4), None)

        shared = held_rate(()) or next(iter((exact or ratios).values()))
        self.rates = {i: held_rate(self.held[i].route) or shared for i in indices}
        if rates := [f"{rate:.4g}" for rate in dict.fromkeys(self.rates.values()) if rate != 1]:
            self.notes.append(
                f"A factor of {listing(rates)} in the weights' gradients or steps was taken for a "
                "learning rate or a mean."
            )

    def _find_the_rest(self) -> None:
        """Place the inputs' gradients, and those of parameters that no numbers have given away."""
        inputs = [i for i in range(len(self.arguments.variables)) if self.variables[i].value.ndim]
        returned = [place for place in self._pool if place[0] == RETURNED]
        open_ = [i for i in self.held if i not in self.places]
        claimed = any(place[0] == RETURNED for place in self.places.values())
        for_parameters = open_ and (len(returned) > len(inputs) or self.style.gives_loss)
        self.returns_inputs = self._results.returned is not None and not (claimed or for_parameters)
        if self.returns_inputs:
            self._pool = {p: x for p, x in self._pool.items() if p[0] == STORED}
            inputs = []
        elif self._results.of_loss or self.held:
            ranks = {i: target_rank(self.variables[i].name) for i in inputs}
            inputs = [i for i in inputs if ranks[i] == min(ranks.values())]
        wrt = self.arguments.wrt
        inputs = [i for i in inputs if wrt is None or self.variables[i].position in wrt]

        for i in inputs:
            spelt = gradient_names(self.variables[i].name) + ["dinputs"] * (i == inputs[0])
            self._claim(i, next((p for p in self._pool if len(p) == 2 and p[1] in spelt), None))
            self._claim(i, next(iter(self._shaped(i, fitting=True)), None))
        for i in open_ + inputs if self.style.gives_loss else inputs + open_:
            self._claim(i, next((p for p in self._shaped(i) if p[0] == RETURNED), None))
        for i in open_:
            if not self._is_constant(i):  # what is left may be its gradient, in a wrong shape
                self._claim(i, next((p for p in self._pool if p[0] == RETURNED), None))
        for i in open_ + inputs:
            size = self.variables[i].value.size
            misshapen = [p for p, x in self._pool.items() if p[0] == STORED and np.size(x) == size]
            if i not in self.places and (places := self._shaped(i) or misshapen):
                self._take_unfitting(i, places)
        if not self.places and not self.held:
            self.returns_inputs = True  # and `match` will say that nothing came back

    def _take_unfitting(self, i: int, places: list[Path]) -> None:
        """A stored array has the variable's shape but not its gradient. Is it meant to be that?"""
        variable = self.variables[i]
        stem = re.escape(variable.name.rpartition(".")[2])
        word = f"(?<![a-z])(d|dld|grad)?({stem})(?![a-z])"
        hint = f"{word}|grad|nabla" if i in self.held else f"{word}|(?<![a-z])d?in(put|_|\\b)|prev"
        if i not in self.held and not (places := [p for p in places if len(p) == 2]):
            return  # a sub-layer's
        hinted = [place for place in places if re.search(hint, str(place[1:]), re.IGNORECASE)]
        where = "self." + ".".join(map(str, (hinted or places)[-1][1:]))
        if hinted or not self.held:
            self._claim(i, (hinted or places)[-1])
            self.notes.append(f"What is stored in {where} was taken for {variable.gradient}.")
        elif i not in self.held:
            self.doubts.append(
                f"{where} has the size of {variable.name}. If it is meant for its gradient, it is "
                "wrong: return it, to learn why. If not, list the parameters in wrt."
            )

    def _is_constant(self, i: int) -> bool:
        """Statistics, masks and a loss's data need no gradient."""
        name, x = str(self.held[i].path[-1]).lower(), self.variables[i].value
        if is_parameter_name(name) or is_parameter_name(str(self.held[i].inner[0])):
            return False
        is_mask = np.isin(x, (0, 1)).all() and x.min(initial=1) < x.max(initial=0)
        is_data = self._results.of_loss and (name.startswith("x") or target_rank(name))
        return bool(is_mask or is_data or re.search("running|moving|mean|var|std|mask", name))

    def _names(self, indices: Sequence[int]) -> str:
        return listing([self.variables[i].name for i in indices])


def _listen(part: Any, indices: Mapping[int, int], seen: dict[Path, Array]) -> None:
    """Note the gradient whenever a method of `part` is given a parameter and one array like it."""

    def listener(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            arrays = [x for x in (*args, *kwargs.values()) if is_float_array(x)]
            if len(arrays) == 2:
                for weight, gradient in (arrays, arrays[::-1]):
                    if id(weight) in indices and id(gradient) not in indices:
                        seen.setdefault((HANDED, indices[id(weight)]), np.array(plain(gradient)))
            return method(*args, **kwargs)

        return call

    is_layer = any("back" in name for name in dir(type(part)))
    if hasattr(part, "__dict__") and not (is_layer or is_array(part) or isinstance(part, type)):
        for name, _ in inspect.getmembers(type(part), inspect.isfunction):
            if not name.startswith("_"):
                vars(part)[name] = listener(getattr(part, name))
