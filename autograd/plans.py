"""Which gradient rules will run, and what each is handed. A first reading can skip it.

A rule's parameters name what it needs. They are read once, when the rule is declared, so the graph
knows ahead of time which values to keep.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from .graph import Node, history
from .support.arrays import Array, shape_of
from .support.errors import GradientError, InputError

if TYPE_CHECKING:
    from .declaration import Op


class Rule:
    """A gradient rule, and where each of its arguments comes from."""

    def __init__(self, op: Op, function: Callable[..., Any], skip: int = 1) -> None:
        spec = inspect.getfullargspec(function)
        names = [*spec.args[skip:], *spec.kwonlyargs]
        self.skip = skip
        self.intermediates = {n: op.intermediates[n] for n in names if n in op.intermediates}
        self.function = function
        self.reads = [op.places[name] for name in names if name in op.places]
        self.shapes = {f"{n}_shape": at for n, at in op.places.items() if f"{n}_shape" in names}
        self.options = [name for name in names if name in op.options]
        self.wants_needs = "needs" in names
        self.wants_facts = len(names) > len(self.reads)
        rest = {*self.shapes, *self.options, *self.intermediates, "needs"}
        if not rest.issuperset(names[len(self.reads) :]):
            raise InputError(
                f"a rule of {op.name} cannot take {names}. After upstream, name the values that it "
                f"reads, from {list(op.places)}; then options, from {op.options}, and shapes."
            )
        self.pick = _picker(self.reads)

    def __call__(
        self,
        upstream: Array,
        values: tuple[Array, ...],
        options: dict[str, Any],
        needs: Any,
        cache: Any = None,
    ) -> Any:
        if self.skip and not self.wants_facts:
            return self.function(upstream, *self.pick(values))
        facts = {name: options[name] for name in self.options}
        for name, place in self.shapes.items():
            value = values[place]
            facts[name] = [*map(shape_of, value)] if type(place) is slice else shape_of(value)
        if self.wants_needs:
            facts["needs"] = needs
        for name, make in self.intermediates.items():
            facts[name] = (
                cache[name] if cache and name in cache else make(None, values, options, needs)
            )
        return self.function(*(upstream,)[: self.skip], *self.pick(values), **facts)


class Plan:
    """The rules that will run for one choice of inputs, and the values that they will read."""

    def __init__(self, op: Op, needs: tuple[bool, ...]) -> None:
        self.needs = needs  # for each input, whether it needs a gradient
        self.wanted = [i for i, need in enumerate(needs) if need]
        one_by_one = [] if op.joint_rule else self.wanted
        self.rules = [(i, op.rules.get(i) or _missing_rule(op, i)) for i in one_by_one]
        self.reads: set[int] = set()
        positions = range(len(needs) + 1)
        for rule in [op.joint_rule] if op.joint_rule else [rule for _, rule in self.rules]:
            for place in [
                *rule.reads,
                *(at for x in rule.intermediates.values() for at in x.reads),
            ]:
                self.reads.update(positions[place] if type(place) is slice else [positions[place]])
        self.unread = [position for position in positions if position not in self.reads]


def plans_towards(targets: set[Node], roots: list[Node]) -> dict[Node, Plan]:
    """For each node between the roots and the targets, a plan without the rules that lead away."""
    plans: dict[Node, Plan] = {}
    for node in history(*roots, since=max(target.order for target in targets)):
        if node.plan:
            leads = [parent in targets or parent in plans for parent in node.parents]
            needs = tuple(need and lead for need, lead in zip(node.plan.needs, leads))
            if True in needs:
                plans[node] = node.op.plan(needs)
    return plans


def _picker(places: list[Any]) -> Callable[[tuple[Array, ...]], tuple[Array, ...]]:
    """A quick function from a node's values to the tuple of those at `places`."""
    match places:
        case []:
            return itemgetter(slice(0))
        case [int(place)]:
            return itemgetter(slice(place, place + 1 or None))  # `out` is at -1
        case [place]:
            return lambda values: (values[place],)
    return itemgetter(*places)


def _missing_rule(op: Op, position: int) -> Rule:
    def refuse(upstream: Array) -> None:
        name = op.inputs[position] if position < len(op.inputs) else op.rest
        raise GradientError(
            f"{op.name} has no gradient rule for its input {name}. Detach that input, or "
            f'declare a rule with @{op.name}.gradient("{name}").'
        )

    return Rule(op, refuse)
