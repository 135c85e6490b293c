"""Handing each gradient rule what its parameters ask for.

A rule's parameters are read once, when it is declared. So the graph knows ahead of time which
values to keep.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from copy import copy
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeAlias

from .arrays import Array, shape_of
from .errors import GradientError, InputError
from .mistakes import second_pass
from .promotion import is_mixed

Bound: TypeAlias = Callable[[Array, Any], Any]  # a rule as the engine calls it: (upstream, node)


class Rule:
    """A gradient rule, and where each of its arguments comes from."""

    def __init__(self, op: Any, function: Callable[..., Any], takes_upstream: bool = True) -> None:
        spec = inspect.getfullargspec(function)
        names = [*spec.args[takes_upstream:], *spec.kwonlyargs]
        self.op = op
        self.function = function if takes_upstream else lambda _, *a, **k: function(*a, **k)
        self.places = [op.places[name] for name in names if name in op.places]
        self.facts = names[len(self.places) :]  # all that is not one of the node's values
        shapes = [f"{name}_shape" for name in op.places]
        if not {*shapes, *op.options, *op.intermediates, "needs"}.issuperset(self.facts):
            raise InputError(
                f"a rule of {op.name} cannot take {names}. After upstream, name the values that it "
                f"reads, from {list(op.places)}; then options, from {op.options}, and shapes."
            )
        behind = [op.intermediates[name] for name in self.facts if name in op.intermediates]
        self.reads = [*self.places, *(place for rule in behind for place in rule.reads)]

    def bind(self, needs: tuple[bool, ...]) -> Bound:
        """The rule as a function of the upstream gradient and the node."""
        function = self.function
        match self.places, self.facts:  # the usual cases are spelled out, since * and ** are slow
            case [], []:
                return lambda upstream, node: function(upstream)
            case [place], []:
                return lambda upstream, node: function(upstream, node.values[place])
            case [a, b], []:
                return lambda upstream, node: function(upstream, node.values[a], node.values[b])
        pick = [itemgetter(place) for place in self.places]
        facts = [(name, self._finder(name, needs)) for name in self.facts]

        def call(upstream: Array, node: Any) -> Any:
            values, keywords = [], {}
            for value_in in pick:
                values.append(value_in(node.values))
            for name, find in facts:
                keywords[name] = find(node)
            return function(upstream, *values, **keywords)

        return call

    def _finder(self, name: str, needs: tuple[bool, ...]) -> Callable[[Any], Any]:
        """The function that finds an option, an intermediate or a shape, given the node."""
        if name in self.op.options:
            return lambda node: node.options[name]
        if name in self.op.intermediates:
            make = self.op.intermediates[name].bind(needs)
            return lambda node: node.cache[name] if name in (node.cache or ()) else make(None, node)
        if name == "needs":
            return lambda node: needs
        place = self.op.places[name.removesuffix("_shape")]
        if type(place) is slice:
            return lambda node: [*map(shape_of, node.values[place])]
        return lambda node: shape_of(node.values[place])


class Plan:
    """What an op does with inputs of certain kinds: the rules that will run, and what they read.

    `kinds` has two entries for each input: its dtype (or type), and whether it needs a gradient
    (None for a Tensor that has no node yet).
    """

    def __init__(self, op: Any, kinds: tuple[Any, ...]) -> None:
        types, self.needs = kinds[::2], tuple(map(bool, kinds[1::2]))
        self.lacks_nodes = None in kinds[1::2]
        if len(types) != len(op.inputs) and not op.rest:
            raise TypeError(
                f"{op.name} takes the inputs {op.inputs}: pass each by position. In its "
                "declaration, put options after a `*`."
            )
        self.mixed = is_mixed(op, types)  # whether some input may have to be converted
        self.wanted = [i for i, need in enumerate(self.needs) if need and op.differentiable]
        self.rules: list[tuple[int, Bound]] = []
        self.joint_rule: Bound | None = None
        if op.joint_rule:
            declared = [op.joint_rule]
            self.joint_rule = self._by_position(op.joint_rule.bind(self.needs))
        else:
            declared = [op.rules.get(i) or _missing_rule(op, i) for i in self.wanted]
            self.rules = [(i, rule.bind(self.needs)) for i, rule in zip(self.wanted, declared)]
        positions = range(len(types) + 1)
        self.reads: set[int] = set()  # positions in a node's `values`
        for place in (place for rule in declared for place in rule.reads):
            self.reads.update(positions[place] if type(place) is slice else [positions[place]])
        self.is_spent = False

    @cached_property
    def spent(self) -> Plan:
        """The plan that a node is left with once a backward pass has let go of its values.

        It refuses even if they were all small, so that a forgotten detach() shows on a toy too.
        """
        if not self.reads:
            return self
        spent = copy(self)
        spent.joint_rule, spent.is_spent = second_pass, True
        return spent

    def _by_position(self, rule: Bound) -> Bound:
        def call(upstream: Array, node: Any) -> dict[int, Array]:
            shares = rule(upstream, node)
            if len(shares) != len(self.needs):
                name = node.op.name
                raise GradientError(f"{name} must give one gradient, or None, for each input.")
            return {i: shares[i] for i in self.wanted if shares[i] is not None}

        return call


class Plans(dict[tuple[Any, ...], Plan]):
    """An op's plans, by the kinds of its inputs. Each is made when it is first asked for."""

    def __init__(self, op: Any) -> None:
        self.op = op

    def __missing__(self, kinds: tuple[Any, ...]) -> Plan:
        if len(self) > 256:  # a list that is stacked as it grows has a new length each time
            self.clear()
        self[kinds] = plan = Plan(self.op, kinds)
        return plan


def _missing_rule(op: Any, position: int) -> Rule:
    def refuse(upstream: Array) -> None:
        name = op.inputs[position] if position < len(op.inputs) else op.rest
        raise GradientError(
            f"{op.name} has no gradient rule for its input {name}. Detach that input, or "
            f'declare a rule with @{op.name}.gradient("{name}").'
        )

    return Rule(op, refuse)
