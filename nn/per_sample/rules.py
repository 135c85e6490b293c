"""Gradient rules that keep the batch axis, for the ops that use parameters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...autograd import Array, Node, Op, add_at, chain_rule, ops
from .outer import outer_products


class NoBatchedRule(Exception):
    """This model, or this loss, needs a pass for each sample."""


class Batch(NamedTuple):
    """An op that ran on `n` samples, which lie along `axis`, and its upstream gradient."""

    node: Node
    upstream: Array
    n: int
    axis: int

    def by_sample(self, array: Array) -> Array:
        """An input or the output, with the samples along a new first axis."""
        if self.axis:
            return np.moveaxis(array, self.axis, 0)
        return array.reshape(self.n, -1, *array.shape[1:])

    def rows(self, array: Array) -> Array:
        """For each sample, a matrix whose rows run along the array's last axis."""
        _require(self.axis < array.ndim - 1)
        return self.by_sample(array).reshape(self.n, -1, array.shape[-1])

    def summed(self, share: Array, shape: tuple[int, ...]) -> Array:
        """Undo the broadcasting of a parameter of this shape, but for that over the samples."""
        shape = (1,) * (share.ndim - len(shape)) + shape
        _require(shape[self.axis] == 1)
        others = tuple(i for i, size in enumerate(shape) if size == 1 and i != self.axis)
        share = self.by_sample(share.sum(others, keepdims=True) if others else share)
        return share if self.axis else share.sum(1)


def _linear(batch: Batch, position: int) -> Array:
    _require(position > 0)
    upstream = batch.rows(batch.upstream)
    if position == 2:
        return upstream.sum(1)
    return _products(upstream, batch.rows(batch.node.values[0]))


def _matmul(batch: Batch, position: int) -> Array:
    a, b, _ = batch.node.values
    _require(position == 1 and b.ndim == 2)
    return _products(batch.rows(a), batch.rows(batch.upstream))


def _products(left: Array, right: Array) -> Array:
    """`left.T @ right` for each sample."""
    return outer_products(left[:, 0], right[:, 0]) if left.shape[1] == 1 else left.mT @ right


def _embedding(batch: Batch, position: int) -> Array:
    weight, tokens, _ = batch.node.values
    _require(batch.axis < tokens.ndim)
    tokens = batch.by_sample(tokens).reshape(batch.n, -1)
    tables = np.zeros((batch.n, *weight.shape), weight.dtype)
    places = tokens + len(tables[0]) * np.arange(batch.n)[:, None]  # as rows of one tall table
    add_at(tables.reshape(-1, weight.shape[1]), (places,), batch.rows(batch.upstream))
    if (padding := batch.node.options["padding"]) is not None:
        tables[:, padding] = 0
    return tables


def _convolution(batch: Batch, position: int) -> Array:
    node, upstream = batch.node, batch.upstream
    _require(position > 0 and batch.axis == 0)
    if position == 2:
        return batch.summed(upstream, (upstream.shape[1], 1, 1))
    x, w = node.values[:2]
    images, outputs = (x, upstream) if node.op is ops.images.convolution.conv2d else (upstream, x)
    # Side by side as the groups of a single image, the samples are never summed.
    images, outputs = (a.reshape(1, -1, *a.shape[2:]) for a in (images, outputs))
    slide, groups = node.options["slide"], len(x) * node.options["groups"]
    each = ops.images.convolution.conv2d_filters(
        images, outputs, size=w.shape[2:], slide=slide, groups=groups
    )
    each = each.reshape(len(x), *w.shape)
    return each if len(each) == batch.n else batch.by_sample(each).sum(1)


def _normalization(batch: Batch, position: int) -> Array:
    node, share = batch.node, batch.upstream
    *inputs, _, _, _ = node.values  # all but the weight, the bias and the output
    _require(position >= len(inputs))
    if position == len(inputs):
        share = share * node.op(*inputs, None, None, **node.options)
    shape = node.values[position].shape
    if node.op is not ops.images.normalization.layer_norm:  # a number for each channel
        shape += (1,) * (share.ndim - 2)
    return batch.summed(share, shape)


def _entry_by_entry(batch: Batch, position: int) -> Array:
    node = batch.node
    plan = node.op.plan(tuple(i == position for i in range(len(node.parents))))
    share = chain_rule(node, batch.upstream, plan)[position]
    return batch.summed(share, node.values[position].shape)


def _require(condition: bool) -> None:
    if not condition:
        raise NoBatchedRule


RULES: dict[Op, Callable[[Batch, int], Array]] = {
    ops.linear.linear: _linear,
    ops.products.matmul: _matmul,
    ops.linear.embedding: _embedding,
    **dict.fromkeys(
        [ops.images.convolution.conv2d, ops.images.convolution.conv2d_transpose], _convolution
    ),
    **dict.fromkeys(
        [
            ops.images.normalization.batch_norm,
            ops.images.normalization.group_norm,
            ops.images.normalization.layer_norm,
        ],
        _normalization,
    ),
    **dict.fromkeys(
        [
            ops.arithmetic.add,
            ops.arithmetic.sub,
            ops.arithmetic.mul,
            ops.arithmetic.div,
            ops.activations.leaky_relu,
        ],
        _entry_by_entry,
    ),
}
