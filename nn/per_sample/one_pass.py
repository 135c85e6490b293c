"""All the samples' gradients from the graph of one batch.

The backward pass keeps the samples apart until it reaches a parameter, whose rule sums over the
batch. So we go back only as far as the ops that use parameters, and apply rules that do not sum.

That needs to know where in such an op's arrays each sample lies, after any reshaping by the model.
To find out we go back a second time, with each sample's loss scaled by a factor of its own: each
row of a gradient then shows, by how much it grew, whose it is.
"""

from collections import defaultdict

import numpy as np

from ...autograd import Array, Node, Tensor, chain_rule, dense, fit, gradients_at, history, ops
from .rules import RULES, Batch, NoBatchedRule


class OnePass:
    """Given each sample's gradient at the output, finds each sample's gradient of a parameter."""

    def __init__(self, out: Tensor, upstream: Array, parameters: list[Tensor]) -> None:
        self.n = len(out)
        self.uses: dict[Node, list[tuple[Node, int]]] = defaultdict(list)
        # A node is shared if it may be the same for all samples: a parameter, a view of one, or
        # rows of one, as in an embedding of positions.
        self.shared = {parameter.node for parameter in parameters}
        for node in history(out.node):
            for position, parent in enumerate(node.parents):
                if node.plan and parent in self.shared:
                    self.uses[parent].append((node, position))
                    if node.op.view or node.op is ops.linear.embedding:
                        self.shared.add(node)
        users = {node for uses in self.uses.values() for node, _ in uses if node.op in RULES}
        if not users:
            raise NoBatchedRule
        self.out = out.node

        def gradients_from(seed: Array) -> dict[Node, Array]:
            return dict(gradients_at(users, {out.node: seed}, retain_graph=True))

        factors = 1 + np.arange(self.n, dtype=out.dtype)
        plain = gradients_from(upstream)
        scaled = gradients_from(upstream * factors.reshape(-1, *[1] * (out.ndim - 1)))
        self.batches = {node: _locate(node, plain[node], scaled[node], factors) for node in plain}

    def gradients(self, parameter: Tensor) -> Array:
        """An array of shape (N, *parameter.shape)."""
        return self._of(parameter.node, parameter)

    def _of(self, node: Node, like: Array) -> Array:
        """The samples' gradients of a shared node: the sum of the shares of all its uses."""
        shape = (self.n, *like.shape)
        shares = [self._share(user, position).reshape(shape) for user, position in self.uses[node]]
        total: Array = sum(shares[1:], shares[0]) if shares else np.zeros(shape, like.dtype)
        return total.astype(like.dtype, copy=False)

    def _share(self, user: Node, position: int) -> Array:
        if batch := self.batches.get(user):
            return RULES[user.op](batch, position)
        if user not in self.shared or user is self.out or not user.plan:
            raise NoBatchedRule
        upstreams = self._of(user, user.values[-1])
        if user.op in (ops.shapes.reshape, ops.shapes.transpose):
            return upstreams.mT if user.op is ops.shapes.transpose else upstreams
        shares = (fit(chain_rule(user, x)[0], user.values[0], user, x) for x in upstreams)
        return np.stack([dense(share) for share in shares])


def _locate(node: Node, plain: Array, scaled: Array, factors: Array) -> Batch | None:
    """The node as a batch, if each sample has a block of axis 0, or a place on axis 1."""
    n = len(factors)
    for axis, size in enumerate(plain.shape[:2]):
        if plain.size and (size == n or axis == 0 and size % n == 0):
            others = tuple(i for i in range(plain.ndim) if i != axis)
            expected = plain * np.expand_dims(factors.repeat(size // n), others)
            error, scale = (
                abs(x).max(others).reshape(n, -1).max(1) for x in (scaled - expected, expected)
            )
            # Neighbouring factors differ by 1 / n of themselves, which rounding must not reach.
            if (error <= scale * min(1e-4, 0.25 / n) + 1e-30).all():
                return Batch(node, plain, n, axis)
    return None
