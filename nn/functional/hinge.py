"""The multi-class hinge (SVM) loss: the right class must beat each other one by a margin."""

from ...autograd.declaration import op
from ...autograd.errors import InputError
from ...autograd.graph import Array
from ...autograd.ops.choices import gate, relu
from ...autograd.tensor import Tensor
from .classification import at_labels, class_weights, indicator
from .mistakes import check_labels, require_tensors
from .reduction import reduce, share_of


@op("hinge({scores}, {labels})", promote="float", keep_dtype=("labels",), fused=True)
def hinge(scores: Array, labels: Array, *, p: int, margin: float, reduction: str) -> Array:
    """For each row, the mean over the classes of their shortfalls, to the power `p`."""
    shortfalls, _ = _shortfalls(scores, labels, margin)
    losses = (shortfalls if p == 1 else shortfalls**2).sum(-1) / scores.shape[-1]
    return reduce(losses, reduction)


@hinge.gradient("scores")
def _(
    upstream: Array, scores: Array, labels: Array, p: int, margin: float, reduction: str
) -> Array:
    shortfalls, y = _shortfalls(scores, labels, margin)
    each = share_of(upstream, labels.shape, reduction)[..., None] / scores.shape[-1]
    # Each class that comes too close is pushed down, and the right one up by as much in all.
    pushes = each * (shortfalls > 0 if p == 1 else 2 * shortfalls)
    return pushes - y * pushes.sum(-1, keepdims=True)


def _shortfalls(scores: Array, labels: Array, margin: float) -> tuple[Array, Array]:
    """How far each wrong class comes within the margin of the right one; and the one-hot labels."""
    y = indicator(labels, classes=scores.shape[-1])
    return gate(relu(scores - (at_labels(scores, labels)[..., None] - margin)), ~y), y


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
    if weight is None:
        return hinge(input, target, p=p, margin=float(margin), reduction=reduction)
    losses = hinge(input, target, p=p, margin=float(margin), reduction="none")
    return reduce(losses * class_weights(weight, input)[target.long()], reduction)
