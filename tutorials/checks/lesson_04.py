"""Perceptrons and hidden layers. Any answer that does the job is right."""

import numpy as np

from ...autograd import tensor
from ...datasets import xor
from ..exercise import close, exercise, numbers, require

CORNERS, XOR = map(numbers, xor())


@exercise("At (0, 0) only the bias counts. Each input that is 1 should pull the total down.")
def exercise_1(W, b):
    for corner, z in zip(CORNERS, _totals(W, b)):
        side = "below" if corner.all() else "above"
        require(
            z < 0 if corner.all() else z > 0, f"{_at(corner)} the total is {z:g}, not {side} 0."
        )


@exercise("Look at ReLU's local gradient in the first picture. Where does it block everything?")
def exercise_2(W, b):
    z = tensor(_totals(W, b), requires_grad=True)
    require(numbers(W).all() and numbers(b).all(), "None of the three numbers may be 0.")
    loss = ((z.relu() - CORNERS.prod(axis=1)) ** 2).mean()
    loss.backward()
    require(loss > 1e-9, "That perceptron has nothing to learn: its loss is 0.")
    for corner, gradient in zip(CORNERS, z.grad):
        require(gradient == 0, f"{_at(corner)} a gradient still gets through.")


@exercise(
    "Let one hidden neuron count the inputs that are 1. That is wrong at one corner only: let the "
    "other neuron be active only there, and correct it."
)
def exercise_3(U, c1, V, c2, W):
    hidden = np.maximum(0, [_totals(U, c1), _totals(V, c2)])
    require(np.shape(W) == (2,), "W should be a list of two numbers.")
    outputs = numbers(W) @ hidden
    listing = ", ".join(f"{output:g}" for output in outputs)
    require(close(outputs, XOR), f"At (0, 0), (0, 1), (1, 0) and (1, 1), it gives {listing}.")


@exercise(
    "It takes at least three lines to surround a circle, so give an MLP plenty of hidden neurons. "
    "If the loss is still falling when training stops, take more steps. If it grows or stands "
    "still, try a lower learning rate."
)
def exercise_4(learn_circle):
    points = tensor(np.random.default_rng(0).uniform(-1, 1, (1200, 2)).tolist())
    labels = ((points**2).sum(1) < 0.6).long()
    model = learn_circle(points[:200].clone(), labels[:200].clone())
    require(callable(model), f"It should return the model, not a {type(model).__name__}.")
    outputs = numbers(model(points[200:]))
    require(outputs.size == 1000, "The model should give one output for each point.")
    require(np.isfinite(outputs).all(), "Training has diverged: the outputs are no longer numbers.")
    accuracy = np.mean((outputs.ravel() > 0.5) == numbers(labels[200:]))
    require(accuracy >= 0.9, f"It gets {accuracy:.1%} of the new points right.")


def _totals(weights, bias):
    """A neuron's weighted sum at each corner."""
    weights, bias = numbers(weights).squeeze(), numbers(bias).squeeze()
    require((weights.shape, bias.shape) == ((2,), ()), "A neuron has two weights and one bias.")
    return CORNERS @ weights + bias


def _at(corner):
    return f"At ({corner[0]:g}, {corner[1]:g}),"
