"""Sorting a graph's weighted sums into layers, or saying why it is no stack of dense layers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ...autograd import InputError, Node, history
from ..formulas.parsing import spoken_name
from ..names import Names
from .weighted_sums import WeightedSum, find_weighted_sums, is_parameter, leaf_of, without_views

_ACTIVATIONS = ("relu", "sigmoid", "tanh", "softmax", "log_softmax")  # and all of activations.py


def find_layers(
    nodes: Sequence[Node], names: Names, output: Node | None = None
) -> list[list[WeightedSum]]:
    """The sums of each layer, each with its `output`. What follows the last layer is the loss."""
    sums, inner = find_weighted_sums(nodes, names)
    owners = {found.node: found for found in sums}  # the one sum that a value is a function of
    learned = {node for node in nodes if is_parameter(node, names)}  # all that depends on a weight
    odd: list[Node] = []  # the ops that belong to no neuron
    for node in nodes:
        sources = [x for x in node.parents if x in learned]
        if sources and node not in learned:
            learned.add(node)
            found = {owners.get(x) for x in sources}
            owner = found.pop() if len(found) == 1 else None
            if node in inner:
                continue
            if owner and node.values[-1].size == owner.node.values[-1].size:
                owners[node] = owner
            else:
                odd.append(node)

    def refusal(node: Node) -> InputError:
        first = next((x for x in history(node) if x in odd), node)
        return no_stack(f"it has {spoken_name(first.op)}, which is no part of a neuron")

    if not sums:
        raise refusal(odd[0]) if odd else no_stack("it has no weights that multiply an input")
    _check_unshared(sums, names)

    depths: dict[WeightedSum | None, int] = {None: 0}
    layers: dict[int, list[WeightedSum]] = defaultdict(list)
    for found in sums:
        reached = set()
        for source in (without_views(x.source) if x.source else None for x in found.products):
            if source and source in learned and source not in owners:
                raise refusal(source)
            if earlier := owners.get(source) if source else None:
                if earlier.output not in (None, source):
                    raise no_stack(f"{names[earlier.node]} has two activations")
                earlier.output = source
            reached.add(depths[earlier])
        if len(reached) > 1:
            raise no_stack(f"a connection to {names[found.node]} skips a layer")
        depths[found] = reached.pop() + 1
        layers[depths[found]].append(found)

    for node in odd:
        if any(x in owners and depths[owners[x]] < len(layers) for x in node.parents):
            raise no_stack(f"a connection to {spoken_name(node.op)} skips a layer")
    for found in sums:
        own = [node for node, owner in owners.items() if owner is found]
        given = output and without_views(output)
        found.output = found.output or (given if given in own else _activation(own, names))
    return list(layers.values())


def _activation(own: list[Node], names: Names) -> Node:
    """Where a last neuron ends and the loss begins, among the functions of its sum."""
    for node in own[1:]:
        known = node.op.name in _ACTIVATIONS or node.op.forward.__module__.endswith(".activations")
        if known and without_views(node.parents[0]) is own[0]:
            return node
        if node.op.name == "div" and node in names.chosen and node.parents[1] in own:
            return node  # a sigmoid, written out
    return own[0]


def _check_unshared(sums: list[WeightedSum], names: Names) -> None:
    seen = set()
    for product in (product for found in sums for product in found.products):
        if (weight := without_views(product.weight)) in seen:
            raise no_stack(f"it uses the weight {names[leaf_of(weight)]} more than once")
        seen.add(weight)


def no_stack(reason: str) -> InputError:
    """The error for a model that cannot be drawn as neurons."""
    return InputError(
        f"only a stack of dense layers can be shown as neurons, and this is none: {reason}. "
        "viz.draw shows any graph."
    )
