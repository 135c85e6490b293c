"""Finding the weighted sums in a graph, be they written as `nn.Linear`, `W @ x + b` or scalars."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from ...autograd import Array, Node, shape_of
from ..names import Names

_PRODUCTS = ("matmul", "matvec", "vecmat", "dot", "mul")
_DATA = re.compile(r"[xX]|i\d|input$")  # how the names of inputs begin


@dataclass
class Product:
    """Weights times what they weigh. The source is None for a plain number."""

    weight: Node
    source: Node | None
    source_value: Array
    transposed: bool  # whether a neuron is a column of the weight, as in `x @ W`, and not a row
    columns: bool  # whether an example is a column of the source, as in `W @ X`, and not a row


@dataclass(eq=False)
class WeightedSum:
    """The z of one neuron, or of several side by side."""

    node: Node
    products: list[Product]
    biases: list[Node] = field(default_factory=list)
    output: Node | None = None  # what the activation function makes of it

    def source_key(self, position: int) -> Hashable:
        """What tells a product's source from the others. A plain number has only its place."""
        source = self.products[position].source
        return position if source is None else without_views(source)


def find_weighted_sums(nodes: Sequence[Node], names: Names) -> tuple[list[WeightedSum], set[Node]]:
    """The sums, oldest first, and all the ops that they are made of."""
    uses = Counter(parent for node in nodes for parent in node.parents)
    sums: dict[Node, WeightedSum] = {}
    used_up: set[Node] = set()

    for node in nodes:
        if found := _product(node, names):
            sums[node] = found
        elif node.op and node.op.name == "add":
            terms = [x for x, value in zip(node.parents, node.values) if x or value != 0]
            inner = [sums[x] for x in terms if x in sums and uses[x] == 1]
            biases = [x for x in terms if x and is_parameter(x, names)]
            if terms and len(inner) + len(biases) == len(terms):
                for part in inner:
                    used_up.add(sums.pop(part.node).node)
                    biases += part.biases
                sums[node] = WeightedSum(node, [p for x in inner for p in x.products], biases)
    return [found for found in sums.values() if found.products], used_up | set(sums)


def _product(node: Node, names: Names) -> WeightedSum | None:
    name = node.op and node.op.name
    if name == "linear" and all(is_parameter(x, names) for x in node.parents[1:] if x):
        source, weight, *biases = filter(None, node.parents)
        return WeightedSum(node, [Product(weight, source, node.values[0], False, False)], biases)

    factors, summed = node, name == "sum" and not shape_of(node.values[-1])
    if summed:  # (w * x).sum()
        factors = node.parents[0]
        name = "dot" if factors.op and factors.op.name == "mul" else None
    if name not in _PRODUCTS:
        return None
    shapes = [shape_of(value) for value in factors.values[:2]]
    sides = [at for at in (0, 1) if is_parameter(factors.parents[at], names)]
    if name == "mul":
        sides = [at for at in sides if set(shapes[at]) <= {1}]
    if not sides or (summed and (shapes[0] != shapes[1] or len(shapes[0]) != 1)):
        return None
    at = max(sides, key=lambda at: len(shapes[at]))
    weight, source = factors.parents[at], factors.parents[1 - at]
    if len(shapes[at]) > 2 or (source and leaf_of(source) is leaf_of(weight)):  # w * w: a penalty
        return None
    product = Product(weight, source, factors.values[1 - at], transposed=at == 1, columns=at == 0)
    return WeightedSum(node, [product])


def is_parameter(node: Node | None, names: Names) -> bool:
    """Whether the node is a weight or a bias, or a view of one, such as `W.T` or `w[0]`."""
    leaf = node and leaf_of(node)
    if not leaf or leaf.op:
        return False
    return leaf in names.owned or (leaf.requires_grad and not _DATA.match(names[leaf]))


def leaf_of(node: Node) -> Node:
    """The node that a view is a view of."""
    while node.op and node.op.view:
        node = node.parents[0]
    return node


def without_views(node: Node) -> Node:
    """The node before any change of shape that keeps all its entries."""
    while node.op and node.op.view and node.values[0].size == node.values[-1].size:
        node = node.parents[0]
    return node
