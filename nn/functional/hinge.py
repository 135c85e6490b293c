"""The multi-class hinge (SVM) loss: the right class must beat each other one by a margin."""

from typing import Any

import numpy as np

from ...autograd import Array, InputError, Tensor, op
from ...autograd.ops.choices import gate, relu
from .classification import class_weights, indicator
from .mistakes import check_labels, require_tensors
from .reduction import reduce, share_of


@op("hinge({scores}, {labels})", promote="float", keep_dtype=("labels",), fused=True)
def hinge(scores: Array, labels: Array, *, p: int, margin: float, reduction: str) -> Array:
    """For each row, the mean over the classes of their shortfalls, to the power `p`."""
    shortfalls, _ = _shortfalls(scores, labels, margin)
    return _loss(shortfalls, p, reduction)


@hinge.gradient("scores")
def _(
    upstream: Array, scores: Array, labels: Array, p: int, margin: float, reduction: str
) -> Array:
    shortfalls, y = _shortfalls(scores, labels, margin)
    pushes = _pushes(upstream, shortfalls, p, reduction)
    return pushes - y * pushes.sum(1, keepdims=True)  # the right class goes up by as much in all


@hinge.kernel
def _(scores: Array, labels: Array, *, p: int, margin: float, reduction: str) -> tuple[Array, Any]:
    # The same, but the shortfalls are kept for the way back, and y is never built.
    places = np.arange(len(labels)), labels
    shortfalls = relu(scores - (scores[places] - margin)[:, None])
    shortfalls[places] = 0

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array, None]:
        pushes = _pushes(upstream, shortfalls, p, reduction)
        pushes[places] = -pushes.sum(1)
        return pushes, None

    return _loss(shortfalls, p, reduction), backward


def _shortfalls(scores: Array, labels: Array, margin: float) -> tuple[Array, Array]:
    """How far each wrong class comes within the margin of the right one; and the one-hot labels."""
    y = indicator(labels, classes=scores.shape[1])
    right = gate(scores, y).sum(1, keepdims=True)
    return gate(relu(scores - (right - margin)), ~y), y


def _loss(shortfalls: Array, p: int, reduction: str) -> Array:
    return reduce((shortfalls if p == 1 else shortfalls**2).sum(1) / shortfalls.shape[1], reduction)


def _pushes(upstream: Array, shortfalls: Array, p: int, reduction: str) -> Array:
    """Each class that comes too close is pushed down."""
    rows, classes = shortfalls.shape
    each = share_of(upstream, (rows,), reduction)[..., None] / classes
    return each * (shortfalls > 0 if p == 1 else 2 * shortfalls)


def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    *,
    reduction: str = "mean",
) -> Tensor:
    """max(0, margin - right score + wrong score) ** p, summed and divided by the classes."""
    require_tensors(input, target)
    if p not in (1, 2) or input.ndim > 2:
        raise InputError("multi_margin_loss takes p=1 or p=2, and scores of shape (N, C) or (C,).")
    if input.ndim == 1 and target.shape == (1,):
        input = input[None]
    check_labels(input, target, None)
    if input.ndim == 1:  # one sample
        return multi_margin_loss(
            input[None], target[None], p, margin, weight, reduction=reduction
        ).sum()
    if weight is None:
        return hinge(input, target, p=p, margin=float(margin), reduction=reduction)
    losses = hinge(input, target, p=p, margin=float(margin), reduction="none")
    return reduce(losses * class_weights(weight, input)[target.long()], reduction)
