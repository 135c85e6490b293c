"""Losses. Each finds one number for each sample, and `reduce` turns those into one number in all.

Scores are a matrix, with a row for each sample and a column for each class. `cross_entropy` also
takes the vector of one sample.
"""

import math

import numpy as np

from ..engine import op
from ..support.arrays import Array, Shape
from ..support.errors import InputError
from .choices import gate, relu
from .elementary import log1p, sigmoid
from .gather import ungather
from .reductions import sum_
from .shapes import cast
from .softmax import log_softmax, softmax


def reduce(losses: Array, reduction: str) -> Array:
    """The mean or the sum of the losses or, for "none", the losses themselves."""
    if reduction in ("mean", "sum") and not losses.shape:
        return losses
    if reduction == "mean":
        return losses.sum() / math.prod(losses.shape)  # NumPy's mean is slow on small arrays
    if reduction == "sum":
        return losses.sum()
    if reduction == "none":
        return losses
    raise InputError(f"reduction is 'mean', 'sum' or 'none', not {reduction!r}.")


def share_of(upstream: Array, shape: Shape, reduction: str) -> Array:
    """The upstream gradient of each loss, given that of their reduction."""
    return upstream / (math.prod(shape) or 1) if reduction == "mean" else upstream


@op("mse({prediction}, {target})", promote="float", fused=True)
def mse_loss(prediction: Array, target: Array, *, reduction: str) -> Array:
    """The square of each error."""
    return reduce((prediction - target) ** 2, reduction)


@mse_loss.gradient("prediction")
def _(upstream: Array, prediction: Array, target: Array, reduction: str) -> Array:
    return share_of(upstream, target.shape, reduction) * 2 * (prediction - target)


@mse_loss.gradient("target")
def _(upstream: Array, prediction: Array, target: Array, reduction: str) -> Array:
    return share_of(upstream, target.shape, reduction) * 2 * (target - prediction)


@op("huber({error})", promote="float", fused=True)
def huber_loss(error: Array, *, delta: float, reduction: str) -> Array:
    """A parabola within `delta` of 0, which goes on as a straight line on each side."""
    slope = np.clip(error, -delta, delta)
    return reduce(slope * (error - slope * 0.5), reduction)


@huber_loss.gradient("error")
def _(upstream: Array, error: Array, delta: float, reduction: str) -> Array:
    return share_of(upstream, error.shape, reduction) * np.clip(error, -delta, delta)


@op("one_hot({labels})", promote=None, differentiable=False)
def one_hot(labels: Array, *, classes: int) -> Array:
    """For each label, a row that is true at that position only."""
    return labels[..., None] == np.arange(classes)


@op("cross_entropy({scores}, {labels})", promote="float", keep_dtype=("labels",), fused=True)
def cross_entropy(scores: Array, labels: Array, *, reduction: str, smoothing: float = 0) -> Array:
    """Minus the log of the probability that the softmax of each row gives to its label."""
    log_p, y = log_softmax(scores, axis=labels.ndim), _targets(labels, scores, smoothing)
    return reduce(-(log_p * y if smoothing else gate(log_p, y)).sum(labels.ndim), reduction)


@cross_entropy.intermediate
def probabilities(scores: Array) -> Array:
    """The softmax of each row."""
    return softmax(scores, axis=scores.ndim - 1)


@cross_entropy.gradient("scores")
def _(
    upstream: Array, labels: Array, probabilities: Array, reduction: str, smoothing: float
) -> Array:
    each = share_of(upstream, labels.shape, reduction)
    y = _targets(labels, probabilities, smoothing)
    return (probabilities - y) * (each[:, None] if each.ndim else each)


def _targets(labels: Array, scores: Array, smoothing: float) -> Array:
    """One-hot rows, with the part `smoothing` of each spread evenly over the classes."""
    y = one_hot(labels, classes=scores.shape[-1])
    return smoothed(cast(y, dtype=scores.dtype), smoothing) if smoothing else y


def smoothed(target: Array, smoothing: float) -> Array:
    """Probabilities, with the part `smoothing` of each row spread evenly over the classes."""
    return (1 - smoothing) * target + smoothing / target.shape[-1]


@op("nll({log_p}, {labels})", promote="float", keep_dtype=("labels",), fused=True)
def nll_loss(log_p: Array, labels: Array, *, reduction: str) -> Array:
    """Minus the entry of each row that its label names."""
    return reduce(-gate(log_p, one_hot(labels, classes=log_p.shape[1])).sum(1), reduction)


@nll_loss.gradient("log_p")
def _(upstream: Array, labels: Array, log_p_shape: Shape, reduction: str) -> Array:
    each = np.broadcast_to(-share_of(upstream, labels.shape, reduction), labels.shape)
    return ungather(each[:, None], labels[:, None], axis=1, shape=log_p_shape)


@op("{cost} * {chance}", promote="float")
def weighted(cost: Array, chance: Array) -> Array:
    """cost * chance, where a cost with no chance counts as 0 even if it is infinite."""
    return gate(cost, chance != 0) * chance


@weighted.gradient("cost")
def _(upstream: Array, chance: Array) -> Array:
    return upstream * chance


@weighted.gradient("chance")
def _(upstream: Array, cost: Array) -> Array:
    return upstream * cost


@op("nll({log_p}, {target})", promote="float", fused=True)
def soft_nll_loss(log_p: Array, target: Array, *, reduction: str) -> Array:
    """Minus the entries of each row, weighted by the target's probabilities and summed."""
    return reduce(-weighted(log_p, target).sum(-1), reduction)


@soft_nll_loss.gradient("log_p")
def _(upstream: Array, target: Array, reduction: str) -> Array:
    return -share_of(upstream, target.shape[:-1], reduction)[..., None] * target


@soft_nll_loss.gradient("target")
def _(upstream: Array, log_p: Array, reduction: str) -> Array:
    return -share_of(upstream, log_p.shape[:-1], reduction)[..., None] * log_p


@op("bce({p}, {target})", promote="float")
def binary_cross_entropy(p: Array, target: Array, *, reduction: str) -> Array:
    """-log(p) where the target is 1, and -log(1 - p) where it is 0. Neither goes above 100."""
    log_yes, log_no = _logs(p)
    return reduce(-(target * log_yes + (1 - target) * log_no), reduction)


@binary_cross_entropy.gradient("p")
def _(upstream: Array, p: Array, target: Array, reduction: str) -> Array:
    return share_of(upstream, p.shape, reduction) * (p - target) / np.maximum(p * (1 - p), 1e-12)


@binary_cross_entropy.gradient("target")
def _(upstream: Array, p: Array, reduction: str) -> Array:
    log_yes, log_no = _logs(p)
    return share_of(upstream, p.shape, reduction) * (log_no - log_yes)


def _logs(p: Array) -> tuple[Array, Array]:
    with np.errstate(divide="ignore"):
        return np.maximum(np.log(p), -100), np.maximum(log1p(-p), -100)


@op("bce(sigmoid({logits}), {target})", promote="float")
def binary_cross_entropy_with_logits(logits: Array, target: Array, *, reduction: str) -> Array:
    """The binary cross-entropy of sigmoid(logits), as a hinge plus a small smooth bump."""
    slope = (logits > 0) - target
    hinge = weighted(logits, slope)  # infinitely sure, and right, costs nothing
    return reduce(hinge + log1p(np.exp(-np.abs(logits))), reduction)


@binary_cross_entropy_with_logits.gradient("logits")
def _(upstream: Array, logits: Array, target: Array, reduction: str) -> Array:
    return share_of(upstream, logits.shape, reduction) * (sigmoid(logits) - target)


@binary_cross_entropy_with_logits.gradient("target")
def _(upstream: Array, logits: Array, reduction: str) -> Array:
    return share_of(upstream, logits.shape, reduction) * -logits


@op("kl({p}, exp({log_q}))", promote="float")
def kl_div(log_q: Array, p: Array, *, reduction: str) -> Array:
    """p * log(p / q), which is 0 where p is."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return reduce(weighted(np.log(p) - log_q, p), reduction)


@kl_div.gradient("log_q")
def _(upstream: Array, p: Array, reduction: str) -> Array:
    return -share_of(upstream, p.shape, reduction) * p


@kl_div.gradient("p")
def _(upstream: Array, log_q: Array, p: Array, reduction: str) -> Array:
    return share_of(upstream, p.shape, reduction) * gate(np.log(p + (p == 0)) + 1 - log_q, p != 0)


@op("hinge({scores}, {labels})", promote="float", keep_dtype=("labels",), fused=True)
def multi_margin_loss(
    scores: Array, labels: Array, *, p: int, margin: float, reduction: str
) -> Array:
    """The hinge (SVM) loss: for each row, the mean of the classes' shortfalls to the power `p`."""
    return reduce((_shortfalls(scores, labels, margin) ** p).sum(1) / scores.shape[1], reduction)


@multi_margin_loss.intermediate
def shortfalls(scores: Array, labels: Array, margin: float) -> Array:
    """How far each wrong class comes within the margin of the right one."""
    return _shortfalls(scores, labels, margin)


@multi_margin_loss.gradient("scores")
def _(upstream: Array, labels: Array, shortfalls: Array, p: int, reduction: str) -> Array:
    # Each class that comes too close is pushed down, and the right one goes up by as much in all.
    classes = shortfalls.shape[1]
    each = share_of(upstream, labels.shape, reduction)[..., None] / classes
    pushes = each * (shortfalls > 0 if p == 1 else 2 * shortfalls)
    return pushes - one_hot(labels, classes=classes) * sum_(pushes, axis=1, keepdims=True)


def _shortfalls(scores: Array, labels: Array, margin: float) -> Array:
    y = one_hot(labels, classes=scores.shape[1])
    right = gate(scores, y).sum(1, keepdims=True)
    return gate(relu(scores - (right - margin)), ~y)
