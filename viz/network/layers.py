"""A network's numbers, layer by layer, as the engine recorded them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from unicodedata import normalize

import numpy as np

from ...autograd import Array, InputError, Node, Outline, history
from ..descent import Descent
from ..formulas.parsing import spoken_name
from ..names import Names
from ..numbers import SUBSCRIPTS, counted
from ..replay import held_values, local_gradients
from .stacking import find_layers
from .weighted_sums import Product, WeightedSum, leaf_of


@dataclass
class Parameters:
    """A layer's weights or its biases. A row is a neuron. NaN stands where there is no number."""

    present: Array  # whether each one exists
    values: Array
    gradients: Array
    updated: Array
    learns: Array  # whether each one has a gradient
    names: dict[tuple[int, int], str] = field(default_factory=dict)  # the user's, for scalars

    @classmethod
    def empty(cls, rows: int, columns: int) -> Parameters:
        nothing, unknown = np.zeros((rows, columns), bool), np.full((rows, columns), np.nan)
        return cls(nothing, unknown, unknown.copy(), unknown.copy(), nothing.copy())


@dataclass
class Layer:
    """One column of neurons. The inputs have only names and values."""

    names: list[str]
    values: Array
    nodes: list[Node] = field(default_factory=list)  # where in the graph each neuron's value is
    functions: list[list[Node]] = field(default_factory=list)  # the ops from each one's z to its a
    sums: Array = None  # z
    upstream: Array = None  # ∂L/∂a
    slopes: Array = None  # ∂a/∂z; None if the neurons act on each other, as in softmax
    deltas: Array = None  # ∂L/∂z
    weights: Parameters = field(default_factory=lambda: Parameters.empty(0, 0))
    biases: Parameters = field(default_factory=lambda: Parameters.empty(0, 0))

    @property
    def activations(self) -> list[str]:
        """The name of each neuron's function: f if it is written out, and "" if there is none."""
        return ["f" if ops[1:] else spoken_name(ops[0].op) if ops else "" for ops in self.functions]

    def blocks(self, neuron: int) -> bool:
        """Whether no gradient can pass the neuron, as with a ReLU whose input is negative."""
        return self.slopes is not None and self.slopes[neuron] == 0


@dataclass
class Network:
    """The inputs and the layers, for one example of the batch."""

    layers: list[Layer]
    example: int
    examples: int
    loss_name: str
    loss: Array  # None if there is only a forward pass
    targets: Array  # a number for each output, or one class, or None
    descent: Descent | None

    def name_parameters(self) -> None:
        """Number the weights, and the biases, that have no name: w₁, w₂, and so on."""
        weights, biases = [x.weights for x in self.layers], [x.biases for x in self.layers]
        for letter, groups in ("w", weights), ("b", biases):
            taken = {normalize("NFKC", name) for x in groups for name in x.names.values()}
            free = (name for name in (f"{letter}{n}" for n in count(1)) if name not in taken)
            for group in groups:
                for row, column in np.argwhere(group.present).tolist():
                    if (row, column) not in group.names:
                        group.names[row, column] = next(free).translate(SUBSCRIPTS)


def read_network(
    nodes: Sequence[Node],
    names: Names,
    gradients: Mapping[Node, Array] | None,
    descent: Descent | None = None,
    *,
    output: Node | None = None,
    example: int = 0,
) -> Network:
    """The network in a graph. With `gradients`, the last node is its loss."""
    return _Reader(nodes, names, gradients, descent, example).read(output)


class _Reader:
    def __init__(
        self,
        nodes: Sequence[Node],
        names: Names,
        gradients: Mapping[Node, Array] | None,
        descent: Descent | None,
        example: int,
    ) -> None:
        self.nodes, self.names, self.descent, self.example = nodes, names, descent, example
        self.values, self.gradients = held_values(nodes), gradients or {}
        self.examples = 1

    def read(self, output: Node | None) -> Network:
        stack = find_layers(self.nodes, self.names, output)
        inputs, places = self._inputs(stack[0])
        layers, hidden = [inputs], 0
        for sums in stack:
            layer, places = self._layer(sums, places, len(layers[-1].names))
            letter, before = ("o", 0) if sums is stack[-1] else ("h", hidden)
            layer.names = _completed(layer.names, letter, before)
            hidden += len(layer.names)
            layers.append(layer)
        if self.example >= self.examples:
            raise InputError(f"there is no example {self.example} in a batch of {self.examples}.")
        root = self.nodes[-1]
        loss = self.values[root].reshape(()) if self.gradients else None
        targets = self._targets(stack[-1], len(layers[-1].names)) if self.gradients else None
        name = self.names[root]
        return Network(layers, self.example, self.examples, name, loss, targets, self.descent)

    def _inputs(self, sums: list[WeightedSum]) -> tuple[Layer, dict[Hashable, int]]:
        """The inputs, and the place in that column where each source begins."""
        places, names, values = {}, [], []
        for found in sums:
            for position, product in enumerate(found.products):
                if (key := found.source_key(position)) not in places:
                    places[key] = len(values)
                    width = self._matrix(product, self.values).shape[1]
                    values += list(self._example(product.source_value, width, product.columns))
                    names += self._names(product.source, width)
        return Layer(_completed(names, "x", 0), np.array(values)), places

    def _layer(
        self, sums: list[WeightedSum], sources: dict[Hashable, int], fan_in: int
    ) -> tuple[Layer, dict[Hashable, int]]:
        widths = [len(self._matrix(found.products[0], self.values)) for found in sums]
        layer, places = Layer([], None), {}
        layer.weights = Parameters.empty(sum(widths), fan_in)
        layer.biases = Parameters.empty(sum(widths), 1)
        numbers = []
        for found, width in zip(sums, widths):
            assert found.output
            row = places[found.output] = len(layer.names)
            for position, product in enumerate(found.products):
                column = sources[found.source_key(position)]
                tables = [self._matrix(product, table) for table in self._tables()]
                self._fill(layer.weights, product.weight, row, column, tables)
            if len(found.biases) > 1:
                raise InputError(f"{self.names[found.node]} has several biases. Use viz.draw.")
            for bias in found.biases:
                seen = [_seen_through(bias, table) for table in self._tables()]
                tables = [x if x is None else np.resize(x, (width, 1)) for x in seen]
                self._fill(layer.biases, bias, row, 0, tables)
            function = history(found.output, since=found.node.order - 1)
            function = [node for node in function if node.op and found.node in history(node)]
            function = [node for node in function if node is not found.node]
            layer.names += self._names(found.output, width)
            layer.nodes += [found.output] * width
            layer.functions += [[node for node in function if not node.op.view]] * width
            numbers.append(self._numbers(found, function, width))
        joined = [None if any(x is None for x in row) else np.hstack(row) for row in zip(*numbers)]
        layer.sums, layer.values, layer.deltas, layer.upstream, layer.slopes = joined
        return layer, places

    def _numbers(self, found: WeightedSum, function: list[Node], width: int) -> list[Array]:
        """The sum's z, a, ∂L/∂z, ∂L/∂a and ∂a/∂z."""
        z, a = found.node, found.output
        assert a
        slopes = local_gradients(function).get(z) if function else np.ones(self.values[z].shape)
        if any("softmax" in node.op.name for node in function):
            slopes = None
        arrays = (
            self.values[z],
            self.values[a],
            self.gradients.get(z),
            self.gradients.get(a),
            slopes,
        )
        columns = found.products[0].columns
        return [x if x is None else self._example(x, width, columns) for x in arrays]

    def _tables(self) -> list[Mapping[Node, Array]]:
        return [self.values, self.gradients, self.descent.updated if self.descent else {}]

    def _fill(self, into: Parameters, node: Node, row: int, column: int, tables: list) -> None:
        rows, columns = tables[0].shape
        place = slice(row, row + rows), slice(column, column + columns)
        into.present[place], into.learns[place] = True, tables[1] is not None
        for whole, table in zip((into.values, into.gradients, into.updated), tables):
            whole[place] = np.nan if table is None else table
        if name := self._names(node, tables[0].size)[0]:
            into.names[row, column] = name

    def _matrix(self, product: Product, table: Mapping[Node, Array]) -> Array:
        """What the table has for a product's weights, with a row for each neuron."""
        array = _seen_through(product.weight, table)
        if array is None:
            return None
        return np.atleast_2d(np.transpose(array) if product.transposed else array)

    def _example(self, array: Array, width: int, columns: bool) -> Array:
        """The `width` numbers of the example that is shown."""
        array = np.asarray(_kept(array), float)
        rows = array.reshape(width, -1).T if columns else array.reshape(-1, width)
        self.examples = max(self.examples, len(rows))
        return rows[min(self.example, len(rows) - 1)]

    def _names(self, node: Node | None, width: int) -> list[str]:
        """The user's name, if it is that of a single number and is short. Else none yet."""
        mine = width == 1 and node in self.names.chosen and node not in self.names.owned
        return [self.names[node] if node and mine and len(self.names[node]) < 8 else ""] * width

    def _targets(self, last: list[WeightedSum], width: int) -> Array:
        """What the loss compares the outputs with, if it takes just one tensor of data."""
        before = set(history(*(found.output for found in last if found.output)))
        data = [x for x in self.nodes if not (x in before or x.op or x.requires_grad)]
        if len(data) == 1 and type(array := self.values[data[0]]) is not Outline:
            if array.size == self.examples * width:
                return self._example(array, width, last[0].products[0].columns)
            if array.size == self.examples and array.dtype.kind in "iu":
                return int(np.ravel(array)[self.example])
        return None


def _seen_through(node: Node, table: Mapping[Node, Array]) -> Array:
    """The table's entry for a parameter, through the views that led from it to `node`."""
    if leaf_of(node) not in table:
        return None
    if not node.op:
        return _kept(table[node])
    return node.op.compute(_seen_through(node.parents[0], table), **node.options)


def _kept(array: Array) -> Array:
    if type(array) is Outline:
        raise InputError(
            f"the graph has not kept an array of {counted(array.size, 'number')}. Pass the model "
            "and its input instead of the result, as in draw_network(model, x, y)."
        )
    return array


def _completed(names: list[str], letter: str, before: int) -> list[str]:
    """The names, with a numbered letter for each neuron that has none."""
    numbered = (f"{letter}{before + at + 1}".translate(SUBSCRIPTS) for at in range(len(names)))
    return [name or other for name, other in zip(names, numbered)]
