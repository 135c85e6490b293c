"""Row A: graphs of single numbers, built as micrograd builds them, under any engine."""

import numpy as np

from .job import Job, batch, mlp_weights


class Numbers:
    """How an engine makes a scalar, reads its gradient, and takes a step of SGD."""

    def __init__(self, engine):
        self.engine = engine
        if engine.__name__ == "micrograd.engine":
            self.parameter = self.constant = engine.Value
        else:
            self.parameter = lambda value: engine.tensor(value, requires_grad=True)
            self.constant = engine.tensor

    def optimizer(self, parameters):
        """(zero_grad, step)."""
        if hasattr(self.engine, "optim"):
            sgd = self.engine.optim.SGD(parameters, lr=0.01)
            return sgd.zero_grad, sgd.step

        def zero_grad():
            for p in parameters:
                p.grad = 0

        def step():
            for p in parameters:
                p.data -= 0.01 * p.grad

        return zero_grad, step

    def job(self, parameters, loss):
        """A training step on `loss()`."""
        zero_grad, update = self.optimizer(parameters)

        def gradients():
            loss().backward()
            return [np.array([float(p.grad) for p in parameters])]

        def step():
            zero_grad()
            loss().backward()
            update()

        return Job(gradients, step)


def scalar_mlp(engine, points=100):
    """A 2-16-16-1 network with a hinge loss: about 640 ops for each point."""
    numbers, arrays = Numbers(engine), mlp_weights([2, 16, 16, 1])
    layers = [
        [[numbers.parameter(float(value)) for value in (*row, bias)] for row, bias in zip(w, b)]
        for w, b in zip(arrays[::2], arrays[1::2])
    ]
    inputs, labels = batch(points, 2)
    rows = [[numbers.constant(float(value)) for value in row] for row in inputs]
    signs = [1.0 if label < 5 else -1.0 for label in labels]

    def score(x):
        for layer in layers:
            x = [sum((w * v for w, v in zip(neuron, x)), neuron[-1]) for neuron in layer]
            x = x if layer is layers[-1] else [v.relu() for v in x]
        return x[0]

    def loss():
        return sum((1 + -sign * score(x)).relu() for x, sign in zip(rows, signs)) * (1 / points)

    return numbers.job([p for layer in layers for neuron in layer for p in neuron], loss)


def chain(engine, length=100_000):
    """One long line of products and sums."""
    numbers = Numbers(engine)
    x = numbers.parameter(0.5)

    def loss():
        y = x
        for _ in range(length // 4):
            y = (y * 0.5 + 0.25) * 2.0 + -0.5
        return y

    return numbers.job([x], loss)


WORKLOADS = {
    "A": scalar_mlp,
    "A-chain": chain,
    "A-small": lambda engine: scalar_mlp(engine, points=4),
}
