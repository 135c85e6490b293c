"""Losses for choosing one class of many. Scores have the classes in dimension 1."""

from typing import Any

import numpy as np

from ...autograd import Array, DTypeError, InputError, Op, ShapeError, Tensor, op
from ...autograd.kernels.bounds import lowest
from ...autograd.ops.choices import gate
from ...autograd.ops.indexing import ungather
from ...autograd.ops.reductions import sum_
from ...autograd.ops.shapes import Shape, cast
from ...autograd.ops.softmax import log_softmax, quick_softmax, softmax
from .mistakes import RangeError, check_labels, require_tensors, warn_if_made_by
from .reduction import quick_reduce, reduce, share_of, weighted


@op("one_hot({labels})", promote=None, differentiable=False)
def indicator(labels: Array, *, classes: int) -> Array:
    """For each label, a row that is true at that position only."""
    return labels[..., None] == np.arange(classes)


@op("cross_entropy({scores}, {labels})", promote="float", keep_dtype=("labels",), fused=True)
def softmax_loss(scores: Array, labels: Array, *, reduction: str, smoothing: float = 0) -> Array:
    """Minus the log of the probability that the softmax of each row gives to its label."""
    log_p, y = log_softmax(scores, axis=1), _targets(labels, scores, smoothing)
    return reduce(-(log_p * y if smoothing else gate(log_p, y)).sum(1), reduction)


@softmax_loss.gradient("scores")
def _(upstream: Array, scores: Array, labels: Array, reduction: str, smoothing: float) -> Array:
    each = share_of(upstream, labels.shape, reduction)
    y = _targets(labels, scores, smoothing)
    return (softmax(scores, axis=1) - y) * (each[:, None] if each.ndim else each)


@softmax_loss.kernel
def _(scores: Array, labels: Array, *, reduction: str, smoothing: float = 0) -> tuple[Array, Any]:
    # The same, but the probabilities are kept for the way back, and y is never built.
    (p, _), (n, classes) = quick_softmax(scores, axis=1), scores.shape
    places = np.arange(0, p.size, classes) + labels  # in the flattened scores
    chances = p.take(places)
    # A probability may have rounded to 0, though its logarithm is finite.
    wanted = p if smoothing else chances
    if n and p.itemsize > 2 and lowest(wanted) > 1e-30:
        log_p = np.log(wanted)
    else:
        log_p = log_softmax(scores, axis=1)
        log_p = log_p if smoothing else log_p.take(places)
    if smoothing:
        log_p = (1 - smoothing) * log_p.take(places) + smoothing / classes * sum_(log_p, axis=1)

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array, None]:
        each = share_of(upstream, labels.shape, reduction)
        errors = p - smoothing / classes if smoothing else p.copy()
        errors.put(places, chances - (1 - smoothing + smoothing / classes))
        errors *= each[:, None] if each.ndim else each
        return errors, None

    return quick_reduce(0 - log_p, reduction), backward


def _targets(labels: Array, scores: Array, smoothing: float) -> Array:
    """One-hot rows, with the part `smoothing` of each spread evenly over the classes."""
    y = indicator(labels, classes=scores.shape[1])
    return _smoothed(cast(y, dtype=scores.dtype), smoothing) if smoothing else y


def _smoothed(target: Array, smoothing: float) -> Array:
    return (1 - smoothing) * target + smoothing / target.shape[-1]


@op("nll({log_p}, {labels})", promote="float", keep_dtype=("labels",), fused=True)
def surprise(log_p: Array, labels: Array, *, reduction: str) -> Array:
    """Minus the entry of each row that its label names."""
    return reduce(-gate(log_p, indicator(labels, classes=log_p.shape[1])).sum(1), reduction)


@surprise.gradient("log_p")
def _(upstream: Array, labels: Array, log_p_shape: Shape, reduction: str) -> Array:
    each = np.broadcast_to(-share_of(upstream, labels.shape, reduction), labels.shape)
    return ungather(each[:, None], labels[:, None], axis=1, shape=log_p_shape)


@surprise.kernel
def _(log_p: Array, labels: Array, *, reduction: str) -> tuple[Array, Any]:
    places, shape = (np.arange(len(labels)), labels), log_p.shape

    def backward(upstream: Array, needs: tuple[bool, ...]) -> tuple[Array, None]:
        gradient = np.zeros(shape, upstream.dtype)
        gradient[places] = -share_of(upstream, labels.shape, reduction)
        return gradient, None

    return quick_reduce(-log_p[places], reduction), backward


@op("nll({log_p}, {target})", promote="float", fused=True)
def expected_surprise(log_p: Array, target: Array, *, reduction: str) -> Array:
    """Minus the entries of each row, weighted by the target's probabilities and summed."""
    return reduce(-weighted(log_p, target).sum(-1), reduction)


@expected_surprise.gradient("log_p")
def _(upstream: Array, target: Array, reduction: str) -> Array:
    return -share_of(upstream, target.shape[:-1], reduction)[..., None] * target


@expected_surprise.gradient("target")
def _(upstream: Array, log_p: Array, reduction: str) -> Array:
    return -share_of(upstream, log_p.shape[:-1], reduction)[..., None] * log_p


@expected_surprise.kernel
def _(log_p: Array, target: Array, *, reduction: str) -> tuple[Array, None]:
    sums = np.einsum("...i,...i->...", log_p, target)
    if np.isnan(sums).any():  # perhaps from 0 * -inf, which counts as 0
        return expected_surprise.forward(log_p, target, reduction=reduction), None
    return reduce(-sums, reduction), None


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """Softmax, then minus the log of the right class's probability.

    Args:
        input: raw scores (logits), of shape (N, C), (C,) or (N, C, ...).
        target: a class number for each sample, or probabilities in the shape of `input`.
        weight: how much each class counts. The mean divides by the labels' total weight.
        ignore_index: a label whose samples do not count, such as padding.
        reduction: "mean", "sum" or "none".
        label_smoothing: the part of each target that is spread evenly over all classes.

    >>> scores = cg.zeros(1, 2, requires_grad=True)
    >>> nn.functional.cross_entropy(scores, cg.tensor([0])).backward()
    >>> scores.grad
    tensor([[-0.5000,  0.5000]])
    """
    require_tensors(input, target)
    warn_if_made_by(softmax, input, _SOFTMAX_TWICE)
    if not 0 <= label_smoothing <= 1:
        raise InputError(f"label_smoothing must lie between 0 and 1, not {label_smoothing}.")
    if target._array.dtype.kind == "f" and target.shape == input.shape:
        if ignore_index >= 0:
            raise InputError("ignore_index is for class labels, and this target is probabilities.")
        return _against_probabilities(input, target, weight, reduction, label_smoothing)
    return _against_labels(
        softmax_loss, input, target, weight, ignore_index, reduction, label_smoothing
    )


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    """Minus each label's entry of `input`, which holds log-probabilities. See `cross_entropy`."""
    require_tensors(input, target)
    warn_if_made_by(softmax, input, _LOG_MISSING)
    return _against_labels(surprise, input, target, weight, ignore_index, reduction)


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """For each label, a row of zeros with a 1 at that position."""
    labels = tensor.array
    if labels.dtype.kind not in "iu":
        raise DTypeError(f"one_hot takes integers, not {labels.dtype}. Call .long() first.")
    if num_classes == -1:
        num_classes = int(tensor.max()) + 1
    wrong = labels[(labels < 0) | (labels >= num_classes)]
    if wrong.size:
        raise RangeError(
            f"the label {wrong[0]} is out of range for num_classes={num_classes}. Number the "
            "classes from 0, or raise num_classes."
        )
    return indicator(tensor, classes=num_classes).long()


def _against_labels(
    loss: Op,
    scores: Tensor,
    labels: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    smoothing: float = 0.0,
) -> Tensor:
    ndim = scores.ndim
    if ndim == 1 and labels.shape == (1,):
        labels = labels[0]
    ignores, shape = check_labels(scores, labels, ignore_index), labels._array.shape
    if ndim != 2:  # one sample, or a label for each pixel: make a row of each
        scores = scores.unsqueeze(0) if ndim == 1 else scores.movedim(1, 0).flatten(1).T
        labels = labels.reshape(-1)
    options = {"smoothing": smoothing} if smoothing and weight is None else {}
    if ignores or weight is not None:
        counted = labels != ignore_index
        labels = labels * counted  # any class will do for an ignored sample
        losses, counts = loss(scores, labels, reduction="none", **options), counted
        if weight is not None:
            weight = class_weights(weight, scores)
            counts = weight[labels.long()] * counted
            losses = weighted(losses, counts)
            if smoothing:  # the part that is spread over the classes takes each one's own weight
                spread = (scores.log_softmax(1) * weight).mean(1)
                losses = losses * (1 - smoothing) - spread * smoothing
        losses = gate(losses, counted)
        result = losses.sum() / counts.sum() if reduction == "mean" else reduce(losses, reduction)
    else:
        result = loss(scores, labels, reduction=reduction, **options)
    return result.reshape(shape) if reduction == "none" and len(shape) != 1 else result


def _against_probabilities(
    scores: Tensor, target: Tensor, weight: Tensor | None, reduction: str, smoothing: float
) -> Tensor:
    log_p, target = _classes_last(scores).log_softmax(-1), _classes_last(target)
    if smoothing:
        target = _smoothed(target, smoothing)
    if weight is not None:
        target = target * class_weights(weight, log_p)
    return expected_surprise(log_p, target, reduction=reduction)


def _classes_last(scores: Tensor) -> Tensor:
    return scores.movedim(1, -1) if scores.ndim > 2 else scores


def class_weights(weight: Tensor, scores: Tensor) -> Tensor:
    """The weights, checked against scores that have their classes last."""
    if not isinstance(weight, Tensor) or weight.shape != scores.shape[-1:]:
        raise ShapeError(f"weight must be a tensor with one entry a class: {scores.shape[-1:]}.")
    return weight.to(scores.dtype)


_SOFTMAX_TWICE = (
    "cross-entropy applies softmax itself, and its input has been through one already. Twice "
    "flattens the gradients. Remove your softmax, and pass the raw scores (logits)."
)
_LOG_MISSING = "nll_loss takes log-probabilities, but got a softmax. Use log_softmax instead."
