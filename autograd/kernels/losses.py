"""The softmax without its shift, and losses that pick each label's entry by its position.

Finding each row's largest score takes longer than the rest of a softmax, and everyday scores do
not need it. The plain losses multiply by one-hot rows, which are nearly all zeros.

Gains, by benchmarks/kernels.py: softmax 1.5 times, cross-entropy 1.7 (and its rule needs no second
softmax), log_softmax of one sample 1.5, nll_loss 4.6, and the others 2.3 to 2.4.
"""

from typing import Any

import numpy as np

from ..ops import losses
from ..ops.choices import relu
from ..ops.softmax import log_softmax, softmax
from ..support.arrays import SMALL, Array, Axes
from ..support.bounds import highest, lowest
from ..support.sums import add_up


@softmax.kernel
def _(a: Array, *, axis: Axes) -> Array:
    # In float32, no sum of exponentials overflows while the scores are below 70.
    if a.size > 1 and a.itemsize > 2 and highest(a) < 70:
        exps = np.exp(a)
        totals = add_up(exps, axis=axis, keepdims=True)
        # Below -80 an exponential may lose digits. That does no harm to a masked score, far
        # below the rest of its row, whose probability rounds to 0 in any case.
        is_exact = lowest(a) > -80
        if is_exact or lowest(totals) > 1e-6 and not np.count_nonzero((a <= -80) & (a > -800)):
            exps /= totals
            return exps
    return softmax.forward(a, axis=axis)


@log_softmax.kernel
def _(a: Array, *, axis: int) -> Array:
    if not 0 < a.size == a.shape[axis]:
        return log_softmax.forward(a, axis=axis)
    shifted = a - highest(a)  # for one sample, a plain number is quicker than a column
    return shifted - np.log(add_up(np.exp(shifted)))


@losses.one_hot.kernel
def _(labels: Array, *, classes: int) -> Array:
    if labels.ndim != 1 or labels.size * classes <= SMALL:
        return losses.one_hot.forward(labels, classes=classes)
    y = np.zeros((len(labels), classes), bool)
    y.put(_places(labels, classes), True)
    return y


@losses.cross_entropy.kernel
def _(scores: Array, labels: Array, *, reduction: str, smoothing: float = 0) -> Any:
    if scores.ndim == 1:  # one sample is too little work to gain on
        return losses.cross_entropy.forward(
            scores, labels, reduction=reduction, smoothing=smoothing
        )
    p, classes = softmax(scores, axis=1), scores.shape[1]
    places = _places(labels, classes)
    # A probability may have rounded to 0, though its logarithm is finite.
    wanted = p if smoothing else p.take(places)
    if p.size and p.itemsize > 2 and lowest(wanted) > 1e-30:
        log_p = np.log(wanted)
    else:
        log_p = log_softmax(scores, axis=1)
        log_p = log_p if smoothing else log_p.take(places)
    if smoothing:
        log_p = (1 - smoothing) * log_p.take(places) + smoothing / classes * add_up(log_p, axis=1)
    return losses.reduce(0 - log_p, reduction), {"probabilities": p}


@losses.nll_loss.kernel
def _(log_p: Array, labels: Array, *, reduction: str) -> Array:
    return losses.reduce(-log_p[np.arange(len(labels)), labels], reduction)


@losses.soft_nll_loss.kernel
def _(log_p: Array, target: Array, *, reduction: str) -> Array:
    sums = np.einsum("...i,...i->...", log_p, target)
    if np.isnan(sums).any():  # perhaps from 0 * -inf, which counts as 0
        return losses.soft_nll_loss.forward(log_p, target, reduction=reduction)
    return losses.reduce(-sums, reduction)


@losses.multi_margin_loss.kernel
def _(scores: Array, labels: Array, *, p: int, margin: float, reduction: str) -> Any:
    right = np.arange(len(labels)), labels
    shortfalls = relu(scores - (scores[right] - margin)[:, None])
    shortfalls[right] = 0
    each = add_up(shortfalls if p == 1 else shortfalls**2, axis=1) / scores.shape[1]
    return losses.reduce(each, reduction), {"shortfalls": shortfalls}


def _places(labels: Array, classes: int) -> Array:
    """Where each row's label lies among the flattened scores."""
    return np.arange(0, len(labels) * classes, classes) + labels
