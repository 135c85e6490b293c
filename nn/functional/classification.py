"""Losses for choosing a class, or yes or no. Scores have the classes in dimension 1."""

import numpy as np

from ...autograd import DTypeError, InputError, Op, ShapeError, Tensor, named, ops
from .mistakes import RangeError, check_labels, paired, require_tensors, warn_if_made_by
from .size_average import takes_size_average


@takes_size_average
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
    warn_if_made_by(ops.softmax.softmax, input, _SOFTMAX_TWICE)
    if not 0 <= label_smoothing <= 1:
        raise InputError(f"label_smoothing must lie between 0 and 1, not {label_smoothing}.")
    if target.array.dtype.kind == "f" and target.shape == input.shape:
        if ignore_index >= 0:
            raise InputError("ignore_index is for class labels, and this target is probabilities.")
        return _against_probabilities(input, target, weight, reduction, label_smoothing)
    return _against_labels(
        ops.losses.cross_entropy, input, target, weight, ignore_index, reduction, label_smoothing
    )


@takes_size_average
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
    warn_if_made_by(ops.softmax.softmax, input, _LOG_MISSING)
    return _against_labels(ops.losses.nll_loss, input, target, weight, ignore_index, reduction)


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
    return ops.losses.one_hot(tensor, classes=num_classes).long()


@takes_size_average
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
        return ops.losses.multi_margin_loss(
            input, target, p=p, margin=float(margin), reduction=reduction
        )
    each = ops.losses.multi_margin_loss(input, target, p=p, margin=float(margin), reduction="none")
    return ops.losses.reduce(each * _class_weights(weight, input)[target.long()], reduction)


@takes_size_average
def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = "mean"
) -> Tensor:
    """The loss for yes-or-no answers, given probabilities. `weight` scales each entry's loss."""
    input, target = paired(input, target, broadcast=False)
    _require_probabilities(input, "input", "For raw scores, use BCEWithLogitsLoss.")
    _require_probabilities(target, "target", "Make the labels 0 and 1, or scale the data to fit.")
    return _with_weight(ops.losses.binary_cross_entropy, input, target, weight, reduction)


@takes_size_average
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
    warn_if_made_by(ops.elementary.sigmoid, input, _SIGMOID_TWICE)
    if pos_weight is None:
        return _with_weight(
            ops.losses.binary_cross_entropy_with_logits, input, target, weight, reduction
        )
    yes = ops.losses.weighted(ops.activations.softplus(-input), target)
    each = _fitted(pos_weight, input) * yes + ops.losses.weighted(
        ops.activations.softplus(input), 1 - target
    )
    return ops.losses.reduce(each if weight is None else each * _fitted(weight, input), reduction)


@takes_size_average
def kl_div(
    input: Tensor, target: Tensor, *, reduction: str = "mean", log_target: bool = False
) -> Tensor:
    """target * (log(target) - input), where `input` holds log-probabilities.

    The divergence for each sample is `reduction="batchmean"`; "mean" divides by the classes too.
    """
    input, target = paired(input, target)
    warn_if_made_by(
        ops.softmax.softmax, input, "kl_div takes log-probabilities. Use log_softmax, not softmax."
    )
    p = target.exp() if log_target else target
    each = ops.losses.kl_div(input, p, reduction="sum" if reduction == "batchmean" else reduction)
    return each / len(input) if reduction == "batchmean" and input.ndim else each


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
    ignores, shape = check_labels(scores, labels, ignore_index), labels.array.shape
    as_it_is = ndim == 1 and loss is ops.losses.cross_entropy and weight is None and not ignores
    if ndim != 2 and not as_it_is:  # one sample, or a label for each pixel: make a row of each
        scores = scores.unsqueeze(0) if ndim == 1 else scores.movedim(1, 0).flatten(1).T
        labels = labels.reshape(-1)
    options = {"smoothing": smoothing} if smoothing and weight is None else {}
    if ignores or weight is not None:
        counted = labels != ignore_index
        labels = labels * counted  # any class will do for an ignored sample
        each, counts = loss(scores, labels, reduction="none", **options), counted
        if weight is not None:
            weight = _class_weights(weight, scores)
            counts = weight[labels.long()] * counted
            each = ops.losses.weighted(each, counts)
            if smoothing:  # the part that is spread over the classes takes each one's own weight
                spread = (scores.log_softmax(1) * weight).mean(1)
                each = each * (1 - smoothing) - spread * smoothing
        each = ops.choices.gate(each, counted)
        result = (
            each.sum() / counts.sum() if reduction == "mean" else ops.losses.reduce(each, reduction)
        )
    else:
        result = loss(scores, labels, reduction=reduction, **options)
    return result.reshape(shape) if reduction == "none" and len(shape) != 1 else result


def _against_probabilities(
    scores: Tensor, target: Tensor, weight: Tensor | None, reduction: str, smoothing: float
) -> Tensor:
    log_p, target = _classes_last(scores).log_softmax(-1), _classes_last(target)
    if smoothing:
        target = ops.losses.smoothed(target, smoothing)
    if weight is not None:
        target = target * _class_weights(weight, log_p)
    return ops.losses.soft_nll_loss(log_p, target, reduction=reduction)


def _classes_last(scores: Tensor) -> Tensor:
    return scores.movedim(1, -1) if scores.ndim > 2 else scores


def _class_weights(weight: Tensor, scores: Tensor) -> Tensor:
    """The weights, checked against scores that have their classes last."""
    if not isinstance(weight, Tensor) or weight.shape != scores.shape[-1:]:
        raise ShapeError(f"weight must be a tensor with one entry a class: {scores.shape[-1:]}.")
    return weight.to(scores.dtype)


def _with_weight(
    loss: Op, input: Tensor, target: Tensor, weight: Tensor | None, reduction: str
) -> Tensor:
    if weight is None:
        return loss(input, target, reduction=reduction)
    return ops.losses.reduce(
        loss(input, target, reduction="none") * _fitted(weight, input), reduction
    )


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


_SOFTMAX_TWICE = (
    "cross-entropy applies softmax itself, and its input has been through one already. Twice "
    "flattens the gradients. Remove your softmax, and pass the raw scores (logits)."
)
_LOG_MISSING = "nll_loss takes log-probabilities, but got a softmax. Use log_softmax instead."
_SIGMOID_TWICE = (
    "this loss applies a sigmoid itself, and its input has been through one already. Remove your "
    "sigmoid, and pass the raw scores (logits)."
)
