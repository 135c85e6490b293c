"""The graph that is being explained, and the symbols in which every step speaks of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...autograd import (
    Array,
    GradientError,
    InputError,
    Node,
    ShapeError,
    Tensor,
    history,
    lend,
    named,
    shape_of,
)
from ..formulas.expressions import Expression, Partial, Symbol, call
from ..formulas.parsing import forward_formula, symbol
from ..formulas.simplifying import tidy
from ..formulas.vectors import is_column
from ..names import name_nodes
from ..pruning import prune
from ..replay import held_values
from ..statements import statements
from .opening import Opened, open_fused
from .shorthand import letters


class Story:
    """The nodes, oldest first, with their names and values, and the gradient to start from."""

    def __init__(
        self,
        output: Tensor,
        gradient: Array,
        to_open: bool | str | Iterable[str],
        known: Mapping[Node, str],
        limit: int | None,
        wrt: Any = None,
        detail: str = "ops",
    ) -> None:
        self.seed, self.seeded = _seed(output, gradient), gradient is not None
        self.nodes = history(output.node)
        self.names = name_nodes(self.nodes, known)
        self.opened = Opened()
        if to_open:
            self.opened = open_fused(self.nodes, to_open)
            chosen = {self.opened.twins[node]: self.names[node] for node in self.names.chosen}
            self.nodes = history(self.opened.twins[output.node])
            self.names = name_nodes(self.nodes, chosen)
        if wrt is not None:
            twins, self.names = prune(self.nodes, self.names, self.nodes[-1:], wrt)
            self.nodes = list(twins.values())
            self.opened = self.opened.among(twins)
            known = {twins[node]: name for node, name in known.items() if node in twins}
        self.root, self.detail = self.nodes[-1], detail
        in_sight = {self.root, *(parent for node in self.nodes for parent in shown_parents(node))}
        self.leaves = [node for node in self.nodes if not node.op and node in in_sight]

        self.top = self._name_the_top()

        self.values: dict[Node, Array] = held_values(self.nodes) | {self.root: lend(output)}
        self.statements = (
            statements(self.nodes, self.names, [self.root]) if detail == "named" else []
        )
        # An op with many inputs, such as a stack, takes as long to tell as many ops.
        self.length = sum(max(1, len(node.parents) // 3) for node in self.nodes if node.op)
        self.length = len(self.statements) or self.length
        self.too_long = limit is not None and self.length > limit and detail in ("ops", "named")
        short = {} if self.too_long else letters(self.names, self.values, keep=known)
        self.full_names = {node: self.names[node] for node in short}  # of those with a letter
        self.names.update(short)
        # Where matrices multiply vectors from the left, as in W · x, all vectors stand upright.
        self.columns = any(node.op and node.op.name == "matvec" for node in self.nodes)

    def _name_the_top(self) -> str:
        """What the gradients are gradients of: the root or, if its gradient is given, a later L."""

        def free(name: str) -> str:
            taken = {other for node, other in self.names.items() if node is not self.root}
            return free(f"{name}′") if name in taken else name

        if self.root not in self.names.chosen:
            self.names[self.root] = free("y" if self.seeded else "L")
        if not self.seeded:
            return self.names[self.root]
        return free("L′" if self.names[self.root] == "L" else "L")

    def symbol(self, node: Node) -> Symbol:
        """The node's value."""
        return symbol(self.names[node], self.values[node])

    def partial(self, node: Node, value: Array = None, share: int | None = None) -> Partial:
        """The node's gradient, or one share of it."""
        shape = shape_of(self.values[node])
        return Partial(self.top, self.names[node], share, shape=shape, value=value)

    def formula(self, node: Node) -> Expression:
        """How the node was computed."""
        return tidy(forward_formula(node, self.names))

    def definition(self, node: Node) -> Expression:
        """`z = w · x`."""
        return call("==", self.symbol(node), self.formula(node))

    def upright(self, node: Node) -> bool:
        """Whether the node's value, if a vector, is written as a column."""
        return is_column(self.formula(node), self.columns) if node.op else self.columns


def shown_parents(node: Node) -> tuple[Node | None, ...]:
    """The inputs that the user gave an op. A Function's node has more, for what it saved."""
    return node.parents[: node.op.shown_inputs] if node.op else ()


def _seed(output: Tensor, gradient: Array) -> Array:
    if not isinstance(output, Tensor):
        raise InputError(
            f"explain takes the tensor to differentiate, such as a loss, but got a "
            f"{type(output).__name__}. Pass the tensor itself, not its .item() or its .backward()."
        )
    if not output.requires_grad:
        raise GradientError(
            f"{named(output, 'this tensor').name} has no backward pass to explain. Create its "
            "inputs with requires_grad=True, and compute it outside no_grad()."
        )
    if gradient is None:
        if output.numel() != 1:
            y = named(output, "y")
            raise GradientError(
                f"explain needs a scalar, but got {y}. Reduce it, as in explain({y.name}.sum()), "
                "or pass its upstream gradient as gradient=. For a model's loss, add the targets: "
                "explain(model, x, targets)."
            )
        gradient = np.ones(output.shape)
    seed = np.array(gradient.array if isinstance(gradient, Tensor) else gradient, output.dtype)
    if seed.shape != output.shape:
        raise ShapeError(
            f"the upstream gradient has shape {seed.shape}, but must have the shape of "
            f"{named(output, 'the output')}."
        )
    return seed[()]
