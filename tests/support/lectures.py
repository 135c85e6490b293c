"""The examples of a first lecture on backprop, and how small their text is on a slide."""

import re

import chalkgrad as cg
from chalkgrad import nn

WEIGHTS = [[[0.15, 0.2], [0.25, 0.3]], [0.35, 0.35], [[0.4, 0.45], [0.5, 0.55]], [0.6, 0.6]]
X, Y = [0.05, 0.1], [0.01, 0.99]


def two_two_two(library=cg):
    layers = library.nn
    model = layers.Sequential(
        layers.Linear(2, 2), layers.Sigmoid(), layers.Linear(2, 2), layers.Sigmoid()
    )
    for parameter, value in zip(model.parameters(), WEIGHTS):
        parameter.data.copy_(library.tensor(value))
    return model


def two_two_two_loss():
    """A function, and its inputs."""
    model = two_two_two()
    return lambda x, y: nn.functional.mse_loss(model(x), y), cg.tensor(X), cg.tensor(Y)


def two_two_two_in_scalars():
    """A function, and its inputs."""

    def network(w1, w2, w3, w4, w5, w6, w7, w8, b1, b2, i1, i2):
        h1 = cg.sigmoid(w1 * i1 + w2 * i2 + b1)
        h2 = cg.sigmoid(w3 * i1 + w4 * i2 + b1)
        o1 = cg.sigmoid(w5 * h1 + w6 * h2 + b2)
        o2 = cg.sigmoid(w7 * h1 + w8 * h2 + b2)
        return 0.5 * (0.01 - o1) ** 2 + 0.5 * (0.99 - o2) ** 2

    values = [0.15, 0.2, 0.25, 0.3, 0.4, 0.45, 0.5, 0.55, 0.35, 0.6]
    return network, *(cg.tensor(x, requires_grad=True) for x in values), *map(cg.tensor, X)


def sigmoid_circuit():
    w0, x0 = cg.tensor(2.0, requires_grad=True), cg.tensor(-1.0, requires_grad=True)
    w1, x1 = cg.tensor(-3.0, requires_grad=True), cg.tensor(-2.0, requires_grad=True)
    w2 = cg.tensor(-3.0, requires_grad=True)
    f = 1 / (1 + cg.exp(-(w0 * x0 + w1 * x1 + w2)))
    f.backward()
    return f


def three_steps_of_an_rnn():
    w, u = cg.tensor(0.5, requires_grad=True), cg.tensor(0.8, requires_grad=True)
    h = cg.tensor(1.0)
    for value in (1.0, -1.0, 0.5):
        x = cg.tensor(value)
        h = cg.tanh(w * h + u * x)
    h.backward()
    return h


def words(svg):
    return [x.replace("\xa0", " ").strip() for x in re.findall(r"<text[^>]*>([^<]+)</text>", svg)]


def smallest_text(svg):
    """In points, once the picture is scaled to fill a slide of 13⅓ by 7½ inches."""
    width, height = map(float, re.search(r'viewBox="\S+ \S+ (\S+) (\S+)"', svg).groups())
    sizes = re.findall(r'<text[^>]* font-size="([\d.]+)"', svg)
    return min(map(float, sizes)) * min(960 / width, 540 / height)
