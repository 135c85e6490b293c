"""Layer classes in a package, in the style of the first homework of CMU's 11-785."""

from types import SimpleNamespace

import numpy as np

from chalkgrad.grading import Exercise
from chalkgrad.nn import functional as F


def batchnorm(Z, BW, Bb):
    return BW * (Z - Z.mean(0)) / (Z.var(0, correction=0) + 1e-8).sqrt() + Bb


def in_test_mode(Z, later):
    mean, variance = 0.3 * Z.mean(0), 0.7 + 0.3 * Z.var(0, correction=0)
    return (later - mean) / (variance + 1e-8).sqrt()


def train_then_test(student, Z, later):
    layer = student.BatchNorm1d(4, alpha=0.7)
    layer.forward(Z)
    return layer.forward(later, eval=True)


def two_steps(student, W, b, dW, db):
    layer = SimpleNamespace(W=W, b=b, dLdW=dW, dLdb=db)
    optimizer = student.SGD(SimpleNamespace(layers=[layer]), lr=0.1, momentum=0.8)
    optimizer.step()
    optimizer.step()
    return layer.W, layer.b


EXERCISES = [
    Exercise(
        "linear",
        lambda A, W, b: A @ W.T + b.T,
        [(4, 3), (5, 3), (5, 1)],
        points={"forward": 1, "A": 1, "W": 2, "b": 1},
        layer="Linear(3, 5)",
    ),
    Exercise("sigmoid", lambda Z: Z.sigmoid(), [(4, 3)], layer="Sigmoid"),
    Exercise("relu", lambda Z: Z.relu(), [(4, 5)], layer="ReLU"),
    Exercise(
        "cross entropy",
        lambda A, Y: -(Y * F.log_softmax(A, 1)).sum() / len(A),
        lambda rng: (rng.standard_normal((6, 4)), np.eye(4)[rng.integers(4, size=6)]),
        layer="CrossEntropyLoss",
        wrt="A",
    ),
    Exercise("batchnorm", batchnorm, [(6, 4), (1, 4), (1, 4)], layer="BatchNorm1d(4)"),
    Exercise("test mode", in_test_mode, [(6, 4), (3, 4)], adapter=train_then_test, wrt=()),
    Exercise(
        "sgd",
        lambda W, b, dW, db: (W - 0.1 * 2.8 * dW, b - 0.1 * 2.8 * db),
        [(5, 3), (5, 1), (5, 3), (5, 1)],
        adapter=two_steps,
        wrt=(),
    ),
]
