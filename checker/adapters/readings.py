"""How to call a backward pass: the ways of reading its signature, the usual one first."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from ..arrays import like
from ..names import parameters_of, required_by, target_rank
from ..nesting import leaves, rebuild
from ..subject import Array

RATES = ("lr", "learning_rate", "learn_rate", "eta", "step_size")


class Role(Enum):
    """What a parameter of the backward pass is given, unless it is an input of the forward's."""

    UPSTREAM = auto()
    CACHE = auto()
    OUTPUT = auto()
    RATE = auto()


class Reading(NamedTuple):
    """One way to call a backward pass."""

    roles: dict[str, Role | int]  # by parameter; a number is the position of a forward's input
    output: int | None = None  # the only one of several outputs that gets a gradient
    reduce: str | None = None  # "mean" or "sum", if the outputs are the terms of a loss
    note: str | None = None  # for the report, if the reading is not the usual one
    doubt: str | None = None  # why code that fits only this reading is not passed

    def outputs(self, out: Any) -> Any:
        """What the backward pass is the gradient of."""
        out = out if self.output is None else out[self.output]
        return getattr(out, self.reduce)() if self.reduce else out

    def call(
        self,
        backward: Callable[..., Any],
        given: Sequence[Any],
        out: Any,
        cache: Any,
        upstreams: list[Array],
    ) -> tuple[Any, Any]:
        """Return what `backward` returns, and what that must be multiplied by.

        A loss, or an activation's derivative, takes no upstream gradient. The factor is then that.
        """
        count = list(self.roles.values()).count(Role.UPSTREAM)
        douts = shaped_like(self.outputs(out), upstreams)
        parts = iter([douts] if count == 1 else [leaf for _, leaf in leaves(douts)])
        # At a learning rate of 1, the step that the backward pass takes is the gradient.
        known = {Role.CACHE: cache, Role.OUTPUT: out, Role.RATE: 1.0, **dict(enumerate(given))}
        arguments = {
            name: next(parts, None) if role is Role.UPSTREAM else known[role]
            for name, role in self.roles.items()
        }
        # By position as far as may be, since a built-in function takes no names.
        names = [parameter.name for parameter in parameters_of(backward)] or list(arguments)
        leading = [arguments.pop(n) for n in itertools.takewhile(self.roles.__contains__, names)]
        factor = 1.0 if count else upstreams[0].item() if upstreams[0].size == 1 else upstreams[0]
        return backward(*leading, **arguments), factor


def shaped_like(outputs: Any, upstreams: Sequence[Array]) -> Any:
    """Put the upstream gradients into the same tuples or dicts as the outputs came in."""
    remaining = iter(upstreams)
    return rebuild(outputs, lambda _, out: like(out, next(remaining), promote=False, track=False))


def readings(
    backward: Callable[..., Any], names: Sequence[str], out: Any, has_cache: bool
) -> Iterator[Reading]:
    """Read `backward`, for a forward pass that took inputs of these `names` and gave `out`."""
    accepted, required = [p.name for p in parameters_of(backward)], required_by(backward)
    outputs = [leaf for _, leaf in leaves(out)]
    is_loss = len(outputs) == 1 and np.prod(np.shape(outputs[0])) == 1
    rates: dict[str, Role | int] = {name: Role.RATE for name in accepted if name in RATES}
    rates = {name: role for name, role in rates.items() if name not in names}
    wanted = [name for name in required if name not in rates]
    named = {name: names.index(name) for name in wanted if name in names}
    if has_cache:
        yield from _with_cache(wanted, accepted, named, out, is_loss)
        return

    def read(free: Sequence[str], *roles: Role | int, **more: Any) -> Reading:
        filled = dict(zip(free, [*roles, *[Role.RATE] * len(free)]))  # one more can be a step size
        return Reading(named | rates | filled, **more)

    free = [name for name in wanted if name not in named]
    unnamed = sorted(set(range(len(names))) - set(named.values()))
    optional = [name for name in accepted if name not in required and name not in rates]
    if not free:
        if not is_loss and (optional or wanted) and "back" in getattr(backward, "__name__", ""):
            yield read((wanted or optional)[:1], Role.UPSTREAM)  # backward(x), where x is dout
        yield read(())
        if is_loss and optional:
            yield read(optional[:1], Role.UPSTREAM)
        if len(wanted) == 1 and not is_loss:
            doubt = (
                f"The derivative is right only if it takes the output of the forward pass, but "
                f"its parameter is called {wanted[0]}, like the input. Is it given the output "
                "wherever it is called? Then all is well, and another name will say so."
            )
            yield read(wanted, Role.OUTPUT, doubt=doubt)
    elif len(outputs) > 1:
        yield from _several(out, len(free), lambda *roles, **more: read(free, *roles, **more))
    else:
        first = f"The backward pass takes the output of the forward pass as {free[0]}."
        last = first.replace(f" as {free[0]}.", f" as {free[-1]}.")
        yield read(free, Role.UPSTREAM, *unnamed)
        if len(free) == 2:
            yield read(free, Role.UPSTREAM, Role.RATE)
            yield read(free, Role.UPSTREAM, Role.OUTPUT, note=last)
            yield read(free, Role.OUTPUT, Role.UPSTREAM, note=first)
            yield read(free, 0, Role.UPSTREAM)
        # A method called backward that has one parameter takes the upstream gradient in it.
        if len(wanted) > 1 or "back" not in getattr(backward, "__name__", ""):
            if len(free) <= len(unnamed):
                yield read(free, *unnamed)
            if len(free) == 1:
                yield read(free, Role.OUTPUT, note=first)
    if not is_loss and len(free) <= len(unnamed) and any(map(target_rank, wanted)):
        for reduce in ("mean", "sum"):
            note = f"The loss was taken to be the {reduce} of what the forward pass returns."
            yield read(free, *unnamed, reduce=reduce, note=note)


def _with_cache(
    wanted: list[str], accepted: list[str], named: dict[str, int], out: Any, is_loss: bool
) -> Iterator[Reading]:
    """The upstream gradients, then the cache, then any of the forward's inputs, by name."""
    if is_loss and len(accepted) == 1:
        yield Reading({accepted[0]: Role.CACHE})
        return
    wanted = wanted if len(wanted) > 1 else accepted[:2] or ["dout", "cache"]
    count = len(list(leaves(out)))
    extras = {name: named[name] for name in wanted[2:] if name in named}
    rest = [name for name in wanted if name not in extras][: count + 1]
    cache = next((name for name in rest if "cache" in name), rest[-1])
    free = [name for name in rest if name != cache]

    def read(*roles: Role, **more: Any) -> Reading:
        return Reading(extras | dict(zip(free, roles)) | {cache: Role.CACHE}, **more)

    yield from _several(out, len(free), read)


def _several(out: Any, free: int, read: Callable[..., Reading]) -> Iterator[Reading]:
    """One upstream gradient for each output, all of them in one tuple, or one output's alone."""
    count = len(list(leaves(out)))
    yield read(*[Role.UPSTREAM] * (count if free >= count else 1))
    if free == 1 and isinstance(out, tuple | list):
        for k in range(len(out)):
            note = f"The backward pass takes the gradient of output {k + 1} of {len(out)} alone."
            yield read(Role.UPSTREAM, output=k, note=note)
