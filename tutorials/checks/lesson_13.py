"""Initialization, normalization and overfitting."""

import numpy as np

from ...autograd import creation, tensor
from ...nn import functional as F
from ..exercise import close, exercise, numbers, require, require_backward, require_close


@exercise("n is the number of inputs that one output reads. The loss uses the natural logarithm.")
def exercise_1(weight_std, expected_first_loss):
    variance = 2 / creation.zeros(64, 32, 3, 3)[0].numel()
    require(not close(weight_std, variance, 0.005), "That is the variance. Take its root.")
    require(not close(weight_std, np.sqrt(2 / 32), 0.005), "Each output reads a 3 × 3 window.")
    require_close(weight_std, np.sqrt(variance), "weight_std", 0.005)
    loss = F.cross_entropy(creation.zeros(1, 1000), tensor([0]))
    require_close(expected_first_loss, loss, "expected_first_loss", 0.005)


@exercise(
    "Use the short formula for batch normalization, with the means taken along each row. `gamma` "
    "and `beta` are still broadcast down the columns."
)
def exercise_2(layernorm_forward, layernorm_backward):
    rng = np.random.default_rng(0)
    inputs = x, gamma, beta = tuple(rng.normal(size=shape) for shape in [(3, 5), 5, 5])
    expected = F.layer_norm(tensor(x), (5,), tensor(gamma), tensor(beta))
    require_backward(layernorm_forward, layernorm_backward, inputs, expected)


@exercise("The forward pass multiplies each entry by a constant. Which one?")
def exercise_3(dropout_forward, dropout_backward):
    rng = np.random.default_rng(0)
    x, keep = rng.normal(size=(5, 6)), rng.random((5, 6)) > 0.25
    require_backward(dropout_forward, dropout_backward, (x, keep), x * keep / 0.75)


@exercise("Loop over the epochs, and remember the best so far. Stop when it is `patience` behind.")
def exercise_4(epoch_to_keep):
    rising, with_a_bump = [0.9, 0.5, 0.6, 0.7, 0.8], [0.9, 0.5, 0.7, 0.6, 0.4, 0.45]
    for losses, patience in [(rising, 2), (with_a_bump, 3), (with_a_bump, 2), ([0.9, 0.8], 1)]:
        waits = [epoch - int(np.argmin(losses[: epoch + 1])) for epoch in range(len(losses))]
        stop = waits.index(patience) if patience in waits else len(losses)
        got = numbers(epoch_to_keep(list(losses), patience), "The epoch").item()
        case = f"For the losses {losses} and a patience of {patience}, it gives epoch {got:g}."
        require(got <= stop, f"{case} Training has stopped before that.")
        require(got == np.argmin(losses[: stop + 1]), f"{case} Another epoch is better.")
