"""Every shape of code gets its line. The wrong ones end in a comment that says so."""

import numpy as np
import pytest

import chalkgrad as cg


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


class Dense:
    def __init__(self):
        self.W = normal(4, 3)

    def forward(self, x):
        self.x = x
        self.a = np.tanh(x @ self.W)
        return self.a


class Storing(Dense):
    def backward(self, up):
        dz = up * (1 - self.a)  # wrong
        self.dW = self.x.T @ dz
        return dz @ self.W.T


class Network(Dense):
    def backward(self, x, y):
        dz = (self.a - y) * (1 - self.a)  # wrong
        self.W -= 0.1 * x.T @ dz


def tanh(z):
    return np.tanh(z)


def tanh_prime(z):
    return 1 - np.tanh(z)  # wrong


def affine(x, w, b):
    return x @ w + b, (x, w)


def affine_backward(up, cache):
    x, w = cache
    db = up.mean(0)  # wrong
    return up @ w.T, x.T @ up, db


CHECKS = {
    "layer": lambda: cg.check_layer(Storing(), normal(5, 4)),
    "row": lambda: cg.check_layer([Storing()], normal(5, 4)),
    "network": lambda: cg.check_layer(Network(), (normal(5, 4), normal(5, 3))),
    "derivative": lambda: cg.check_backward(tanh, tanh_prime, normal(4)),
}


@pytest.mark.parametrize("shape", CHECKS)
def test_numpy_code(shape):
    assert CHECKS[shape]().line.text.endswith("# wrong")


@pytest.mark.parametrize("library", ["torch", "chalkgrad"])
def test_code_on_tensors(library):
    library = pytest.importorskip(library)

    class Cube(library.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x**3

        @staticmethod
        def backward(ctx, up):
            (x,) = ctx.saved_tensors
            return up * 3 * x**3  # wrong

    x, w, b = (library.tensor(normal(*shape)) for shape in [(5, 4), (4, 3), (3,)])
    for report in (cg.gradcheck(Cube, b), cg.check_backward(affine, affine_backward, (x, w, b))):
        assert report.line.text.endswith("# wrong")
