"""Lengths, distances and angles of vectors, and the losses that learn embeddings from them."""

import numpy as np

from ...autograd import InputError, Tensor, ops
from .mistakes import paired
from .size_average import takes_size_average


def normalize(input: Tensor, p: float = 2.0, dim: int = 1, eps: float = 1e-12) -> Tensor:
    """Each vector along `dim`, scaled to length 1."""
    return input / input.norm(p, dim, keepdim=True).clamp_min(eps)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between each pair of vectors along `dim`."""
    shape = np.broadcast_shapes(x1.shape, x2.shape)
    u, v = (normalize(x if x.shape == shape else x.expand(shape), 2, dim, eps) for x in (x1, x2))
    return (u * v).sum(dim)


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """The distance from each row of `x1` to the same row of `x2`."""
    return (x1 - x2 + eps).norm(p, -1, keepdim)


@takes_size_average
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    *,
    reduction: str = "mean",
) -> Tensor:
    """Asks each anchor to be nearer to its positive than to its negative, by `margin`."""
    if margin <= 0:
        raise InputError(f"the margin must be above 0, not {margin}.")
    near, far = (pairwise_distance(anchor, other, p, eps) for other in (positive, negative))
    if swap:
        far = far.minimum(pairwise_distance(positive, negative, p, eps))
    return ops.losses.reduce((margin + near - far).clamp_min(0), reduction)


@takes_size_average
def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0, *, reduction: str = "mean"
) -> Tensor:
    """Asks `input1` to lead `input2` by `margin` where the target is 1, and to trail where -1."""
    input1, input2 = paired(input1, input2)
    lead, target = paired(input1 - input2, target)
    return ops.losses.reduce((margin - target * lead).clamp_min(0), reduction)


@takes_size_average
def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0, *, reduction: str = "mean"
) -> Tensor:
    """Asks for a cosine of 1 where the target is 1, and of at most `margin` where it is -1."""
    cosine, target = paired(cosine_similarity(input1, input2, dim=-1), target)
    if (abs(target.array) != 1).any():
        raise InputError("this loss takes targets of 1 and -1. For 0 and 1, pass 2 * target - 1.")
    return ops.losses.reduce(
        ops.choices.where(target == 1, 1 - cosine, (cosine - margin).clamp_min(0)), reduction
    )
