"""Jacobians, and the rules for arrays."""

import numpy as np

from ...autograd import Tensor, functions, tensor
from ...autograd.functional import jacobian
from ...checker import check_loss
from ...nn.functional import binary_cross_entropy_with_logits
from ..exercise import exercise, require, require_backward, require_close, require_pass


@exercise("Row i holds the derivatives of output i. Then weight each row by its `dy`, and add.")
def exercise_1(J, dx):
    truth = jacobian(
        lambda x: functions.stack([x[0] * x[1], x[1] + x[2] ** 2]), tensor([2.0, 3.0, -1.0])
    )
    require_close(J, truth, "J")
    require_close(dx, tensor([1.0, 10.0]) @ truth, "dx")


@exercise(
    "Write down every shape, and find the product that fits. Along which axis is `b` copied? "
    "`keepdims=True` keeps an axis of size 1."
)
def exercise_2(forward, backward):
    W, X, b = _random((2, 3), (3, 5), (2, 1))
    require_backward(forward, backward, (W, X, b), W @ X + b)


@exercise(
    "Column j of the Jacobian is −pᵢ·pⱼ all the way down, plus pⱼ on the diagonal. So there are "
    "two terms, each with the factor pⱼ, and one of them holds a sum over the row."
)
def exercise_3(forward, backward):
    (Z,) = _random((4, 3))
    require_backward(forward, backward, (Z,), tensor(Z).softmax(1))


@exercise(
    "Multiply ∂L/∂a by the sigmoid's local gradient, and most of it cancels, as it did for "
    "softmax. Then go back through `X @ w`, and remember the 1/N."
)
def exercise_4(logistic_loss):
    w, X = _random(3, (5, 3))
    y = np.array([1, 0, 0, 1, 1])
    result = logistic_loss(w.copy(), X.copy(), y.copy())
    require(isinstance(result, tuple | list) and len(result) == 2, "It should return `loss, dw`.")
    require(not any(isinstance(x, Tensor) for x in result), "Use NumPy only, and not the engine.")
    truth = binary_cross_entropy_with_logits(tensor(X @ w), tensor(y).double())
    require_close(result[0], truth, "The loss")
    require_pass(check_loss(logistic_loss, (w, X, y), wrt=[0]))


def _random(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape) for shape in shapes]
