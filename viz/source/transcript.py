"""Turn the nodes of a trace into a program's values, and tell its arguments from its constants."""

from collections import Counter
from typing import Any

import numpy as np

from ...autograd import Array, Node, Tensor, Trace, wrap
from ...autograd.ops import shapes
from ..names import Names
from .copying import can_copy
from .literals import can_write, pattern
from .program import Value
from .simplifying import simplify

LONGEST_CONSTANT = 1000  # a constant with more entries, and no pattern, becomes an argument


class Transcript:
    """The value that each node stands for.

    Args:
        trace: where the nodes arrive.
        inputs: the value of each input's node.
        names: the names of the forward pass's nodes.
        start: a node made just before the function ran.
    """

    def __init__(self, trace: Trace, inputs: dict[Node, Value], names: Names, start: Node) -> None:
        self.trace, self.names, self.start = trace, names, start
        self.values = dict(inputs)
        self.outside: list[Node] = []  # the nodes that became further arguments
        self.opaque: list[tuple[Node, Exception]] = []  # ops that can be neither copied nor opened
        self.by_rules: set[Node] = set()  # the nodes of the backward pass
        self._done = 0  # how many of the trace's nodes have been seen
        self._unnamed: Counter[str] = Counter()  # further arguments so far, by their stem
        self._draws: set[object] = set()  # the calls that drew random numbers
        self._fresh: list[Value] = []
        self._by_recipe: dict[Any, Value] = {}
        self._by_array: dict[int, Value] = {}

    def catch_up(self, backward: bool = False, cause: Value | None = None) -> list[Any]:
        """The values of the ops that have run since the last call."""
        self._draws.update(map(_site, self.trace.draws))
        self.trace.draws.clear()
        for node in self.trace.nodes[self._done :]:
            self._transcribe(node, backward, cause)
        self._done = len(self.trace.nodes)
        fresh, self._fresh = self._fresh, []
        return fresh

    def value_of(self, tensor: Tensor) -> Value:
        """The value that a tensor stands for."""
        return self._operand(tensor.node, tensor.array)

    def is_named(self, node: Node, value: Value) -> bool:
        """Whether the node has a variable of its own in the source."""
        return bool(value.name) and value.role == "step" and value.example is node.values[-1]

    def is_draw(self, leaf: Node, user: Node | None = None) -> bool:
        """Whether a leaf was made by a call that drew random numbers.

        One that the library made for itself, such as dropout's mask, goes by the op that uses it.
        """
        made = leaf if leaf.code or user is None else user
        return not leaf.op and leaf.order < self.start.order and _site(made) in self._draws

    def further_arguments(self) -> list[Value]:
        """The arguments that are not inputs, in the order in which they were made."""
        self.outside.sort(key=lambda node: -node.order)
        return [self.values[node] for node in self.outside]

    def _transcribe(self, node: Node, backward: bool, cause: Value | None) -> None:
        operands = tuple(self._operand(*pair, node) for pair in zip(node.parents, node.values))
        if backward:
            self.by_rules.add(node)
        name = self._chosen(node)
        step = Value("step", node.values[-1], node.op, operands, dict(node.options), name, cause)
        # In a call of an `autograd.Function`, the input after the user's is its finished result.
        if (position := node.op.shown_inputs) is not None:
            step = _same_as(operands[position], step)
        elif not (can_copy(node.op) and can_write(step.options)):
            step = _same_as(self._open(node, backward, cause) or step, step)
        value = simplify(step)
        if value is step:
            recipe = (step.op, *[x if isinstance(x, Value) else repr(x) for x in step.operands])
            earlier = self._by_recipe.setdefault((recipe, repr(step.options)), step)
            value = earlier if backward else step  # a rule need not compute anything again
        if value is step:
            self._fresh.append(step)
        self.values[node] = value
        if value.example is node.values[-1] or id(node.values[-1]) not in self._by_array:
            self._by_array[id(node.values[-1])] = value

    def _open(self, node: Node, backward: bool, cause: Value | None) -> Value | None:
        """Run an op's forward on Tensors, for want of source code that can be copied."""
        done, reads = len(self.trace.nodes), len(self.trace.reads)
        inputs = [wrap(x, parent) if parent else x for parent, x in zip(node.parents, node.values)]
        try:
            out = node.op.forward(*inputs, **node.options)
            if not isinstance(out, Tensor) or len(self.trace.reads) > reads:
                raise TypeError("it takes the numbers out of its inputs")
        except Exception as error:  # it is the user's code, on inputs that it never expected
            del self.trace.reads[reads:]
            self.opaque.append((node, error))
            return None
        for inner in self.trace.nodes[done:]:
            self._transcribe(inner, backward, cause)
        return self.value_of(out)

    def _operand(self, node: Node | None, array: Array, user: Node | None = None) -> Any:
        if node is None:
            return array
        if node not in self.values:
            self.values[node] = self._leaf(node, array, self.is_draw(node, user))
        return self.values[node]

    def _leaf(self, node: Node, array: Array, drawn: bool) -> Value:
        name = self._chosen(node)
        # A tensor gets its node when it is first used, so a new node may be an old tensor's.
        existed = node.order > self.start.order or (name and node.code is None)
        if not existed and array.dtype.kind == "f" and id(array) in self._by_array:
            return self._by_array[id(array)]  # as in x.detach().requires_grad_()
        too_long = array.size > LONGEST_CONSTANT and pattern(array) is None
        if existed or node.requires_grad or drawn or too_long:
            self.outside.append(node)
            if not name:
                stem = "noise" if drawn else "data"
                self._unnamed[stem] += 1
                name = f"{stem}{self._unnamed[stem]}"
            return Value("argument", np.array(array), name=name)
        self._fresh.append(Value("constant", array, name=name))
        return self._fresh[-1]

    def _chosen(self, node: Node) -> str | None:
        return self.names[node] if node in self.names.chosen else None


def _site(node: Node) -> object:
    """The user's instruction that was running, and in which call of a module."""
    return node.code, node.offset, node.scope


def _same_as(value: Value, step: Value) -> Value:
    """Make `step` say no more than `name = value`."""
    if value is not step:
        step.op, step.operands, step.options = shapes.detach, (value,), {}
    return step
