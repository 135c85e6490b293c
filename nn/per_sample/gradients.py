"""`per_sample_grads`: check that the samples are independent, then take the quickest sound way."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...autograd import (
    Array,
    GradientError,
    InputError,
    ShapeError,
    Tensor,
    enable_grad,
    grad,
    history,
    named,
    ops,
    wrap,
)
from ..layers.normalization import BatchNorm1d, BatchNorm2d
from ..module import Module
from .independence import independent_outputs
from .one_pass import OnePass
from .rules import NoBatchedRule

Loss = Callable[[Any, Tensor], Tensor]

_PLAIN_LOSSES = (  # all samples count alike
    ops.losses.cross_entropy,
    ops.losses.mse_loss,
    ops.losses.binary_cross_entropy,
    ops.losses.binary_cross_entropy_with_logits,
)


def per_sample_grads(model: Module, loss_fn: Loss, x: Tensor, y: Tensor) -> dict[str, Tensor]:
    """For each trainable parameter, the gradient of each sample's loss: `(N, *parameter.shape)`.

    Entry i is the gradient of `loss_fn(model(x[i:i+1]), y[i:i+1])`. No `.grad` changes. It takes
    one batched pass where the layers allow it, and otherwise a pass for each sample.

    >>> x, y = cg.randn(5, 3), cg.tensor([0, 1, 1, 0, 1])
    >>> nn.per_sample_grads(nn.Linear(3, 2), nn.CrossEntropyLoss(), x, y)["weight"].shape
    (5, 2, 3)
    """
    _check(model, x, y)
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
    parameters: list[Tensor] = list(trained.values())
    if not parameters:
        return {}
    with enable_grad():
        try:
            out = independent_outputs(model, x)
            batched = OnePass(out, _upstream(loss_fn, out, y, parameters), parameters)
            found = [batched.gradients(parameter) for parameter in parameters]
        except NoBatchedRule:
            found = _one_by_one(model, loss_fn, x, y, parameters)
    return {name: wrap(gradients) for name, gradients in zip(trained, found)}


def _check(model: Module, x: Tensor, y: Tensor) -> None:
    if not (isinstance(x, Tensor) and isinstance(y, Tensor) and x.ndim and len(x)):
        raise InputError("per_sample_grads takes a batch as two tensors, with a row a sample.")
    if x.shape[:1] != y.shape[:1]:
        raise ShapeError(f"{named(x, 'x')} and {named(y, 'y')} must have one row for each sample.")
    for name, layer in model.named_modules():
        is_batch_norm = isinstance(layer, BatchNorm1d | BatchNorm2d)
        if is_batch_norm and (layer.training or layer.running_mean is None):
            raise GradientError(
                f"the samples interact in {name or 'the model'}: in training, BatchNorm uses the "
                "whole batch's statistics, so no sample has a gradient of its own. Call "
                "model.eval() to use its running statistics, or use GroupNorm or LayerNorm."
            )


def _upstream(loss_fn: Loss, out: Tensor, y: Tensor, parameters: list[Tensor]) -> Array:
    """Row i is the gradient of sample i's loss with respect to its output."""
    scores = wrap(out.array).requires_grad_()
    loss = loss_fn(scores, y)
    steps = history(loss.node)
    if not {parameter.node for parameter in parameters}.isdisjoint(steps):
        raise NoBatchedRule  # the loss has a penalty on the weights
    if loss.node.op in _PLAIN_LOSSES and all(
        n.op in (None, ops.shapes.reshape) for n in steps[:-1]
    ):
        (gradient,) = grad(loss.sum() if loss.ndim else loss, scores)
        return gradient.array * (len(y) if loss.node.options["reduction"] == "mean" else 1)
    # Any other loss may weigh the samples as it likes, so it sees them one at a time.
    each = [loss_fn(scores[i : i + 1], y[i : i + 1]).sum() for i in range(len(y))]
    return grad(each, scores)[0].array


def _one_by_one(
    model: Module, loss_fn: Loss, x: Tensor, y: Tensor, parameters: list[Tensor]
) -> list[Array]:
    found = [np.empty((len(x), *p.shape), p.dtype) for p in parameters]
    for i in range(len(x)):
        loss = loss_fn(model(x[i : i + 1]), y[i : i + 1]).sum()
        for rows, gradient in zip(found, grad(loss, parameters, materialize_grads=True)):
            rows[i] = gradient.array
    return found
