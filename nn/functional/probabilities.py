"""Losses whose target is a probability: binary cross-entropy, and the KL divergence."""

import numpy as np

from ...autograd import Array, Op, Tensor, named, op
from ...autograd.ops.choices import gate
from ...autograd.ops.elementary import log1p, sigmoid
from ...autograd.ops.softmax import softmax
from .activations import log1p_exp
from .mistakes import RangeError, paired, warn_if_made_by
from .reduction import reduce, share_of, weighted


@op("bce({p}, {target})", promote="float")
def binary_loss(p: Array, target: Array, *, reduction: str) -> Array:
    """-log(p) where the target is 1, and -log(1 - p) where it is 0. Neither goes above 100."""
    log_yes, log_no = _logs(p)
    return reduce(-(target * log_yes + (1 - target) * log_no), reduction)


@binary_loss.gradient("p")
def _(upstream: Array, p: Array, target: Array, reduction: str) -> Array:
    return share_of(upstream, p.shape, reduction) * (p - target) / np.maximum(p * (1 - p), 1e-12)


@binary_loss.gradient("target")
def _(upstream: Array, p: Array, reduction: str) -> Array:
    log_yes, log_no = _logs(p)
    return share_of(upstream, p.shape, reduction) * (log_no - log_yes)


def _logs(p: Array) -> tuple[Array, Array]:
    with np.errstate(divide="ignore"):
        return np.maximum(np.log(p), -100), np.maximum(log1p(-p), -100)


@op("bce(sigmoid({logits}), {target})", promote="float")
def logistic_loss(logits: Array, target: Array, *, reduction: str) -> Array:
    """The binary cross-entropy of sigmoid(logits), as a hinge plus a small smooth bump."""
    slope = (logits > 0) - target
    hinge = weighted(logits, slope)  # infinitely sure, and right, costs nothing
    return reduce(hinge + log1p(np.exp(-np.abs(logits))), reduction)


@logistic_loss.gradient("logits")
def _(upstream: Array, logits: Array, target: Array, reduction: str) -> Array:
    return share_of(upstream, logits.shape, reduction) * (sigmoid(logits) - target)


@logistic_loss.gradient("target")
def _(upstream: Array, logits: Array, reduction: str) -> Array:
    return share_of(upstream, logits.shape, reduction) * -logits


@op("kl({p}, exp({log_q}))", promote="float")
def divergence(log_q: Array, p: Array, *, reduction: str) -> Array:
    """p * log(p / q), which is 0 where p is."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return reduce(weighted(np.log(p) - log_q, p), reduction)


@divergence.gradient("log_q")
def _(upstream: Array, p: Array, reduction: str) -> Array:
    return -share_of(upstream, p.shape, reduction) * p


@divergence.gradient("p")
def _(upstream: Array, log_q: Array, p: Array, reduction: str) -> Array:
    return share_of(upstream, p.shape, reduction) * gate(np.log(p + (p == 0)) + 1 - log_q, p != 0)


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = "mean"
) -> Tensor:
    """The loss for yes-or-no answers, given probabilities. `weight` scales each entry's loss."""
    input, target = paired(input, target, broadcast=False)
    _require_probabilities(input, "input", "For raw scores, use BCEWithLogitsLoss.")
    _require_probabilities(target, "target", "Make the labels 0 and 1, or scale the data to fit.")
    return _with_weight(binary_loss, input, target, weight, reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """Sigmoid, then binary cross-entropy, exact even for huge scores.

    `pos_weight` scales the loss of the positive answers, with one entry for each output.
    """
    input, target = paired(input, target, broadcast=False)
    warn_if_made_by(sigmoid, input, _SIGMOID_TWICE)
    if pos_weight is None:
        return _with_weight(logistic_loss, input, target, weight, reduction)
    yes = weighted(log1p_exp(-input), target)
    losses = _fitted(pos_weight, input) * yes + weighted(log1p_exp(input), 1 - target)
    return reduce(losses if weight is None else losses * _fitted(weight, input), reduction)


def kl_div(
    input: Tensor, target: Tensor, *, reduction: str = "mean", log_target: bool = False
) -> Tensor:
    """target * (log(target) - input), where `input` holds log-probabilities.

    The divergence for each sample is `reduction="batchmean"`; "mean" divides by the classes too.
    """
    input, target = paired(input, target)
    warn_if_made_by(softmax, input, "kl_div takes log-probabilities. Use log_softmax, not softmax.")
    p = target.exp() if log_target else target
    losses = divergence(input, p, reduction="sum" if reduction == "batchmean" else reduction)
    return losses / len(input) if reduction == "batchmean" and input.ndim else losses


def _with_weight(
    loss: Op, input: Tensor, target: Tensor, weight: Tensor | None, reduction: str
) -> Tensor:
    if weight is None:
        return loss(input, target, reduction=reduction)
    return reduce(loss(input, target, reduction="none") * _fitted(weight, input), reduction)


def _fitted(weight: Tensor, input: Tensor) -> Tensor:
    """Weights in the input's shape and dtype. They may be repeated to fit it, but not it them."""
    return weight.to(input.dtype).expand(input.shape)


def _require_probabilities(tensor: Tensor, role: str, mend: str) -> None:
    values = tensor.array
    if values.size and not (values.min() >= 0 and values.max() <= 1):
        name = named(tensor, f"the {role}").name
        if np.isnan(values).any():
            raise RangeError(f"{name} holds NaN. viz.find_nan shows where it came from.")
        raise RangeError(
            f"binary cross-entropy takes probabilities between 0 and 1, but {name} runs from "
            f"{values.min():.4g} to {values.max():.4g}. {mend}"
        )


_SIGMOID_TWICE = (
    "this loss applies a sigmoid itself, and its input has been through one already. Remove your "
    "sigmoid, and pass the raw scores (logits)."
)
