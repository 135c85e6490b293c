"""The symbols in which the steps speak of a network: numbers for a neuron, arrays for a layer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....autograd import Array, InputError
from ...formulas.expressions import Expression, Partial, Symbol, call, sum_of
from ...formulas.marking import product
from ...formulas.parsing import symbol
from ...network.layers import Layer, Network, Parameters
from ...network.placing import MOST_ROWS, shown_neurons
from ...network.shapes import part_id
from ...numbers import SUBSCRIPTS
from ..story import Story
from .updating import Move


class Group(NamedTuple):
    """One neuron of a layer or, with None, all of them."""

    depth: int
    neuron: int | None


class Symbols:
    """Names and formulas for each group. `groups` has those with weights, first to last."""

    def __init__(self, story: Story, network: Network) -> None:
        self.network, self.top, self.by_neuron = network, story.top, story.detail == "neurons"
        widths = [len(layer.names) for layer in network.layers]
        if self.by_neuron and max(widths) > MOST_ROWS:
            raise InputError(
                f"a layer of {max(widths):,} is too wide to tell neuron by neuron. The most is "
                f'{MOST_ROWS}. Use detail="layers".'
            )
        self.shown = [[at for at in rows if at is not None] for rows in shown_neurons(network)]
        self.groups = [x for depth in range(1, len(widths)) for x in self._groups(depth)]
        self.places: dict[Symbol, list[str]] = {}  # the ids of the labels of each parameter
        last = network.layers[-1].names
        last_name = self.output(Group(len(widths) - 1, None)).name
        self.whole_output = last_name if not self.by_neuron else "o" if last[1:] else last[0]
        if self.by_neuron:
            network.name_parameters()

    def _groups(self, depth: int) -> list[Group]:
        rows = range(len(self.network.layers[depth].names)) if self.by_neuron else [None]
        return [Group(depth, row) for row in rows]

    def layer(self, group: Group) -> Layer:
        return self.network.layers[group.depth]

    def pick(self, array: Array, group: Group) -> Array:
        """The group's part of an array that has an entry for each neuron of its layer."""
        return array if array is None or group.neuron is None else array[group.neuron]

    def _symbol(self, letter: str, group: Group, array: Array) -> Symbol:
        if group.neuron is None:
            return symbol(f"{letter}{group.depth}".translate(SUBSCRIPTS), array)
        name = self.layer(group).names[group.neuron]
        plain = name.translate({new: old for old, new in SUBSCRIPTS.items()}).replace("_", "")
        return symbol(f"{letter}_{plain}", self.pick(array, group))

    def function(self, group: Group) -> str:
        """The name of the group's activation function, or "" if it has none."""
        names = set(self.layer(group).activations)
        if group.neuron is not None:
            return self.layer(group).activations[group.neuron]
        return names.pop() if len(names) == 1 else "f"

    def output(self, group: Group) -> Symbol:
        """a."""
        layer = self.layer(group)
        if group.neuron is not None:
            return symbol(layer.names[group.neuron], layer.values[group.neuron])
        return self._symbol("a", group, layer.values) if group.depth else symbol("x", layer.values)

    def outputs(self, depth: int) -> list[Symbol]:
        return [self.output(group) for group in self._groups(depth)]

    def sum(self, group: Group) -> Symbol:
        """z. Without an activation function, that is the output itself."""
        if not self.function(group):
            return self.output(group)
        return self._symbol("z", group, self.layer(group).sums)

    def delta(self, group: Group) -> Symbol:
        """δ, which is ∂L/∂z."""
        return self._symbol("δ", group, self.layer(group).deltas)

    def weighted_sum(self, group: Group) -> Expression:
        """How z is computed."""
        sign = "*" if self.by_neuron else "@"
        terms = [
            call(sign, move.parameter, source, like=self.sum(group)) if source else move.parameter
            for move, source in self._parameters(group)
        ]
        return sum_of(terms)

    def upstream(self, group: Group) -> Expression:
        """∂L/∂a: from the loss, or from the δ of the next layer."""
        a, arrived = self.output(group), self.pick(self.layer(group).upstream, group)
        later = self._groups(group.depth + 1) if group.depth + 1 < len(self.shown) else []
        terms = [
            call("*", self.delta(other), move.parameter)
            if self.by_neuron
            else call("@", call("T", move.parameter), self.delta(other), like=symbol("", arrived))
            for other in later
            for move, source in self._parameters(other)
            if source == a
        ]
        if not terms:
            return Partial(self.top, a.name, shape=a.shape, value=arrived)
        return sum_of(terms)

    def gradient_rules(self, group: Group) -> Iterator[tuple[Move, Expression, Array]]:
        """Each parameter that learns, the formula of this example's share, and that share."""
        delta = self.delta(group)
        for move, source in self._parameters(group):
            if move.gradient.value is None:
                continue
            if source is None:
                yield move, delta, delta.value
            elif self.by_neuron:
                yield move, product(delta, source), delta.value * source.value
            else:
                formula = call("@", _column(delta), call("T", _column(source)))
                yield move, formula, np.outer(delta.value, source.value)

    def moves(self, group: Group) -> list[Move]:
        return [move for move, _, _ in self.gradient_rules(group)]

    def _parameters(self, group: Group) -> Iterator[tuple[Move, Symbol | None]]:
        """Each weight with what it weighs, and then the bias."""
        layer, (depth, row) = self.layer(group), group
        rows = self.shown[depth] if row is None else [row]
        for at, source in enumerate(self.outputs(depth - 1)):
            columns = self.shown[depth - 1] if row is None else [at]
            ids = [part_id(depth, i, f"in{j}-label") for i in rows for j in columns]
            place = ... if row is None else (row, at)
            if layer.weights.present[place].any():
                yield self._move("W", group, layer.weights, place, ids), source
        place = (slice(None) if row is None else row, 0)
        if layer.biases.present[place].any():
            ids = [part_id(depth, i, "bias") for i in rows]
            yield self._move("b", group, layer.biases, place, ids), None

    def _move(
        self, letter: str, group: Group, of: Parameters, place: Array, ids: list[str]
    ) -> Move:
        def taken(array: Array) -> Array:  # a missing edge is a weight of 0
            return np.where(of.present, array, 0)[place]

        name = of.names[place] if self.by_neuron else self._symbol(letter, group, None).name
        parameter = symbol(name, taken(of.values))
        gradient = taken(of.gradients) if of.learns[place].any() else None
        self.places[parameter] = list(dict.fromkeys([*self.places.get(parameter, ()), *ids]))
        partial = Partial(self.top, name, shape=parameter.shape, value=gradient)
        return Move(parameter, partial, taken(of.updated), column=True)


def _column(vector: Symbol) -> Symbol:
    return symbol(vector.name, vector.value[:, None])
