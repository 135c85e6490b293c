"""Rebuild the gallery's pictures: `python docs/gallery/build.py [FOLDER]`.

Each function is one picture, and is named after its file.
"""

import sys
from pathlib import Path

import numpy as np

import chalkgrad as cg
import chalkgrad.nn.functional as F
from chalkgrad import nn, viz


def network() -> viz.Drawing:
    """The classic 2-2-2 network, with one step of gradient descent."""
    model = nn.Sequential(nn.Linear(2, 2), nn.Sigmoid(), nn.Linear(2, 2), nn.Sigmoid())
    values = [[[0.15, 0.2], [0.25, 0.3]], [0.35, 0.35], [[0.4, 0.45], [0.5, 0.55]], [0.6, 0.6]]
    for parameter, value in zip(model.parameters(), values):
        parameter.data.copy_(cg.tensor(value))
    return viz.draw_network(model, [0.05, 0.1], [0.01, 0.99], lr=0.5)


def dead_relu() -> viz.Drawing:
    """A ReLU whose sum is negative passes no gradient."""
    model = nn.MLP([2, 3, 1], activation="relu")
    values = [[[1.0, 0.5], [-1.5, 0.25], [0.5, -1.0]], [0.0, 0.5, 2.0], [[0.5, 1.0, -2.0]], [1.0]]
    for parameter, value in zip(model.parameters(), values):
        parameter.data.copy_(cg.tensor(value))
    return viz.draw_network(model, [2.0, 1.0], [0.0], theme="dark")


def circuit() -> viz.Drawing:
    """A sigmoid neuron, gate by gate."""
    w0, x0 = cg.tensor(2.0, requires_grad=True), cg.tensor(-1.0, requires_grad=True)
    w1, x1 = cg.tensor(-3.0, requires_grad=True), cg.tensor(-2.0, requires_grad=True)
    w2 = cg.tensor(-3.0, requires_grad=True)
    f = 1 / (1 + cg.exp(-(w0 * x0 + w1 * x1 + w2)))
    f.backward()
    return viz.draw(f)


def neuron(theme: str = "light") -> viz.Drawing:
    """One neuron with a squared error."""
    w = cg.tensor(2.0, requires_grad=True)
    x, b = cg.tensor(-1.0), cg.tensor(0.5, requires_grad=True)
    z = w * x + b
    a = cg.sigmoid(z)
    loss = (a - 1) ** 2
    loss.backward()
    return viz.draw(loss, theme=theme)


def neuron_dark() -> viz.Drawing:
    """The same, for dark slides."""
    return neuron("dark")


def fork() -> viz.Drawing:
    """A value that is used twice gets the sum of two gradients."""
    x, y = cg.tensor(3.0, requires_grad=True), cg.tensor(-4.0, requires_grad=True)
    m = cg.maximum(x, y)
    f = m + x**2
    f.backward()
    return viz.draw(f)


def mlp() -> viz.Drawing:
    """Two layers and cross-entropy, on a batch of two."""
    model = nn.MLP([2, 3, 2], activation="relu")
    x, y = cg.tensor([[3.0, 1.0], [1.0, -4.0]]), cg.tensor([0, 1])
    logits = model(x)
    loss = F.cross_entropy(logits, y)
    loss.backward()
    return viz.draw(loss)


def convolution() -> viz.Drawing:
    """A 2 × 2 filter, then max pooling."""
    image = cg.randint(0, 10, (1, 1, 5, 5)).float()
    kernel = cg.tensor([[[[1.0, -1.0], [2.0, 0.0]]]], requires_grad=True)
    features = F.conv2d(image, kernel)
    pooled = F.max_pool2d(features, 2)
    loss = pooled.sum()
    loss.backward()
    return viz.draw(loss)


def residual() -> viz.Drawing:
    """ResNet's basic block."""
    block = nn.BasicBlock(64, 64)
    x = cg.randn(1, 64, 14, 14)
    y = block(x)
    return viz.draw(y, depth=1)


def inception() -> viz.Drawing:
    """GoogLeNet's first Inception block."""
    block = nn.InceptionBlock(192, 64, 96, 128, 16, 32, 32)
    x = cg.randn(1, 192, 28, 28, requires_grad=True)  # so that the pooling is recorded too
    y = block(x)
    return viz.draw(y)


def lstm() -> viz.Drawing:
    """An LSTM, unrolled for a hundred steps."""
    cell = nn.LSTMCell(10, 32)
    h, c = cg.zeros(1, 32), cg.zeros(1, 32)
    for _ in range(100):
        x = cg.randn(1, 10)
        h, c = cell(x, (h, c))
    loss = h.sum()
    loss.backward()
    return viz.draw(loss)


def rnn() -> viz.Drawing:
    """Two weights, used at each of three steps."""
    w, u = cg.tensor(0.5, requires_grad=True), cg.tensor(0.8, requires_grad=True)
    h = cg.tensor(1.0)
    for value in (1.0, -1.0, 0.5):
        x = cg.tensor(value)
        h = cg.tanh(w * h + u * x)
    h.backward()
    return viz.draw(h, detail="named")


def resnet() -> viz.Drawing:
    """All of ResNet-50."""
    model = nn.models.resnet50()
    image = cg.randn(1, 3, 224, 224)
    logits = model(image)
    return viz.draw(logits)


def not_a_number() -> viz.Drawing:
    """The root of zero has an infinite slope, and zero times that is NaN."""
    x = cg.tensor([3.0, 0.0, -2.0], requires_grad=True)
    size = cg.sqrt(x**2)
    loss = size.sum()
    with np.errstate(all="ignore"):
        loss.backward()
    return viz.draw(loss)


PICTURES = [
    *(network, dead_relu, circuit),
    *(neuron, neuron_dark, fork, mlp, convolution, residual),
    *(inception, lstm, rnn, resnet, not_a_number),
]

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for picture in PICTURES:
        cg.manual_seed(0)
        print(picture().save(folder / f"{picture.__name__}.svg"))
