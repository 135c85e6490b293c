"""`check_training`, and the line in the checks of single functions and layers."""

import numpy as np
import pytest

import chalkgrad as cg

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(5, 3)), rng.normal(size=(5, 2))


class Right:
    def __init__(self):
        self.W1, self.W2 = rng.normal(size=(3, 4)), rng.normal(size=(4, 2))
        self.speeds, self.steps = [0, 0], 0

    def predict(self):
        self.h = np.tanh(X @ self.W1)
        return self.h @ self.W2

    def loss(self):
        return np.mean((self.predict() - Y) ** 2)

    def back(self, dh):
        return dh * (1 - self.h**2)

    def step(self):
        error = self.predict() - Y
        gradients = X.T @ self.back(error @ self.W2.T), self.h.T @ error
        self.speeds = [0.9 * v - 0.01 * g for v, g in zip(self.speeds, gradients)]
        self.W1 += self.speeds[0]
        self.W2 = self.W2 + self.speeds[1]
        self.steps += 1


class Wrong(Right):
    def back(self, dh):
        return dh * (1 - self.h)


@pytest.mark.parametrize("with_loss", [False, True])
def test_a_step_is_checked_and_undone(with_loss):
    net = Right()
    for _ in range(3):  # so that there is momentum
        net.step()
    W1, W2, code = net.W1.copy(), net.W2, Right.step.__code__
    report = cg.check_training(net.step, net.loss if with_loss else None)
    assert report and len(report.right) == 2, str(report)
    assert (net.W1 == W1).all() and net.W2 is W2 and net.steps == 3 and Right.step.__code__ is code


def test_a_wrong_step_gets_its_line_and_a_mend_that_is_not_shown():
    net = Wrong()
    report = cg.check_training(lambda: net.step(), net.loss)
    assert report.line and report.line.text == "return dh * (1 - self.h)", str(report)
    assert report.line.file == __file__ and report.mend == "return dh * (1 - self.h ** 2)"
    assert "** 2" not in str(report) + repr(report) + report._repr_html_()


def test_a_step_that_needs_arguments_is_refused():
    with pytest.raises(cg.InputError, match="no arguments"):
        cg.check_training(lambda x: x)


def test_a_step_without_source_is_undecided():
    space = {"w": np.ones(2)}
    exec("def step():\n global w\n w = w - 0.1 * w", space)
    assert "cannot be read" in cg.check_training(space["step"]).undecided


def test_the_line_in_a_forward_and_backward_pair():
    def forward(x, w):
        out = np.tanh(x @ w)
        return out, (x, w, out)

    def backward(dout, cache):
        x, w, out = cache
        dz = dout * (1 - out**2)
        dx = dz @ w
        return dx, x.T @ dz

    report = cg.check_backward(forward, backward, (X, rng.normal(size=(3, 3))))
    assert report.line and (report.line.text, report.mend) == ("dx = dz @ w", "dx = dz @ w.T")


def test_the_line_in_a_loss():
    def loss(W1, W2):
        h = np.tanh(X @ W1)
        miss = h @ W2 - Y
        dh = miss @ W2.T
        return np.sum(miss**2) / 2, (X.T @ dh, h.T @ miss)

    report = cg.check_loss(loss, (rng.normal(size=(3, 4)), rng.normal(size=(4, 2))))
    assert report.line and report.line.text == "dh = miss @ W2.T" and "tanh" in report.cause


def test_the_line_in_a_layer():
    class Dense:
        def __init__(self):
            self.W = rng.normal(size=(3, 2))

        def forward(self, x):
            self.x = x
            return x @ self.W

        def backward(self, up, lr):
            self.W -= lr * self.x.T @ up
            return up @ self.W.T

    report = cg.check_layer(Dense(), X)
    assert report.line and report.line.text == "return up @ self.W.T", str(report)
    assert "already updated" in report.cause


def test_the_line_in_a_network():
    def forward(X, parameters):
        A = np.tanh(X @ parameters["W"])
        return A, (X, A)

    def cost(A, Y):
        return np.sum((A - Y) ** 2) / 2

    def backward(Y, cache):
        X, A = cache
        dZ = (A - Y) * A * (1 - A)
        return {"dW": X.T @ dZ}

    parameters = {"W": rng.normal(size=(3, 2))}
    report = cg.check_network(forward, cost, backward, X=X, Y=Y, parameters=parameters)
    assert report.line and report.line.text.startswith("dZ ="), str(report)
