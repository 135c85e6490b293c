"""Modules with `params` and `grads`, in the style of the first practical of UvA's course."""

from chalkgrad.grading import Exercise
from chalkgrad.nn import functional as F


def loss_inputs(rng):
    return rng.dirichlet([4] * 5, size=6), rng.integers(5, size=6)


EXERCISES = [
    Exercise(
        "linear",
        lambda x, weight, bias: x @ weight.T + bias,
        [(4, 3), (5, 3), (1, 5)],
        points={"forward": 1, "x": 1, "weight": 1, "bias": 1},
        layer="LinearModule(3, 5)",
    ),
    Exercise("elu", lambda x: F.elu(x, 0.5), [(4, 5)], layer="ELUModule(0.5)"),
    Exercise("softmax", lambda x: F.softmax(x, 1), [(4, 5)], layer="SoftMaxModule"),
    Exercise("loss", lambda x, y: F.nll_loss(x.log(), y), loss_inputs, layer="CrossEntropyModule"),
]
