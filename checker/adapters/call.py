"""How to run a student's code: the one core under the adapters. Nothing here judges a number."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...autograd import InputError
from ..arrays import plain
from ..names import listing
from ..nesting import leaves, rebuild
from ..numerics.probe import Probe
from ..subject import Array, Backward, Gradients, Variable, as_numbers, join, split
from .arguments import Arguments
from .parameters import Parameters
from .sources import Results, Sources, Style

# An adapter's one job. Given the object (if there is one) and the arguments, run the forward pass.
# Return its output, and a function that runs the backward pass on the upstream gradients. That
# returns whatever the code returns, and a factor for the gradients: see `Reading.call`.
Passes = Callable[[Any, list[Any]], tuple[Any, Callable[[list[Array]], tuple[Any, Any]]]]


class Call:
    """Code with its arguments. Its `variables` are the arguments' arrays, then the parameters.

    `run` takes a value for each, and works on copies. `rewind` restarts the random generators.
    """

    def __init__(
        self,
        passes: Passes,
        arguments: Arguments,
        owner: Any = None,
        style: Style = Style(),  # noqa: B008 (a tuple cannot change)
        *,
        rewind: Callable[[], None] = lambda: None,
        promote: bool = True,
    ) -> None:
        self.passes, self.arguments, self.promote, self._rewind = passes, arguments, promote, rewind
        self.variables, self._count = list(arguments.variables), len(arguments.variables)
        self.parameters = self.sources = None
        if owner is not None:
            self.parameters = Parameters(owner, self._on_given_inputs, promote)
            self.variables += map(Variable, self.parameters.names, self.parameters.values)
        self._wanted = self._find_wanted()
        if self.parameters is not None:
            self.sources = Sources(self.parameters, arguments, self.variables, style)
            self.sources.find(self.probe, self._results_at_probe, self._wanted)

    def run(self, values: list[Array]) -> tuple[list[Any], Backward]:
        """Run the forward pass. Return the outputs, and the backward pass."""
        outputs, backward = self._start(values)

        def gradients(upstreams: list[Array]) -> Gradients:
            results = backward(upstreams)
            if self.sources is None:
                found = self.arguments.match(results.returned, of_loss=results.of_loss)
            else:
                found = self.sources.gradients(results)
            return scaled(dict(sorted(found.items())), results.factor)

        return outputs, gradients

    @cached_property
    def probe(self) -> Probe:
        """A quick look at the true gradients."""

        def forward(values: list[Array]) -> Array:
            self._rewind()
            outputs = self._start([x.copy() for x in values])[0]
            return join([as_numbers(output, "The output") for output in outputs])

        return Probe(forward, [np.array(v.value, np.float64) for v in self.variables])

    def gradients_at_probe(self, times: float = 1.0) -> Gradients:
        """The code's gradients where the probe looks, under a multiple of its upstream gradient."""
        return self._at_probe(self.run, times)

    def _results_at_probe(self, times: float = 1.0) -> Results:
        return self._at_probe(self._start, times)

    def _at_probe(self, run: Callable[..., Any], times: float) -> Any:
        values = [x.copy() for x in self.probe.values]
        self._rewind()
        outputs, backward = run(values)
        return backward(split(times * self.probe.upstream, [np.shape(out) for out in outputs]))

    def _start(self, values: list[Array]) -> tuple[list[Any], Callable[[list[Array]], Results]]:
        twin = self.parameters and self.parameters.copy(values[self._count :])
        out, backward = self.passes(twin, self.arguments.build(values[: self._count], self.promote))

        def results(upstreams: list[Array]) -> Results:
            finish = self.sources.watch(twin) if self.sources else dict
            returned, factor = backward(upstreams)
            returned = rebuild(returned, lambda _, leaf: plain(leaf))
            of_loss = len(upstreams) == upstreams[0].size == 1 or np.ndim(factor) > 0
            return Results(returned, factor, of_loss, twin, finish())

        return [plain(leaf) for _, leaf in leaves(out)], results

    def _on_given_inputs(self, twin: Any) -> tuple[Array, Callable[[], Any]]:
        self._rewind()
        out, backward = self.passes(twin, self.arguments.as_given(self.promote))
        outputs = [as_numbers(plain(leaf), "The output") for _, leaf in leaves(out)]
        upstream = np.cos(np.arange(sum(math.prod(output.shape) for output in outputs)))
        return join(outputs), lambda: backward(split(upstream, [o.shape for o in outputs]))

    def _find_wanted(self) -> Sequence[int] | None:
        """The parameters that `wrt` names, if it names any."""
        held = self.variables[self._count :]
        paths = [h.path for h in self.parameters.held] if self.parameters else []
        wanted = []
        for name in self.arguments.not_arguments:
            found = [k for k, v in enumerate(held) if name in (v.name, paths[k][0])]
            if not found:
                known = listing(self.arguments.names)
                more = f", and the parameters {listing([v.name for v in held])}" if held else ""
                raise InputError(
                    f"wrt names {name!r}, but the inputs are {known}, counted from 0{more}."
                )
            wanted += [self._count + k for k in found]
        return wanted or None


def scaled(gradients: Gradients, factor: Any) -> Gradients:
    """Apply the chain rule on behalf of code that takes no upstream gradient."""
    if isinstance(factor, float) and factor == 1:
        return gradients
    return {
        i: None if gradient is None else factor * as_numbers(gradient, "A gradient")
        for i, gradient in gradients.items()
    }
